import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | undefined | null | 0 | '';

export interface UntilOptions {
  /** Default 60,000. */
  timeoutMs?: number;
  /** Default 25. */
  intervalMs?: number;
  /** Ends the wait early, with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Polls until the condition gives a truthy value, and returns that value. An error counts as "not yet"; the last one is
 * reported if time runs out. The description completes "waiting until …".
 */
export async function until<T>(
  description: string,
  condition: () => T | Falsy | Promise<T | Falsy>,
  { timeoutMs = 60_000, intervalMs = 25, signal }: UntilOptions = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    let cause: Error | undefined;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      cause = error as Error;
    }
    if (Date.now() >= deadline) {
      const reason = cause ? `: ${cause.message}` : '';
      throw new Error(`Gave up after ${timeoutMs / 1000}s waiting until ${description}${reason}`, { cause });
    }
    await sleep(intervalMs);
  }
}
