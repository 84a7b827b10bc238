/** A clock that stands still while its work is paused. Timeouts are measured on it. */
export interface Clock {
  pausedAt?: number;
  pausedMs: number;
}

export function readClock(clock: Clock, now: number): number {
  return (clock.pausedAt ?? now) - clock.pausedMs;
}

export function setPaused(clock: Clock, paused: boolean, now: number): Clock {
  if (paused) return { ...clock, pausedAt: clock.pausedAt ?? now };
  return { pausedMs: now - readClock(clock, now) };
}

/** When the clock will show `reading`; never, while it stands still. */
export function whenClockShows(clock: Clock, reading: number): number | undefined {
  return clock.pausedAt === undefined ? reading + clock.pausedMs : undefined;
}
