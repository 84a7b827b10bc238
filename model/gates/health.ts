import { SECOND } from '../runtime/duration';
import type { Attribution } from '../status/status';

// Health gates: what a request says of them, and what a status records. Times are ISO 8601 strings.

export const BUILT_IN_GATE = 'new-nodes';
export const DEFAULT_GATE_INTERVAL_MS = 30 * SECOND;

export const GATE_FAILURE_ACTIONS = ['Pause', 'Abort', 'Rollback'] as const;
export type GateFailureAction = (typeof GATE_FAILURE_ACTIONS)[number];

/** `source` is the name of one of the worker's sources. Default: the one that its URL setting gives. */
export type GateProbe =
  | { kind: 'built-in' }
  | { kind: 'prometheus'; source?: string; query: string; min?: number; max?: number }
  | { kind: 'alertmanager'; source?: string; match: string[] }
  | { kind: 'cloudWatch'; alarms: string[] };

export type HealthGate = GateProbe & {
  name: string;
  /** How many bad readings in a row fail it. */
  failAfter: number;
  /** What no data means. Default: that it cannot tell. */
  noData?: 'Pass' | 'Fail';
};

export interface Reading {
  at: string;
  /** `not-read` is for a gate that is about the new or the old nodes, while there are none. */
  verdict: 'pass' | 'fail' | 'cannot-tell' | 'not-read';
  /** What was seen, as a phrase. */
  detail: string;
  /** Of a query's series, the one that is furthest beyond a limit, or nearest to one. */
  value?: number;
  /** Set if the cycle went on from here because of it: `start`, `step 1` or `end`. */
  checkpoint?: string;
}

export interface GateStatus extends Pick<HealthGate, 'name' | 'kind' | 'failAfter'> {
  latest?: Reading;
  /** Since when its verdict has been that of `latest`. */
  since?: string;
  /** Each change of verdict and each checkpoint, oldest first. Of very many, the first and the latest are kept. */
  readings: Reading[];
  badInARow: number;
  /** Set once a person has overridden it. It is still read, and decides nothing. */
  override?: Attribution & { at: string };
}

export interface GateFailure {
  gate: string;
  detail: string;
  at: string;
  /** `Refuse` if the cycle had launched nothing yet. */
  action: GateFailureAction | 'Refuse';
}

export interface Approval extends Attribution {
  /** Counted from 1. */
  step: number;
  at: string;
}

/** A node can be NotReady for a moment, and a pod can crash while its node is still starting. */
const BUILT_IN: HealthGate = { name: BUILT_IN_GATE, kind: 'built-in', failAfter: 3 };

/** The gates that a cycle reads. There are none unless its request has a canary, steps or gates. */
export function healthGatesOf(request: { canary?: object; steps?: object[]; gates?: HealthGate[] }): HealthGate[] {
  return (request.canary ?? request.steps ?? request.gates) ? [BUILT_IN, ...(request.gates ?? [])] : [];
}
