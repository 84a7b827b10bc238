import type * as As from '@aws-sdk/client-auto-scaling';
import type { Machine } from '../ec2/state';
import { invalid, refuse, required } from '../errors';
import type { WaitingHookView } from '../types';
import type { World } from '../world';

/** A group has exactly one of these. A member has no policy: it has the template version that it was launched from. */
export type LaunchSource = Pick<
  As.AutoScalingGroup,
  'LaunchConfigurationName' | 'LaunchTemplate' | 'MixedInstancesPolicy'
>;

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
  /** Oldest first. */
  activities: As.Activity[];
  /** Changes of desired capacity not yet acted on. They open the cause of the activities that follow from them. */
  requests: string[];
  /** After a failed launch, the next attempt waits until this time. */
  retryAt: number;
  unbalancedSince: number | undefined;
  deleting: boolean;
}

export type Settings = Required<
  Pick<
    As.AutoScalingGroup,
    'DefaultCooldown' | 'HealthCheckGracePeriod' | 'TerminationPolicies' | 'NewInstancesProtectedFromScaleIn'
  >
> &
  Pick<As.AutoScalingGroup, 'CapacityRebalance' | 'MaxInstanceLifetime' | 'InstanceLifecyclePolicy'> & {
    HealthCheckType: string;
  };

export interface Member {
  machine: Machine;
  state: As.LifecycleState;
  source: LaunchSource;
  protected: boolean;
  markedUnhealthy: boolean;
  inServiceSince: number | undefined;
  /** Launched above desired capacity to balance the zones. Nothing is terminated for it until it is in service. */
  rebalancing: boolean;
  /** The activity that is moving it, if any. A later one takes over from an earlier one. */
  activity: As.Activity | undefined;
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
  noCapacity?: boolean;
  zone?: string;
  bootMs?: number;
}

export function findGroup(world: World, groupName: string | undefined): Group {
  const name = required(groupName, 'autoScalingGroupName');
  return (
    world.groups.get(name) ?? refuse(invalid(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`))
  );
}

/** Whether it counts toward desired capacity. */
export function isActive({ state }: Member): boolean {
  return state === 'InService' || state.startsWith('Pending');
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
