import { query, signal } from '../model/messages';
import type { Amount } from '../model/cycle/request';
import type { RolloutStatus } from '../model/rollout/status';
import type { Attribution, Status } from '../model/status/status';

// For people. Cycles and retirements both take these. Durations are Go durations, as in a manifest.

export const status = query<Status>('status');
export const pause = signal<[Attribution?]>('pause');
export const resume = signal<[Attribution?]>('resume');
/** `forRollback` is set by the rollback that stops a cycle. */
export const abort = signal<[(Attribution & { forRollback?: boolean })?]>('abort');
export const set = signal<[Attribution & { concurrency?: Amount; timeout?: string }]>('set');
/** `node` is a node's name or an instance id. Only cycles take `skip`. */
export const skip = signal<[Attribution & { node: string }]>('skip');
export const force = signal<[Attribution & { node: string; within?: string }]>('force');
/** Only cycles take it, and only with a reason. */
export const override = signal<[Attribution & { gate: string }]>('override');

/** A rollout takes `pause`, `resume`, `abort`, `retry` and `skip`, which model/rollout/commands.ts applies. */
export const rolloutStatus = query<RolloutStatus>('status');
