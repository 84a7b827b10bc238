import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { UnreachableError } from './errors';
import { findRun, type Run } from './find';
import type { Link } from './link';
import { isOpen, type Observed, refresh, statusOf } from './status';

export interface FollowOptions {
  /** How often to look. Default: 500 ms. */
  intervalMs?: number;
  /** Stops the following, never the work: the iterator then throws. */
  signal?: AbortSignal;
  /** Called whenever Temporal or the workers fail to answer. Following goes on, and yields once they are back. */
  onOutage?: (error: UnreachableError) => void;
}

/** Yields each status that differs from the one before. The last is that of the closed workflow. */
export async function* follow(link: Link, name: string, options: FollowOptions): AsyncGenerator<Observed, Observed> {
  const { intervalMs = 500, signal, onOutage } = options;
  let run: Run | undefined;
  let last: Observed | undefined;
  for (;;) {
    signal?.throwIfAborted();
    let status: Observed | undefined;
    try {
      run = await (run ? refresh(link, run) : findRun(link, name));
      status = await statusOf(link, run);
    } catch (error) {
      if (!(error instanceof UnreachableError)) throw error;
      signal?.throwIfAborted();
      onOutage?.(error);
    }
    if (status && !isDeepStrictEqual(status, last)) yield status;
    if (status && run && !isOpen(run)) return status;
    last = status;
    await sleep(intervalMs, undefined, { signal });
  }
}
