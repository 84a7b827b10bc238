import type { Activity } from '@aws-sdk/client-auto-scaling';
import { bootMachine, stopMachine, terminateMachine } from '../ec2/machines';
import { isGone, type Machine } from '../ec2/state';
import type { World } from '../world';
import { at } from './activities';
import type { Route } from './hooks';
import { attachedBalancers, Journey } from './journey';
import { isListedInPool, isRetained, isWarm, type Group, type LaunchSource, type Member } from './state';

// Each function here changes the member's state before it returns, and the rest of the journey follows by itself.

const GROUP_TAG = 'aws:autoscaling:groupName';
/** How long an instance is `Pending` when attached, or at least `Detaching`. */
const MOVE_MS = 100;

export function enlist(group: Group, machine: Machine, source: LaunchSource): Member {
  machine.group = group.name;
  for (const [key, { value, propagate }] of group.tags) if (propagate) machine.tags.set(key, value);
  machine.tags.set(GROUP_TAG, group.name);
  const member: Member = {
    machine,
    state: 'Pending',
    source,
    protected: group.settings.NewInstancesProtectedFromScaleIn,
    markedUnhealthy: false,
    inServiceSince: undefined,
    rebalancing: false,
    activity: undefined,
  };
  group.members.set(machine.id, member);
  return member;
}

/** Brings a new member, or one from the warm pool, into service. */
export async function launch(world: World, group: Group, member: Member, cause: string): Promise<void> {
  const Origin = isWarm(member) ? 'WarmPool' : 'EC2';
  const description = `Launching a new EC2 instance${Origin === 'WarmPool' ? ' from warm pool' : ''}`;
  const journey = new Journey(world, group, member, description, cause);
  journey.enter('Pending', 'PreInService');
  if (await startUp(journey, 'Pending', { Origin, Destination: 'AutoScalingGroup' })) enterService(journey);
}

export async function launchIntoWarmPool(world: World, group: Group, member: Member, cause: string): Promise<void> {
  const journey = new Journey(world, group, member, 'Launching a new EC2 instance into warm pool', cause);
  journey.enter('Warmed:Pending', 'PreInService');
  if (await startUp(journey, 'Warmed:Pending', { Origin: 'EC2', Destination: 'WarmPool' })) await rest(journey);
}

/** Instance reuse fires the terminate hooks, although the state is a pending one. */
export async function returnToWarmPool(world: World, group: Group, member: Member, cause: string): Promise<void> {
  const journey = new Journey(world, group, member, 'Moving EC2 instance to warm pool', cause);
  journey.enter('Warmed:Pending');
  await journey.leaveBalancers();
  const route: Route = { Origin: 'AutoScalingGroup', Destination: 'WarmPool' };
  const result = await journey.passHooks('terminate', 'Warmed:Pending', route);
  if (result === 'CONTINUE') await rest(journey);
  else if (mayRetain(journey)) retain(journey, 'Warmed:Pending');
  else await shutDown(journey, 'Warmed:Terminating:Proceed');
}

/** Load balancers first, then hooks, then the machine. A retained member has been through the first two. */
export function terminate(world: World, group: Group, member: Member, cause: string): Activity {
  const warm = isListedInPool(member);
  const journey = new Journey(world, group, member, `Terminating EC2 instance${warm ? ' from warm pool' : ''}`, cause);
  const phase = warm ? 'Warmed:Terminating' : 'Terminating';
  void (isRetained(member) ? shutDown(journey, `${phase}:Proceed`) : windDown(journey, warm));
  return journey.activity;
}

/** No hook fires. */
export function detach(world: World, group: Group, member: Member, cause: string): Activity {
  const journey = new Journey(world, group, member, 'Detaching EC2 instance', cause);
  journey.enter('Detaching');
  void journey.wait(Promise.all([journey.leaveBalancers(), world.clock.sleep(MOVE_MS)])).then(() => {
    member.machine.tags.delete(GROUP_TAG);
    discharge(journey);
  });
  return journey.activity;
}

/** No hook fires. */
export async function attach(world: World, group: Group, machine: Machine, cause: string): Promise<void> {
  const journey = new Journey(world, group, enlist(group, machine, {}), 'Attaching an existing EC2 instance', cause);
  await journey.wait(world.clock.sleep(MOVE_MS));
  enterService(journey);
}

/** Boots the machine and runs the launch hooks. False means that one was abandoned, and the member is terminating. */
async function startUp(journey: Journey, phase: 'Pending' | 'Warmed:Pending', route: Route): Promise<boolean> {
  const { world, group, member } = journey;
  if (member.machine.state !== 'running') {
    await journey.wait(bootMachine(world, member.machine, world.interference.get(group.name)?.bootMs));
  }
  if ((await journey.passHooks('launch', phase, route)) === 'CONTINUE') return true;
  journey.end('Cancelled', "Instance failed to complete user's Lifecycle Action: Lifecycle Action was abandoned");
  terminate(world, group, member, at('an instance was taken out of service in response to a launch failure'));
  return false;
}

function enterService(journey: Journey): void {
  const { world, group, member } = journey;
  if (!group.suspended.has('AddToLoadBalancer')) {
    for (const balancer of attachedBalancers(world, group)) balancer.register(member.machine.id);
  }
  member.inServiceSince = Date.now();
  member.rebalancing = false;
  journey.enter('InService');
  journey.end();
}

async function rest(journey: Journey): Promise<void> {
  const { world, group, member } = journey;
  const poolState = group.warmPool?.PoolState ?? 'Stopped';
  if (poolState !== 'Running') await journey.wait(stopMachine(world, member.machine, 'warm-pool'));
  journey.enter(`Warmed:${poolState}`);
  journey.end();
}

async function windDown(journey: Journey, warm: boolean): Promise<void> {
  const phase = warm ? 'Warmed:Terminating' : 'Terminating';
  journey.enter(phase);
  await journey.leaveBalancers();
  const route: Route = { Origin: warm ? 'WarmPool' : 'AutoScalingGroup', Destination: 'EC2' };
  const result = await journey.passHooks('terminate', phase, route);
  if (result === 'ABANDON' && mayRetain(journey)) retain(journey, phase);
  else await shutDown(journey, journey.member.state);
}

function mayRetain({ group, member }: Journey): boolean {
  const triggers = group.settings.InstanceLifecyclePolicy?.RetentionTriggers;
  return triggers?.TerminateHookAbandon === 'retain' && !isGone(member.machine);
}

function retain(journey: Journey, phase: 'Terminating' | 'Warmed:Pending' | 'Warmed:Terminating'): void {
  journey.enter(`${phase}:Retained`);
  journey.end('Cancelled', 'The instance was retained because its termination lifecycle action was abandoned.');
}

async function shutDown(journey: Journey, state: Member['state']): Promise<void> {
  journey.enter(state);
  await journey.wait(terminateMachine(journey.world, journey.member.machine, 'group-termination'));
  discharge(journey);
}

function discharge(journey: Journey): void {
  const { machine } = journey.member;
  journey.group.members.delete(machine.id);
  machine.group = undefined;
  journey.end();
}
