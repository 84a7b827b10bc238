// Temporal Cloud bills every heartbeat, and an activity's heartbeat timeout is fixed when it is scheduled. So an
// activity that only waits ends, and is scheduled again as an idle one, which heartbeats rarely. Both the activity's
// last argument and the result with which it ends have this shape.

export interface LongWait {
  longWait: {
    /** When the first activity of this wait was scheduled. Unset for that one itself. */
    since?: number;
    /** The heartbeat timeout of an idle activity. Unset for an active one. */
    idleTimeoutMs?: number;
  };
}

export const isLongWait = (value: unknown): value is LongWait =>
  typeof value === 'object' && value !== null && 'longWait' in value;

/** Parts an activity's own arguments from the one that its workflow has added. */
export function splitArguments(all: unknown[]): { args: unknown[] } & Partial<LongWait> {
  const last = all.at(-1);
  return isLongWait(last) ? { args: all.slice(0, -1), ...last } : { args: all };
}

/** How long to wait before the next look at something that began at `since`: ever longer, so that a long wait costs little. */
export function pollDelay(since: number, settings: { pollIntervalMs: number; livenessIntervalMs: number }): number {
  return Math.ceil(Math.min(settings.livenessIntervalMs, Math.max(settings.pollIntervalMs, (Date.now() - since) / 4)));
}
