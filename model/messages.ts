import type { QueryDefinition, SignalDefinition, UpdateDefinition } from '@temporalio/common';
import type { ClusterBudget } from './gates/cluster-budget';
import type { Cause } from './retirement/causes';
import type { Freeze, FreezeOutcome } from './coordinator/freeze';
import type { NodeReport, Progress } from './retirement/reports';
import type { Attribution, Step } from './status/status';

// Plain objects, not the SDK's `defineSignal`, so that the client can use them without loading the workflow runtime.
export const signal = <Args extends unknown[] = []>(name: string) =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;
export const query = <Result, Args extends unknown[] = []>(name: string) =>
  ({ type: 'query', name }) as QueryDefinition<Result, Args>;
export const update = <Result, Args extends unknown[]>(name: string) =>
  ({ type: 'update', name }) as UpdateDefinition<Result, Args>;

// Between workflows and activities.

/** What a cycle wants of its own cause in a retirement, or the freeze of a person's. */
export interface Amendment {
  cause: string;
  paused?: boolean;
  timeoutMs?: number;
  deadline?: number;
  withdrawn?: boolean;
}

/** A cycle's consent to terminate a drained node. It lapses if the node turns out not to be empty after all. */
export interface TerminationPermit {
  cause: string;
  serial: number;
  shrink: boolean;
}

export const join = signal<[Cause]>('join');
export const amend = signal<[Amendment]>('amend');
export const permitTermination = signal<[TerminationPermit]>('release');
export const report = signal<[NodeReport]>('report');
/** From a long activity to its own workflow. `activity` is the activity's type. */
export const progress = signal<[Progress & { activity: string; step?: Step }]>('progress');

/** From a rollout to one of its cycles. */
export const holdForRollout = signal<[Attribution & { held: boolean }]>('holdForRollout');

// To and from the coordinator.

export interface LockRequest {
  holder: string;
  keys: string[];
}

export interface LockAnswer {
  /** Set when one of the keys is taken; none is then granted. */
  conflict?: { key: string; holder: string };
  /** The holder of a group is told of every later change by `freezeChanged`. */
  freeze?: Freeze;
}

export const lock = update<LockAnswer, [LockRequest]>('lock');
/** Who holds each key. */
export const locks = query<Record<string, string>>('locks');
export const groupKey = (group: string) => `group/${group}`;
export const requestSlot = signal<[{ holder: string; limit: number }]>('requestSlot');
export const slotGranted = signal('slotGranted');
/** Gives back all that a workflow holds or has queued for, or only its drain slot. */
export const letGo = signal<[{ holder: string; only?: 'slot' }]>('letGo');

/** `null` ends the freeze. */
export const setFreeze = update<FreezeOutcome, [Freeze | null]>('setFreeze');
export const frozen = query<Freeze | null>('frozen');
export const freezeChanged = signal<[(Freeze | null)?]>('freezeChanged');
/** Names a retirement that a freeze is to hold. */
export const enlist = signal<[{ holder: string }]>('enlist');

/** The instances that a cycle has out of service, or is about to take out. */
export interface Claim {
  holder: string;
  held: string[];
}

export interface BudgetAnswer {
  granted: string[];
  /** With the claims of all cycles counted as out. */
  budget: ClusterBudget;
}

export const claimBudget = update<BudgetAnswer, [Claim & { budget: ClusterBudget; wanted: string[] }]>('claimBudget');
/** Gives back a cycle's claim on these instances. */
export const dropClaims = signal<[{ holder: string; instances: string[] }]>('dropClaims');
