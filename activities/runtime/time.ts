import { setTimeout } from 'node:timers/promises';
import { forEachAsync } from 'es-toolkit/array/forEachAsync';

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, ms), undefined, { signal });
}

/** Pollers that wake on the same tick get their questions into the same AWS call. */
export function untilNextTick(intervalMs: number): number {
  return intervalMs - (Date.now() % intervalMs);
}

/** Exponential, with jitter. */
export function backoff(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
}

/** Stops waiting when the signal fires. The work itself goes on, for others may share it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal.reason as Error);
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}

/**
 * Runs `work` on every item, a few at a time, and lets all that have begun finish before it throws. One item's failure
 * does not stop the others. After `concurrency` failures, as in an outage, no further item begins.
 */
export async function inParallel<T>(items: readonly T[], concurrency: number, work: (item: T) => Promise<unknown>) {
  const failures: unknown[] = [];
  const attempt = async (item: T) => {
    try {
      if (failures.length < concurrency) await work(item);
    } catch (error) {
      failures.push(error);
    }
  };
  await forEachAsync(items, attempt, { concurrency });
  if (failures.length > 0) throw failures[0];
}
