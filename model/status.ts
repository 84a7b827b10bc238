import type { Strategy } from './request';

// Times are ISO 8601 strings: these objects are what `status --json` prints.

export type CyclePhase =
  'Pending' | 'Initialised' | 'ScalingUp' | 'CordoningNode' | 'WaitingTermination' | 'Healing' | EndPhase;

export type EndPhase = 'Successful' | 'Failed' | 'Aborted';

/** The steps of a retirement, in order. */
export type Step =
  | 'Cordoning'
  | 'Queued'
  | 'Checking'
  | 'WaitingPods'
  | 'Draining'
  | 'Deregistering'
  | 'DetachingVolumes'
  | 'Drained'
  | 'Terminating'
  | 'Restoring';

/** `Settling`: the node is out, and its slot waits for its workloads (or, terminating first, its replacement). */
export type NodePhase = 'Pending' | 'Detached' | Step | 'Settling' | 'Done' | 'Skipped' | 'Failed';

export interface NodeStatus {
  /** The Node's name, or the instance id where there is no Node. */
  name: string;
  instanceId: string;
  group?: string;
  zone?: string;
  phase: NodePhase;
  since?: string;
  /** When the wait times out. Unset while paused, since the clock then stands still. */
  timesOutAt?: string;
  /** When the node goes, drained or not. */
  deadline?: string;
  /** What holds it up, or why it failed: one line for each cause. */
  waitingFor: string[];
  /** It waits for something that may need a person: a budget, a protected pod, a failing check. */
  blocked: boolean;
}

/** Who asked for something, and why. Both are free text. */
export interface Attribution {
  by?: string;
  reason?: string;
}

export interface Intervention extends Attribution {
  at: string;
  action: 'pause' | 'resume' | 'abort' | 'set' | 'skip' | 'force';
  detail?: string;
}

interface CommonStatus {
  id: string;
  cluster: string;
  /** True only once every eviction has stopped. */
  paused: boolean;
  message: string;
  nodes: NodeStatus[];
  startedAt: string;
  endedAt?: string;
  /** What could not be undone, and anything else that a person should know afterwards. */
  notes: string[];
  interventions: Intervention[];
}

export interface CycleStatus extends CommonStatus {
  kind: 'cycle';
  phase: CyclePhase;
  /** Why no further node is started, when that is a freeze, a window, the cluster's budget or an earlier cycle. */
  hold?: string;
  /** Set when its canary is done, and it goes on only after a `resume`. */
  awaitingApproval?: true;
  groups: string[];
  strategy?: Strategy;
  concurrency?: number;
  progress: { done: number; total: number };
  /** From the pace so far; unset until a node is done. */
  estimatedEnd?: string;
  /** Replacements that do not count yet, and why. */
  replacements: ReplacementStatus[];
}

export interface ReplacementStatus {
  group: string;
  /** The Node's name, else the instance id; unset while nothing has been launched. */
  name?: string;
  waitingFor: string;
  since: string;
  timesOutAt?: string;
}

export interface RetirementStatus extends CommonStatus {
  kind: 'node';
  phase: 'Pending' | Step | EndPhase;
  /** Why the node is leaving, in words: one entry for each cause. */
  causes: string[];
}

export type Status = CycleStatus | RetirementStatus;

export function hasEnded(phase: string): phase is EndPhase {
  return phase === 'Successful' || phase === 'Failed' || phase === 'Aborted';
}

export const isoTime = (time: number) => new Date(time).toISOString();
export const optionalTime = (time: number | undefined) => (time === undefined ? undefined : isoTime(time));
