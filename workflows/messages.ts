import { query, signal } from '../model/messages';
import type { Amount } from '../model/request';
import type { Attribution, Status } from '../model/status';

// For people. Cycles and retirements both take these. Durations are Go durations, as in a manifest.

export const status = query<Status>('status');
export const pause = signal<[Attribution?]>('pause');
export const resume = signal<[Attribution?]>('resume');
export const abort = signal<[Attribution?]>('abort');
export const set = signal<[Attribution & { concurrency?: Amount; timeout?: string }]>('set');
/** `node` is a node's name or an instance id. Only cycles take `skip`. */
export const skip = signal<[Attribution & { node: string }]>('skip');
export const force = signal<[Attribution & { node: string; within?: string }]>('force');
