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
  /** An override's own image, which beats its template's. */
  image?: string;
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
  /** Its mixed instances policy as AWS describes it, to be sent back whole. */
  mixedPolicy?: object;
  subnets?: string[];
  suspended: string[];
  tags: Record<string, string>;
  /** Its sizes count capacity units, vCPUs or memory, and not instances. */
  isWeighted: boolean;
  hasWarmPool: boolean;
  /** It launches both on-demand and spot instances. */
  mixesMarkets?: boolean;
  /** It has Capacity Rebalancing or a maximum instance lifetime. */
  replacesByItself?: boolean;
  isBeingDeleted?: boolean;
  /** It replaces a spot instance by itself when AWS recommends that. */
  rebalancesCapacity?: boolean;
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
  address?: string;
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

/** It is being terminated, or has been. */
export const isGone = (machine: Machine | undefined) => !machine || /^(shutting-down|terminated)$/.test(machine.state);

/** It has left its group for good, or for the warm pool, or is parked after an abandoned hook. */
export function hasLeft(member: Member | undefined, machine: Machine | undefined): boolean {
  if (machine?.state === 'terminated') return true;
  // A group that does not check health goes on counting a stopped instance, until it is terminated.
  if (machine?.state === 'stopped') return !member || !isLive(member);
  if (!member) return machine === undefined;
  return /^(Terminated|Warmed:(Stopped|Running|Hibernated)|.*:Retained)$/.test(member.state);
}

/** A cluster is named in a tag's key after this prefix, or in the value of one of these tags. */
export const CLUSTER_TAG_PREFIX = 'kubernetes.io/cluster/';
export const CLUSTER_NAME_TAGS = ['KubernetesCluster', 'eks:cluster-name'];

/** The clusters that a group's or a volume's tags name. */
function clustersOf(tags: Record<string, string>): string[] {
  return Object.entries(tags).flatMap(([key, value]) => {
    if (CLUSTER_NAME_TAGS.includes(key)) return value;
    return key.startsWith(CLUSTER_TAG_PREFIX) ? key.slice(CLUSTER_TAG_PREFIX.length) : [];
  });
}

export const isClusterTagged = (tags: Record<string, string>, cluster: string) => clustersOf(tags).includes(cluster);

export const hasAnyClusterTag = (tags: Record<string, string>) => clustersOf(tags).length > 0;

export const liveIdsOf = ({ members }: Pick<Group, 'members'>) =>
  members.filter(isLive).map(({ instanceId }) => instanceId);
