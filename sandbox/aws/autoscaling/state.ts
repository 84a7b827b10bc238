import type * as As from '@aws-sdk/client-auto-scaling';
import type { Machine } from '../ec2/state';
import { invalid, refuse, required } from '../errors';
import type { WaitingHookView } from '../types';
import type { Account } from '../account';

/** A group has exactly one of these. */
export type LaunchSource = Pick<
  As.AutoScalingGroup,
  'LaunchConfigurationName' | 'LaunchTemplate' | 'MixedInstancesPolicy'
>;

/** What a member was launched from. Its template version is a number; `namedVersion` is how its group put that. */
export type MemberSource = Pick<As.Instance, 'LaunchConfigurationName' | 'LaunchTemplate' | 'ImageId'> & {
  namedVersion?: string;
};

export interface Group {
  name: string;
  arn: string;
  created: Date;
  min: number;
  max: number;
  desired: number;
  zones: string[];
  subnets: string;
  source: LaunchSource;
  settings: Settings;
  tags: Map<string, { value: string; propagate: boolean }>;
  /** Each suspended process, with the reason. */
  suspended: Map<string, string>;
  hooks: Map<string, Hook>;
  targetGroupArns: Set<string>;
  classicBalancerNames: Set<string>;
  warmPool: As.WarmPoolConfiguration | undefined;
  /** By instance id, oldest first, the warm pool included. */
  members: Map<string, Member>;
  scheduledActions: Map<string, ScheduledAction>;
  scalingPolicies: Map<string, As.ScalingPolicy>;
  /** Oldest first. */
  refreshes: Refresh[];
  /** Oldest first. */
  activities: As.Activity[];
  /** Changes of desired capacity not yet acted on. They open the cause of the activities that follow from them. */
  requests: string[];
  /** After a failed launch, the next attempt waits until this time. */
  retryAt: number;
  /** When the control loop will act on each difference that it has seen. */
  dueAt: Partial<Record<'scaleOutMs' | 'scaleInMs' | 'rebalanceMs', number>>;
  deleting: boolean;
}

export type Settings = Required<
  Pick<
    As.AutoScalingGroup,
    'DefaultCooldown' | 'HealthCheckGracePeriod' | 'TerminationPolicies' | 'NewInstancesProtectedFromScaleIn'
  >
> &
  Pick<
    As.AutoScalingGroup,
    | 'CapacityRebalance'
    | 'MaxInstanceLifetime'
    | 'InstanceLifecyclePolicy'
    | 'AvailabilityZoneDistribution'
    | 'InstanceMaintenancePolicy'
  > & {
    HealthCheckType: string;
  };

export interface Member {
  machine: Machine;
  state: As.LifecycleState;
  source: MemberSource;
  protected: boolean;
  markedUnhealthy: boolean;
  inServiceSince: number | undefined;
  /** Set while it launches above desired capacity. Nothing is terminated for it until it is in service. */
  extra: { reason: 'rebalancing' | 'uncounted' } | { reason: 'replacing'; replaces: string } | undefined;
  /** Set once the group means to terminate it, as soon as a replacement is in service. */
  replacement: { cause: string; maxHealthyPercentage: number } | undefined;
  /** The activity that is moving it, if any. A later one takes over from an earlier one. */
  activity: As.Activity | undefined;
}

export interface ScheduledAction {
  /** Its `StartTime` is that of its next run. */
  description: As.ScheduledUpdateGroupAction & { StartTime: Date };
  lateMs: number;
}

export interface Refresh {
  description: As.InstanceRefresh & { Preferences: As.RefreshPreferences };
  /** The ids of the instances that it has yet to begin with. */
  waiting: string[];
  total: number;
  /** When it fails, if only protected and standby instances are left until then. */
  givesUpAt: number | undefined;
}

export type Transition = 'launch' | 'terminate';
export type HookResult = 'CONTINUE' | 'ABANDON';

export interface Hook {
  name: string;
  transition: Transition;
  /** In seconds. */
  heartbeatTimeout: number;
  defaultResult: HookResult;
  targetArn: string | undefined;
  roleArn: string | undefined;
  metadata: string | undefined;
}

/** One hook waiting on one instance. */
export interface LifecycleAction extends WaitingHookView {
  heartbeat(): void;
  complete(result: HookResult): void;
}

/** What a test has done to a group's launches. */
export interface Interference {
  /** The zones that have none. */
  noCapacity?: string[];
  zone?: string;
  shiftedZone?: string;
  instanceType?: string;
  hidden?: boolean;
}

export function findGroup(account: Account, groupName: string | undefined): Group {
  const name = required(groupName, 'autoScalingGroupName');
  return (
    account.groups.get(name) ??
    refuse(invalid(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`))
  );
}

export function findLiveGroup(account: Account, name: string | undefined): Group {
  const group = findGroup(account, name);
  if (group.deleting) throw invalid(`AutoScalingGroup ${group.name} is pending delete.`);
  return group;
}

export function findMember(account: Account, id: string): { group: Group; member: Member } {
  const group = account.groups.get(account.machines.get(id)?.group ?? '');
  const member = group?.members.get(id);
  if (!group || !member) throw invalid(`Instance Id not found - No managed instance found for instance ID: ${id}`);
  return { group, member };
}

/** Whether it counts toward desired capacity. */
export function isActive({ state }: Member): boolean {
  return state === 'InService' || state.startsWith('Pending') || state.includes('RootVolume');
}

/** Whether the warm pool lists it, and the group does not. */
export function isListedInPool({ state }: Member): boolean {
  return state.startsWith('Warmed:');
}

/** Parked after an abandoned hook. It counts toward nothing, and stays until somebody terminates it. */
export function isRetained({ state }: Member): boolean {
  return state.endsWith(':Retained');
}

export function isWarm(member: Member): boolean {
  return isListedInPool(member) && !isRetained(member);
}

export function isTerminating({ state }: Member): boolean {
  return state.includes('Terminating');
}

export function activeMembers(group: Group): Member[] {
  return [...group.members.values()].filter(isActive);
}

export function describeAction({
  group,
  hook,
  instanceId,
  transition,
  token,
  heartbeats,
}: LifecycleAction): WaitingHookView {
  return { group, hook, instanceId, transition, token, heartbeats };
}
