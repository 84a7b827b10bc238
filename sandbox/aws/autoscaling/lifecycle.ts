import type { Activity } from '@aws-sdk/client-auto-scaling';
import { bootMachine, stopMachine, terminateMachine } from '../ec2/machines';
import { isGone, type Machine } from '../ec2/state';
import type { Account } from '../account';
import { at } from './activities';
import type { Route } from './hooks';
import { attachedBalancers, MemberActivity } from './member-activity';
import { isActive, isListedInPool, isRetained, isWarm, type Group, type Member, type MemberSource } from './state';

// Each function here changes the member's state before it returns, and the rest of the activity follows by itself.

const GROUP_TAG = 'aws:autoscaling:groupName';
/** How long an instance is `Pending` when attached, or at least `Detaching`. */
const MOVE_MS = 100;

export function addMember(group: Group, machine: Machine, source: MemberSource): Member {
  machine.group = group.name;
  machine.lastGroup = group.name;
  for (const [key, { value, propagate }] of group.tags) if (propagate) machine.tags.set(key, value);
  machine.tags.set(GROUP_TAG, group.name);
  const member: Member = {
    machine,
    state: 'Pending',
    source,
    protected: group.settings.NewInstancesProtectedFromScaleIn,
    markedUnhealthy: false,
    inServiceSince: undefined,
    extra: undefined,
    replacement: undefined,
    activity: undefined,
  };
  group.members.set(machine.id, member);
  return member;
}

/** Brings a new member, or one from the warm pool, into service. */
export async function launch(account: Account, group: Group, member: Member, cause: string): Promise<void> {
  const Origin = isWarm(member) ? 'WarmPool' : 'EC2';
  const description = `Launching a new EC2 instance${Origin === 'WarmPool' ? ' from warm pool' : ''}`;
  const activity = new MemberActivity(account, group, member, description, cause);
  activity.enter('Pending', 'PreInService');
  if (await startUp(activity, 'Pending', { Origin, Destination: 'AutoScalingGroup' })) enterService(activity);
}

export async function launchIntoWarmPool(account: Account, group: Group, member: Member, cause: string): Promise<void> {
  const activity = new MemberActivity(account, group, member, 'Launching a new EC2 instance into warm pool', cause);
  activity.enter('Warmed:Pending', 'PreInService');
  if (await startUp(activity, 'Warmed:Pending', { Origin: 'EC2', Destination: 'WarmPool' })) await stayInPool(activity);
}

/** Instance reuse fires the terminate hooks, although the state is a pending one. */
export async function returnToWarmPool(account: Account, group: Group, member: Member, cause: string): Promise<void> {
  const activity = new MemberActivity(account, group, member, 'Moving EC2 instance to warm pool', cause);
  activity.enter('Warmed:Pending');
  await activity.leaveBalancers();
  const route: Route = { Origin: 'AutoScalingGroup', Destination: 'WarmPool' };
  const result = await activity.passHooks('terminate', 'Warmed:Pending', route);
  if (result === 'CONTINUE') await stayInPool(activity);
  else if (mayRetain(activity)) retain(activity, 'Warmed:Pending');
  else await shutDown(activity, 'Warmed:Terminating:Proceed');
}

/** Load balancers first, then hooks, then the machine. A retained member has been through the first two. */
export function terminate(account: Account, group: Group, member: Member, cause: string): Activity {
  const warm = isListedInPool(member);
  const activity = new MemberActivity(
    account,
    group,
    member,
    `Terminating EC2 instance${warm ? ' from warm pool' : ''}`,
    cause,
  );
  const phase = warm ? 'Warmed:Terminating' : 'Terminating';
  member.extra = undefined;
  void (isRetained(member) ? shutDown(activity, `${phase}:Proceed`) : deregisterAndTerminate(activity, warm));
  return activity.record;
}

/** No hook fires. */
export function detach(account: Account, group: Group, member: Member, cause: string): Activity {
  const activity = new MemberActivity(account, group, member, 'Detaching EC2 instance', cause);
  activity.enter('Detaching');
  void activity.wait(Promise.all([activity.leaveBalancers(), account.clock.sleep(MOVE_MS)])).then(() => {
    member.machine.tags.delete(GROUP_TAG);
    removeMember(activity);
  });
  return activity.record;
}

