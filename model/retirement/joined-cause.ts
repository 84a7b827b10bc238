import { gateOptionsOf } from '../gates/options';
import type { Amendment } from '../messages';
import { readClock, whenClockShows } from '../runtime/clock';
import { type Holdable, type HoldOwner, withHolds } from '../runtime/holds';
import { earliest } from '../runtime/lists';
import { type Cause, isAdvice, isVoluntary, mergeCause, type VoluntaryCause } from './causes';

/** A cause, with what has happened to it since it joined a retirement. Its times are readings of its own clock. */
export interface JoinedCause extends Holdable {
  /** Tells it from an earlier cause of the same id. */
  serial: number;
  cause: Cause;
  joinedAt: number;
  /** When the node was cordoned on its account. Its timeout and its termination grace period count from here. */
  cordonedAt?: number;
  /** Unset for a cause that AWS imposes. */
  timeoutMs?: number;
  /** Set by `force`, by the wall clock. */
  forcedDeadline?: number;
}

export const isPaused = ({ holds }: JoinedCause) => holds.length > 0;

export const isStoppable = ({ cause }: JoinedCause) => isVoluntary(cause) || isAdvice(cause);

export const gracePeriodOf = ({ cause }: JoinedCause) =>
  isVoluntary(cause) ? cause.terminationGracePeriodMs : undefined;

export function deadlineOf(joined: JoinedCause): number | undefined {
  const { cause, clock, cordonedAt, forcedDeadline } = joined;
  if (!isVoluntary(cause)) return earliest([cause.deadline, forcedDeadline]);
  const grace = cause.terminationGracePeriodMs;
  const runs = grace !== undefined && cordonedAt !== undefined;
  return earliest([forcedDeadline, runs ? whenClockShows(clock, cordonedAt + grace) : undefined]);
}

/**
 * How long the cause may wait. It gets this much until the cordon, and as much again from there. A termination grace
 * period bounds the first of those waits too, but leaves `leastMs` for the cordon itself.
 */
export function longestWaitOf(joined: JoinedCause, leastMs: number): number | undefined {
  const grace = gracePeriodOf(joined);
  return earliest([joined.timeoutMs, grace === undefined ? undefined : Math.max(grace, leastMs)]);
}

/** By the wall clock. A cause with a deadline does not time out: the deadline ends its wait. */
export function timeoutOf(joined: JoinedCause, leastMs: number): number | undefined {
  const longestWait = longestWaitOf(joined, leastMs);
  if (longestWait === undefined || deadlineOf(joined) !== undefined) return undefined;
  return whenClockShows(joined.clock, (joined.cordonedAt ?? joined.joinedAt) + longestWait);
}

export type Change = Omit<Amendment, 'cause' | 'paused' | 'withdrawn'> & { holds?: HoldOwner[] };

export function amended(joined: JoinedCause, { holds, timeoutMs, deadline }: Change, now: number): JoinedCause {
  return {
    ...joined,
    ...(holds && withHolds(joined, holds, now)),
    timeoutMs: timeoutMs ?? joined.timeoutMs,
    forcedDeadline: earliest([joined.forcedDeadline, deadline]),
  };
}

/** Takes in a second notice of the same thing. Advice that has become a deadline is no longer paused or timed. */
export function noticedAgain(joined: JoinedCause, second: Cause, now: number): JoinedCause {
  const merged = { ...joined, cause: mergeCause(joined.cause, second) };
  return isStoppable(merged) ? merged : { ...merged, ...withHolds(joined, [], now), timeoutMs: undefined };
}

/**
 * Takes in a person's second request for the same thing. What it names takes effect, and the rest stands. Its
 * termination grace period counts from now, and never lengthens the first.
 */
export function requestedAgain(joined: JoinedCause, second: VoluntaryCause, now: number): JoinedCause {
  const { cause, cordonedAt, clock } = joined;
  if (!isVoluntary(cause)) return joined;
  const elapsed = cordonedAt === undefined ? 0 : readClock(clock, now) - cordonedAt;
  const grace = second.terminationGracePeriodMs;
  const { podSurge } = second.drain;
  return {
    ...joined,
    timeoutMs: second.timeoutGiven ? second.timeoutMs : joined.timeoutMs,
    cause: {
      ...cause,
      ...gateOptionsOf(second),
      ...(second.shrink && { shrink: true }),
      ...(podSurge !== undefined && { drain: { ...cause.drain, podSurge } }),
      // A person who names the node means it to go, whether or not it recovers.
      ...(!second.unhealthy && { unhealthy: undefined }),
      terminationGracePeriodMs: earliest([cause.terminationGracePeriodMs, grace && elapsed + grace]),
    },
  };
}
