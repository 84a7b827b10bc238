import type { Strategy } from '../cycle/request';
import type { Approval, GateFailure, GateStatus } from '../gates/health';
import type { Rollback } from '../rollback/rollback';
import type { Migration } from '../migrate/migration';
import type { HoldOwner } from '../runtime/holds';
import type { WaitReason } from './wait-reasons';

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
  /** In a cycle: the id of the instance that has been paired with it as its replacement. */
  replacedBy?: string;
  /** In a cycle of broken nodes: what was wrong with it when it was selected. */
  symptom?: string;
  phase: NodePhase;
  since?: string;
  /** When the wait times out. Unset while paused, since the clock then stands still. */
  timesOutAt?: string;
  /** When the node goes, drained or not. */
  deadline?: string;
  /** What holds it up, or why it failed: one line for each cause. */
  waitingFor: string[];
  /** What holds it up, as values. Unset when it waits for nothing, and by a worker of the first release. */
  reasons?: WaitReason[];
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
  action: 'pause' | 'resume' | 'abort' | 'set' | 'skip' | 'force' | 'override' | 'retry';
  detail?: string;
  /** Set if it changed nothing. `detail` then says why. */
  ignored?: true;
}

interface CommonStatus {
  id: string;
  cluster: string;
  /** True only once every eviction has stopped. */
  paused: boolean;
  /** Who has paused it. It goes on when each has lifted its own hold. Unset by a worker of the first release. */
  holds?: HoldOwner[];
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
  /** Why no further node is started, when that is a freeze, an earlier cycle or a gate. */
  hold?: string;
  /** What the cycle as a whole waits for, as values: its gates, and its own activities. */
  reasons?: WaitReason[];
  /** Set when a step is done, and it goes on only after a `resume`. */
  awaitingApproval?: true;
  /** The step that is under way, counted from 1. Unset after the last, and for a canary. */
  step?: { number: number; of: number };
  approvals?: Approval[];
  /** Its health gates. Unset if its request has no canary, steps or gates. */
  gates?: GateStatus[];
  /** Set while a gate has paused it, and if one has ended it. */
  gateFailure?: GateFailure;
  /** Set if it is a rollback. */
  rollback?: Rollback;
  /** Set if it was stopped to be rolled back: the id of that rollback. */
  rollbackId?: string;
  groups: string[];
  strategy?: Strategy;
  /** Set for a migration. Its destination is the last of `groups`. */
  migration?: Migration;
  concurrency?: number;
  progress: { done: number; total: number };
  /** From the pace so far; unset until a node is done. */
  workLeftMs?: number;
  /** The same as a time; unset too while the cycle is held up. */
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
  /** Set when it can be neither paused nor aborted: AWS wants the instance, or it is terminating already. */
  imposed?: true;
}

export type Status = CycleStatus | RetirementStatus;

export function hasEnded(phase: string): phase is EndPhase {
  return phase === 'Successful' || phase === 'Failed' || phase === 'Aborted';
}

/** A gate holds the cycle back, or a node is blocked: nobody can say when it will end. */
export function isHeldUp({ hold, nodes }: Pick<CycleStatus, 'hold' | 'nodes'>): boolean {
  return hold !== undefined || nodes.some(({ blocked }) => blocked);
}

export const isoTime = (time: number) => new Date(time).toISOString();
export const optionalTime = (time: number | undefined) => (time === undefined ? undefined : isoTime(time));
