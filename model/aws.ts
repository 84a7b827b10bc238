// Auto Scaling and EC2 objects, cut down to what decisions need. Times are epoch milliseconds.

export interface LaunchSource {
  /** A launch configuration's name, or a launch template's id. */
  id: string;
  /** A template's version. On a group it may be `$Latest` or `$Default`. */
  version?: string;
}

/** Something that a group launches from. */
export interface GroupSource extends LaunchSource {
  kind: 'template' | 'configuration';
  name: string;
  /** Set for an override of a mixed instances policy that names its type. */
  instanceType?: string;
}

export interface Member {
  instanceId: string;
  group: string;
  zone: string;
  /** AWS keeps adding states, so this is open. */
  state: string;
  source?: LaunchSource;
  instanceType?: string;
}

export interface Group {
  name: string;
  min: number;
  max: number;
  desired: number;
  zones: string[];
  members: Member[];
  sources: GroupSource[];
  suspended: string[];
  tags: Record<string, string>;
  /** Its sizes count capacity units, vCPUs or memory, and not instances. */
  isWeighted: boolean;
  hasWarmPool: boolean;
  /** The group replaces an instance that its own load balancers call unhealthy. */
  usesBalancerHealth: boolean;
  targetGroups: string[];
  classicBalancers: string[];
}

export type GroupOutline = Omit<Group, 'members'>;

export interface Machine {
  instanceId: string;
  state: string;
  launchedAt: number;
  image?: string;
  vpcId?: string;
  tags: Record<string, string>;
}

export interface ScalingActivity {
  startedAt: number;
  failed: boolean;
  description: string;
  cause: string;
  message?: string;
}

/** A place of an instance in a load balancer. */
export type Registration = { type: 'target-group'; arn: string; port?: number } | { type: 'classic-elb'; name: string };

/** It counts toward desired capacity. */
export const isLive = ({ state }: Member) => state === 'InService' || state.startsWith('Pending');

/** AWS has begun to take it out of service, and nothing will bring it back. */
export const isLeaving = ({ state }: Member) => state.startsWith('Terminat') || state.startsWith('Warmed:');

/** It has left its group for good, or for the warm pool, or is parked after an abandoned hook. */
export function hasLeft(member: Member | undefined, machine: Machine | undefined): boolean {
  if (machine?.state === 'terminated') return true;
  // A group that does not check health goes on counting a stopped instance, until it is terminated.
  if (machine?.state === 'stopped') return !member || !isLive(member);
  if (!member) return machine === undefined;
  return /^(Terminated|Warmed:(Stopped|Running|Hibernated)|.*:Retained)$/.test(member.state);
}

export function isClusterTagged(tags: Record<string, string>, cluster: string): boolean {
  return (
    `kubernetes.io/cluster/${cluster}` in tags ||
    tags.KubernetesCluster === cluster ||
    tags['eks:cluster-name'] === cluster
  );
}

export const hasAnyClusterTag = (tags: Record<string, string>) =>
  Object.keys(tags).some((key) => /^(kubernetes\.io\/cluster\/.+|KubernetesCluster|eks:cluster-name)$/.test(key));

/** Whether a scaling activity shows this instance being taken out with a decrement. */
export function shrankBy(activity: ScalingActivity, instanceId: string): boolean {
  return (
    activity.cause.includes(`instance ${instanceId} was taken out of service`) &&
    /shrinking the capacity/.test(activity.cause)
  );
}

/** Whether a scaling activity shows desired capacity being set from one number to another. */
export function changedDesired(activity: ScalingActivity, from: number, to: number): boolean {
  return new RegExp(`changing the desired capacity from ${from} to ${to}\\b`).test(activity.cause);
}
