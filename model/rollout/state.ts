import type { GateStatus } from '../gates/health';
import type { Baseline } from '../gates/new-nodes';
import type { Attribution, Intervention } from '../status/status';
import type { ClusterSpec, GroupLaunches, LaunchChange, RolloutSpec, StageSpec } from './rollout';
import type { CycleRef, CycleSighting } from './watch';

export type Signed = Attribution & { at: string };

/** All that a rollout knows. It is plain data, which continue-as-new carries. Times are in milliseconds. */
export interface RolloutState extends Omit<RolloutSpec, 'stages'> {
  version: 1;
  id: string;
  startedAt: number;
  /** Once it is set, no command is taken. */
  endedAt?: number;
  stages: StageState[];
  pause?: Signed;
  /** Set once it has been aborted. `forRollback` if its cycles are to be rolled back. */
  abort?: Signed & { forRollback?: boolean };
  interventions: Intervention[];
  /** The keys of the notices that people have been sent. */
  told: string[];
}

export interface StageState extends Omit<StageSpec, 'clusters'> {
  clusters: ClusterState[];
  /** When every stage before it had ended. */
  reachedAt?: number;
  approval?: Signed;
  beganAt?: number;
  endedAt?: number;
}

export type ClusterStep =
  | { is: 'waiting' }
  /** It has a place in its stage's concurrency, and gets a last look before its cycle starts. */
  | { is: 'starting' }
  | { is: 'cycling' }
  /** Its cycle has succeeded, and its gates are read until its stage ends. Only time in which they pass counts. */
  | { is: 'soaking'; soakedMs: number; countedAt?: number }
  | { is: 'done' }
  | { is: 'failed'; in: 'cycle' | 'soak'; why: string; at: number; rollsBack?: true }
  | { is: 'skipped' };

export interface ClusterState extends ClusterSpec {
  step: ClusterStep;
  /** What was fixed at the start. */
  launches?: GroupLaunches;
  /** Set while its groups launch something else. */
  changed?: { changes: LaunchChange[]; since: number };
  /** Set while no worker answers for it. */
  unansweredSince?: number;
  /** Set while its worker cannot read its groups. */
  unreadable?: { detail: string; since: number };
  /** One for each try, oldest first. */
  cycles: CycleTry[];
  /** Set once a person has skipped it. A cycle under way heals before the step says so. */
  skip?: Signed;
  baseline?: Baseline;
  gates?: GateStatus[];
  /** The rollback that a failing gate has started. */
  rollbackId?: string;
}

export interface CycleTry extends CycleRef {
  endedAt?: number;
  seen?: CycleSighting;
  /** The last order that it was sent. */
  told: CycleOrder;
}

export type CycleOrder = 'run' | 'hold' | 'abort';

/** `fixed` is what the plan has found, by cluster. A cluster that it lacks is asked before the first stage. */
export function beginRollout(
  id: string,
  { stages, ...spec }: RolloutSpec,
  fixed: ReadonlyMap<string, GroupLaunches>,
  now: number,
): RolloutState {
  const waiting = (cluster: ClusterSpec): ClusterState => ({
    ...cluster,
    step: { is: 'waiting' },
    launches: fixed.get(cluster.name),
    cycles: [],
  });
  return {
    ...{ version: 1, id, ...spec, startedAt: now, interventions: [], told: [] },
    stages: stages.map((stage) => ({ ...stage, clusters: stage.clusters.map(waiting) })),
  };
}

export const clustersOf = ({ stages }: RolloutState) => stages.flatMap(({ clusters }) => clusters);

/** Unset once the last has ended. */
export const currentStage = ({ stages }: RolloutState) => stages.find(({ endedAt }) => endedAt === undefined);

export const isSettled = ({ step }: ClusterState) => step.is === 'done' || step.is === 'skipped';

/** The cycle that is under way. */
export const cycleOf = ({ step, cycles }: ClusterState) => (step.is === 'cycling' ? cycles.at(-1) : undefined);
