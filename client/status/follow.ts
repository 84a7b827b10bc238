import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { UnreachableError } from '../errors';
import { findRun, type Run } from './find';
import type { Link } from '../runtime/connection';
import { isOpen, type Observed, refresh, statusOf } from './status';

export interface FollowOptions {
  /** How often to look. Default: 500 ms. */
  intervalMs?: number;
  /** Stops the following, never the work: the iterator then throws. */
  signal?: AbortSignal;
  /** Called whenever Temporal or the workers fail to answer. Following goes on, and yields once they are back. */
  onOutage?: (error: UnreachableError) => void;
}

export function follow(link: Link, name: string, options: FollowOptions): AsyncGenerator<Observed, Observed> {
  const next = (run?: Run) => (run ? refresh(link, run) : findRun(link, name));
  return followRuns(link, next, (run) => statusOf(link, run), options);
}

export async function lastOf<T>(statuses: AsyncGenerator<T, T>): Promise<T> {
  for (;;) {
    const next = await statuses.next();
    if (next.done) return next.value;
  }
}

/** Yields each status that differs from the one before. The last is that of the closed workflow. */
export async function* followRuns<T>(
  link: Link,
  nextRun: (run?: Run) => Promise<Run>,
  read: (run: Run) => Promise<T>,
  options: FollowOptions,
): AsyncGenerator<T, T> {
  const { intervalMs = 500, signal, onOutage } = options;
  const done = new AbortController();
  const stop = signal ? AbortSignal.any([done.signal, signal]) : done.signal;
  let run: Run | undefined;
  let last: T | undefined;
  /** Cuts one wait short, so that the end is known at once. */
  let closing: Promise<void> | 'over' | undefined;
  try {
    for (;;) {
      signal?.throwIfAborted();
      let status: T | undefined;
      try {
        run = await nextRun(run);
        status = await read(run);
      } catch (error) {
        if (!(error instanceof UnreachableError)) throw error;
        signal?.throwIfAborted();
        onOutage?.(error);
      }
      if (status && !isDeepStrictEqual(status, last)) yield status;
      if (status && run && !isOpen(run)) return status;
      last = status;
      closing ??= run && link.untilClosed(run.workflowId, done.signal).then(() => void (closing = 'over'));
      const interval = sleep(intervalMs, undefined, { signal: stop });
      await (typeof closing === 'object' ? Promise.race([interval, closing]) : interval);
    }
  } finally {
    done.abort();
  }
}
