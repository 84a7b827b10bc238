import type { HealthGate, Reading } from '../gates/health';
import type { Baseline } from '../gates/new-nodes';
import type { CycleNodeRequestManifest } from '../input';
import type { HoldOwner } from '../runtime/holds';
import type { CycleStatus } from '../status/status';
import type { GroupLaunches } from './rollout';

// What a rollout asks one cluster's worker to look at, and what that answers.

/** The run id tells the rollout's own cycle from any other of that id. */
export interface CycleRef {
  id: string;
  runId: string;
  startedAt: number;
}

export interface ClusterWatch {
  /** What was fixed at the start or, until that is known, the request whose groups are to be read. */
  groups: { fixed: GroupLaunches } | { of: CycleNodeRequestManifest };
  /** Asks which pods are crashing now, for the built-in gate to compare with later. */
  takeBaseline?: boolean;
  cycle?: CycleRef;
  /** The new nodes are those of the groups that joined between the two times. */
  soak?: { gates: HealthGate[]; from: number; to: number; baseline: Baseline };
}

export interface CycleSighting extends Pick<CycleStatus, 'phase' | 'paused' | 'progress'> {
  holds: HoldOwner[];
  /** How it has ended, or what holds it up. Unset while it just goes on. */
  message?: string;
  /** It waits for something that may need a person. */
  blocked?: true;
  /** What it could not undo. */
  notes?: string[];
  /**
   * After a success: its new instances that differ from what was fixed. Unset while that cannot be told, because the
   * groups cannot be read or launch something else.
   */
  strays?: string[];
}

export interface ClusterSighting {
  launches?: GroupLaunches;
  /** Why `launches` is unset. */
  problem?: string;
  cycle?: CycleSighting;
  /** In the order of the gates. */
  readings?: Reading[];
  baseline?: Baseline;
}

/** When a watch is to answer. */
export interface WatchPlan {
  /** Only a sighting that differs from this one in more than its readings is news. */
  last: ClusterSighting;
  /** For each gate, the verdict that would be no news. */
  expected: (Reading['verdict'] | null)[];
  intervalMs: number;
  /** The first sighting from this time on is returned, news or not. */
  until: number;
}

export function isNews(seen: ClusterSighting, { last, expected }: WatchPlan): boolean {
  const factsOf = ({ launches, problem, cycle }: ClusterSighting) =>
    // An error's text may hold a request id, and so differ each time.
    JSON.stringify([launches, problem !== undefined, cycle]);
  return factsOf(seen) !== factsOf(last) || (seen.readings ?? []).some(({ verdict }, at) => verdict !== expected[at]);
}
