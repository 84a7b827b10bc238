import type { Activity, LifecycleState, ScalingActivityStatusCode } from '@aws-sdk/client-auto-scaling';
import type { Balancer } from '../balancers/balancer';
import type { Account } from '../account';
import { endActivity, startActivity } from './activities';
import { abandonHooks, runHooks, type Route } from './hooks';
import type { Group, HookResult, Member, Transition } from './state';

type Phase = 'Pending' | 'Terminating' | 'Warmed:Pending' | 'Warmed:Terminating' | 'ReplacingRootVolume';

/**
 * One scaling activity, taking one member from one state to another. A member has one activity at a time: a new
 * one cancels the last, which then never returns from the wait that it is in.
 */
export class MemberActivity {
  readonly record: Activity;

  constructor(
    readonly account: Account,
    readonly group: Group,
    readonly member: Member,
    description: string,
    cause: string,
  ) {
    if (member.activity) {
      endActivity(member.activity, 'Cancelled', 'The activity was superseded by another one for the same instance.');
      abandonHooks(account, member.machine.id);
    }
    this.record = startActivity(group, `${description}: ${member.machine.id}`, cause, member.machine.zone);
    member.activity = this.record;
  }

  enter(state: LifecycleState, status: ScalingActivityStatusCode = 'InProgress'): void {
    this.member.state = state;
    this.record.StatusCode = status;
  }

  async wait<T>(step: Promise<T>): Promise<T> {
    const result = await step;
    return this.member.activity === this.record ? result : new Promise<never>(() => undefined);
  }

  async passHooks(transition: Transition, phase: Phase, route: Route): Promise<HookResult> {
    const hooks = [...this.group.hooks.values()].filter((hook) => hook.transition === transition);
    if (hooks.length === 0 || this.group.deleting) return 'CONTINUE';
    this.enter(`${phase}:Wait`, 'MidLifecycleAction');
    const result = await this.wait(runHooks(this.account, this.group, hooks, this.member.machine.id, route));
    this.enter(`${phase}:Proceed`);
    return result;
  }

  async waitForTerminateProcess(): Promise<void> {
    const { account, group } = this;
    const waits = () => account.switches.get('terminateWhileSuspended', group.name) === 'waits';
    while (group.suspended.has('Terminate') && !group.deleting && waits()) await this.wait(account.clock.sleep(50));
  }

  /** Deregisters the member from the group's own load balancers, and waits until its connections have drained. */
  async leaveBalancers(): Promise<void> {
    const drains = attachedBalancers(this.account, this.group).map((balancer) =>
      balancer.deregisterAll(this.member.machine.id),
    );
    if (drains.length > 0) this.record.StatusCode = 'WaitingForELBConnectionDraining';
    await this.wait(Promise.all(drains));
    this.record.StatusCode = 'InProgress';
  }

  end(status: ScalingActivityStatusCode = 'Successful', message?: string): void {
    endActivity(this.record, status, message);
    this.member.activity = undefined;
  }
}

export function attachedBalancers(account: Account, group: Group): Balancer[] {
  return [
    ...[...group.targetGroupArns].flatMap((arn) => account.targetGroups.get(arn) ?? []),
    ...[...group.classicBalancerNames].flatMap((name) => account.classicBalancers.get(name) ?? []),
  ];
}
