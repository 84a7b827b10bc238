import type { Strategy } from '../cycle/request';
import type { GateStatus } from '../gates/health';
import type { CycleStep } from '../gates/steps';
import type { Rollback } from '../rollback/rollback';
import type { Migration } from '../migrate/migration';

/** What a cycle would do, worked out without changing anything. */
export interface Plan {
  cluster: string;
  name: string;
  strategy: Strategy;
  migration?: Migration;
  concurrency: number;
  /** In the order in which they would go. */
  nodes: PlannedNode[];
  waves: number;
  peakExtraInstances: number;
  groups: PlannedGroup[];
  /** Each with its nodes as a number. */
  steps?: (CycleStep & { nodes: number })[];
  /** How each health gate reads now. */
  gates?: GateStatus[];
  estimate: { ms: number; assumptions: string[] };
  podSurge?: PlannedSurges;
  findings: Finding[];
  /** Set for the plan of a rollback. */
  rollback?: Rollback;
}

export interface PlannedNode {
  name: string;
  instanceId: string;
  group: string;
  zone: string;
  ready: boolean;
  /** Set in a cycle of broken nodes. A dead one is not drained. */
  broken?: { symptom: string; dead: boolean };
  /** Pods that would be evicted or awaited. */
  pods: number;
  /** Counted from 1. */
  wave: number;
}

export interface PlannedGroup {
  name: string;
  desired: number;
  peakDesired: number;
  max: number;
  peakMax: number;
  /** These two are set for a migration, which leaves its groups at other sizes. */
  min?: number;
  after?: { desired: number; min: number };
  /** Its launch template, version and image, in words. Unset if they cannot be read, and by a worker of the first release. */
  template?: string;
  /** Unset under a strategy that leaves the launching to the group. */
  launches?: PlannedLaunches;
}

export interface PlannedLaunches {
  /** `LaunchInstances` puts each replacement in its node's zone. Otherwise the group chooses the zones. */
  by: 'LaunchInstances' | 'SetDesiredCapacity';
  /** Why not `LaunchInstances`. */
  whyNot?: string;
  /** The most instances, beyond the surge, that it may take to reach the zones of pods that cannot leave theirs. */
  further: number;
}

/** What `drain` or `retire` would do, worked out without changing anything. */
export interface NodePlan {
  cluster: string;
  action: 'drain' | 'retire';
  /** The Node's name, or the id of an instance that has none. */
  node: string;
  instanceId: string;
  group?: string;
  /** Pods that would be evicted or awaited. */
  pods: number;
  podSurge?: PlannedSurges;
  findings: Finding[];
}

/** The workloads that ask for pod surge, each as `Deployment shop/web`. A plan in which none does leaves it out. */
export interface PlannedSurges {
  surged: { workload: string; pods: number; maxSurge: number }[];
  /** These drain as they would without it. `why` is a whole phrase. */
  notSurged: { workload: string; why: string }[];
}

export interface Finding {
  /** A blocker would stop the cycle; a warning would hurt. */
  severity: 'blocker' | 'warning';
  kind: string;
  /** Names the cause and the mend. */
  message: string;
}

/** A cycle may be started despite other blockers, which somebody can mend while it waits. A brake takes an override. */
export const refusesToStart = (blockers: readonly Finding[], strict = false) =>
  blockers.some(({ kind }) => strict || kind === 'brake');
