import type { GateFailureAction, HealthGate } from '../gates/health';
import type { CycleNodeRequestManifest } from '../input';

/** Every worker polls it, so that a rollout depends on no one cluster. No cluster's own queue can have this name. */
export const ROLLOUT_QUEUE = 'noderoll-rollouts';
export const ROLLOUT_TYPE = 'rollOut';

const PREFIX = 'rollout/';
export const isRolloutId = (id: string) => id.startsWith(PREFIX);
/** Takes a rollout's name or its id. */
export const rolloutId = (name: string) => (isRolloutId(name) ? name : PREFIX + name);

/** What each group launches, by the group's name, in the words of `describeLaunches`. */
export type GroupLaunches = Record<string, string>;

export type RequestSpec = CycleNodeRequestManifest['spec'];

/** A Rollout manifest as the workflow sees it: checked, with its defaults filled in. */
export interface RolloutSpec {
  name: string;
  request: RequestSpec;
  stages: StageSpec[];
  /** What is read through a soak: the built-in gate, and the request's. */
  gates: HealthGate[];
  gateIntervalMs: number;
  onGateFailure: GateFailureAction;
}

export interface StageSpec {
  name: string;
  clusters: ClusterSpec[];
  concurrency: number;
  soakMs: number;
  approve: boolean;
}

export interface ClusterSpec {
  name: string;
  /** When set, these take the place of the request's groups. */
  groups?: string[];
}

/** The request of one of a rollout's cycles. */
export function manifestFor(request: RequestSpec, cluster: ClusterSpec, name: string): CycleNodeRequestManifest {
  const groups = cluster.groups && { nodeGroupName: undefined, nodeGroupsList: cluster.groups };
  const header = { apiVersion: 'noderoll.dev/v1', kind: 'CycleNodeRequest' } as const;
  return { ...header, clusterName: cluster.name, metadata: { name }, spec: { ...request, ...groups } };
}

export interface LaunchChange {
  group: string;
  /** Unset for a group that the request did not select at the start. */
  fixed?: string;
  now: string;
}

export function changesOf(fixed: GroupLaunches, now: GroupLaunches): LaunchChange[] {
  const before = new Map(Object.entries(fixed));
  return Object.entries(now).flatMap(([group, launches]) =>
    before.get(group) === launches ? [] : { group, fixed: before.get(group), now: launches },
  );
}

export function describeChange({ group, fixed, now }: LaunchChange): string {
  return fixed === undefined
    ? `${group} was not among the groups when the rollout began`
    : `${group} now launches ${now}, and the rollout began with ${fixed}`;
}
