import type { QueryDefinition, SignalDefinition, UpdateDefinition } from '@temporalio/common';
import type { ClusterBudget } from './budget';
import type { Cause } from './causes';
import type { Freeze, FreezeOutcome } from './freeze';
import type { NodeReport, Progress } from './reports';
import type { Step } from './status';

// Plain objects, not the SDK's `defineSignal`, so that the client can use them without loading the workflow runtime.
export const signal = <Args extends unknown[] = []>(name: string) =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;
export const query = <Result>(name: string) => ({ type: 'query', name }) as QueryDefinition<Result>;
export const update = <Result, Args extends unknown[]>(name: string) =>
  ({ type: 'update', name }) as UpdateDefinition<Result, Args>;

// Between workflows and activities.

/** What a cycle wants of its own cause in a retirement. */
export interface Amendment {
  cause: string;
  paused?: boolean;
  timeoutMs?: number;
  deadline?: number;
  withdrawn?: boolean;
}

/** A cycle's leave to terminate a drained node. It lapses if the node turns out not to be empty after all. */
export interface Release {
  cause: string;
  serial: number;
  shrink: boolean;
}

export const join = signal<[Cause]>('join');
export const amend = signal<[Amendment]>('amend');
export const release = signal<[Release]>('release');
export const report = signal<[NodeReport]>('report');
/** From a long activity to its own workflow. `activity` is the activity's type. */
export const progress = signal<[Progress & { activity: string; step?: Step }]>('progress');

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
