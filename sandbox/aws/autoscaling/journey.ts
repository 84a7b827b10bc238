import type { Activity, LifecycleState, ScalingActivityStatusCode } from '@aws-sdk/client-auto-scaling';
import type { Balancer } from '../balancers/balancer';
import type { World } from '../world';
import { endActivity, startActivity } from './activities';
import { abandonHooks, runHooks, type Route } from './hooks';
import type { Group, HookResult, Member, Transition } from './state';

type Phase = 'Pending' | 'Terminating' | 'Warmed:Pending' | 'Warmed:Terminating';

/**
 * One scaling activity, taking one member from one state to another. A member is on one journey at a time: a new
 * journey cancels the last, which then never returns from the wait that it is in.
 */
export class Journey {
  readonly activity: Activity;

  constructor(
    readonly world: World,
    readonly group: Group,
    readonly member: Member,
    description: string,
    cause: string,
  ) {
    if (member.activity) {
      endActivity(member.activity, 'Cancelled', 'The activity was superseded by another one for the same instance.');
      abandonHooks(world, member.machine.id);
    }
    this.activity = startActivity(group, `${description}: ${member.machine.id}`, cause, member.machine.zone);
    member.activity = this.activity;
  }

  enter(state: LifecycleState, status: ScalingActivityStatusCode = 'InProgress'): void {
    this.member.state = state;
    this.activity.StatusCode = status;
  }

  async wait<T>(step: Promise<T>): Promise<T> {
    const result = await step;
    return this.member.activity === this.activity ? result : new Promise<never>(() => undefined);
  }

  async passHooks(transition: Transition, phase: Phase, route: Route): Promise<HookResult> {
    const hooks = [...this.group.hooks.values()].filter((hook) => hook.transition === transition);
    if (hooks.length === 0 || this.group.deleting) return 'CONTINUE';
    this.enter(`${phase}:Wait`, 'MidLifecycleAction');
    const result = await this.wait(runHooks(this.world, this.group, hooks, this.member.machine.id, route));
    this.enter(`${phase}:Proceed`);
    return result;
  }

  /** Deregisters the member from the group's own load balancers, and waits until its connections have drained. */
  async leaveBalancers(): Promise<void> {
    const drains = attachedBalancers(this.world, this.group).map((balancer) =>
      balancer.deregisterAll(this.member.machine.id),
    );
    if (drains.length > 0) this.activity.StatusCode = 'WaitingForELBConnectionDraining';
    await this.wait(Promise.all(drains));
    this.activity.StatusCode = 'InProgress';
  }

  end(status: ScalingActivityStatusCode = 'Successful', message?: string): void {
    endActivity(this.activity, status, message);
    this.member.activity = undefined;
  }
}

export function attachedBalancers(world: World, group: Group): Balancer[] {
  return [
    ...[...group.targetGroupArns].flatMap((arn) => world.targetGroups.get(arn) ?? []),
    ...[...group.classicBalancerNames].flatMap((name) => world.classicBalancers.get(name) ?? []),
  ];
}