/** No hook fires. */
export async function attach(account: Account, group: Group, machine: Machine, cause: string): Promise<void> {
  const activity = new MemberActivity(
    account,
    group,
    addMember(group, machine, {}),
    'Attaching an existing EC2 instance',
    cause,
  );
  await activity.wait(account.clock.sleep(MOVE_MS));
  enterService(activity);
}

/** No hook fires. */
export function enterStandby(account: Account, group: Group, member: Member, cause: string): Activity {
  const activity = new MemberActivity(account, group, member, 'Moving EC2 instance to Standby', cause);
  activity.enter('EnteringStandby');
  void activity.wait(Promise.all([activity.leaveBalancers(), account.clock.sleep(MOVE_MS)])).then(() => {
    activity.enter('Standby');
    activity.end();
  });
  return activity.record;
}

/** No hook fires. */
export function exitStandby(account: Account, group: Group, member: Member, cause: string): Activity {
  const activity = new MemberActivity(account, group, member, 'Moving EC2 instance out of Standby', cause);
  activity.enter('Pending', 'PreInService');
  void activity.wait(account.clock.sleep(MOVE_MS)).then(() => enterService(activity));
  return activity.record;
}

/** Boots the machine and runs the launch hooks. False means that one was abandoned, and the member is terminating. */
export async function startUp(
  activity: MemberActivity,
  phase: 'Pending' | 'Warmed:Pending',
  route: Route,
): Promise<boolean> {
  const { account, group, member } = activity;
  if (member.machine.state !== 'running') {
    await activity.wait(bootMachine(account, member.machine));
  }
  if ((await activity.passHooks('launch', phase, route)) === 'CONTINUE') return true;
  activity.end('Cancelled', "Instance failed to complete user's Lifecycle Action: Lifecycle Action was abandoned");
  terminate(account, group, member, at('an instance was taken out of service in response to a launch failure'));
  return false;
}

export function enterService(activity: MemberActivity): void {
  const { account, group, member } = activity;
  if (!group.suspended.has('AddToLoadBalancer')) {
    for (const balancer of attachedBalancers(account, group)) balancer.register(member.machine.id);
  }
  member.inServiceSince = Date.now();
  if (member.extra?.reason === 'uncounted') group.desired = Math.min(group.desired + 1, group.max);
  const replaced = member.extra?.reason === 'replacing' ? group.members.get(member.extra.replaces) : undefined;
  member.extra = undefined;
  activity.enter('InService');
  activity.end();
  if (replaced?.replacement && isActive(replaced)) terminate(account, group, replaced, replaced.replacement.cause);
}

async function stayInPool(activity: MemberActivity): Promise<void> {
  const { account, group, member } = activity;
  const poolState = group.warmPool?.PoolState ?? 'Stopped';
  if (poolState !== 'Running') await activity.wait(stopMachine(account, member.machine, 'warm-pool'));
  activity.enter(`Warmed:${poolState}`);
  activity.end();
}

async function deregisterAndTerminate(activity: MemberActivity, warm: boolean): Promise<void> {
  const phase = warm ? 'Warmed:Terminating' : 'Terminating';
  activity.enter(phase);
  await activity.waitForTerminateProcess();
  await activity.leaveBalancers();
  const route: Route = { Origin: warm ? 'WarmPool' : 'AutoScalingGroup', Destination: 'EC2' };
  const result = await activity.passHooks('terminate', phase, route);
  if (result === 'ABANDON' && mayRetain(activity)) retain(activity, phase);
  else await shutDown(activity, activity.member.state);
}

function mayRetain({ group, member }: MemberActivity): boolean {
  const triggers = group.settings.InstanceLifecyclePolicy?.RetentionTriggers;
  return triggers?.TerminateHookAbandon === 'retain' && !isGone(member.machine);
}

function retain(activity: MemberActivity, phase: 'Terminating' | 'Warmed:Pending' | 'Warmed:Terminating'): void {
  activity.enter(`${phase}:Retained`);
  activity.end('Cancelled', 'The instance was retained because its termination lifecycle action was abandoned.');
}

export async function shutDown(activity: MemberActivity, state: Member['state']): Promise<void> {
  activity.enter(state);
  await activity.wait(terminateMachine(activity.account, activity.member.machine, 'group-termination'));
  removeMember(activity);
}

function removeMember(activity: MemberActivity): void {
  const { machine } = activity.member;
  activity.group.members.delete(machine.id);
  machine.group = undefined;
  activity.end();
}
