import { ActivityFailure, CancellationScope, condition, isCancellation } from '@temporalio/workflow';

/**
 * Waits for `test`, but not past `time`. Returns whether it holds. The SDK's `condition` is not enough where the answer
 * can change back: it also ends if the test held only between two signals that arrived together.
 */
export async function conditionBy(test: () => boolean, time?: number): Promise<boolean> {
  while (!test()) {
    if (time === undefined) await condition(test);
    else if (time <= Date.now() || !(await condition(test, time - Date.now()))) return test();
  }
  return true;
}

/**
 * Temporal does not retry an activity that it has been asked to cancel. If one fails or times out before it hears of
 * that, its passing trouble reaches the workflow, and must not be taken for a refusal.
 */
export const wasCancelled = (error: unknown) =>
  isCancellation(error) || (error instanceof ActivityFailure && error.retryState === 'CANCEL_REQUESTED');

/**
 * Runs `work` until it ends, `when` holds or the time `at` comes. In the last two cases it cancels the work and waits
 * for it to stop. Returns the work's value only if it ran to its end. A time that may move later is given as a function.
 */
export async function interruptible<T>(
  work: () => Promise<T>,
  { when = () => false, at }: { when?: () => boolean; at?: number | (() => number | undefined) },
): Promise<{ value: T } | undefined> {
  const scope = new CancellationScope();
  let settled = false;
  const outcome = scope
    .run(work)
    .then(
      (value) => ({ value }),
      (error: unknown) => ({ error }),
    )
    .finally(() => (settled = true));
  try {
    const time = typeof at === 'function' ? at : () => at;
    for (let armed = time(); !(await conditionBy(() => settled || when(), armed)); armed = time()) {
      if ((time() ?? 0) <= Math.max(armed ?? 0, Date.now())) break;
    }
  } finally {
    // Also when the caller itself is cancelled: nothing may be left running behind its back.
    scope.cancel();
    await outcome;
  }
  const result = await outcome;
  if ('value' in result) return result;
  if (wasCancelled(result.error) && !CancellationScope.current().consideredCancelled) return undefined;
  throw result.error;
}

/** Like `Promise.all`, but one failure does not leave the others running unwatched. */
export async function together(...work: Promise<unknown>[]): Promise<void> {
  const failures = (await Promise.allSettled(work)).filter((result) => result.status === 'rejected');
  const failure = failures.find(({ reason }) => wasCancelled(reason)) ?? failures[0];
  if (failure) throw failure.reason;
}

/** Runs a workflow's body out of reach of Temporal's cancellation. The body says what is to happen instead. */
export function uncancellable<T>(body: (onCancel: (handler: () => void) => void) => Promise<T>): Promise<T> {
  const { cancelRequested } = CancellationScope.current();
  return CancellationScope.nonCancellable(() => body((handler) => void cancelRequested.catch(handler)));
}
