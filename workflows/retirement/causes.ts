import { DEFAULT_TIMEOUTS } from '../../model/cycle/request';
import type { Amendment } from '../../model/messages';
import { type Cause, goalOf, type HookCause, isAdvice, isVoluntary } from '../../model/retirement/causes';
import {
  longestWaitOf,
  amended,
  isPaused,
  type JoinedCause,
  noticedAgain,
  requestedAgain,
} from '../../model/retirement/joined-cause';
import { formatDuration } from '../../model/runtime/duration';
import { type HoldOwner, toggled } from '../../model/runtime/holds';
import { isPatched } from '../runtime/patches';
import type { Retirement } from './retirement';
import type { EndedCause } from './state';
import { awaitedBy } from './status';

// How causes join a retirement, change and end.

export function joinCause(run: Retirement, cause: Cause): void {
  run.removeCauses(({ cause: old }) => isEarlierCycle(old, cause));
  const joined = run.causes.find((each) => each.cause.id === cause.id);
  if (!joined) addCause(run, cause);
  else if (cause.kind === 'hook' && isNewAction(joined.cause, cause)) leaveAgain(run, joined, cause);
  else if (!isVoluntary(cause)) run.replaceCause(noticedAgain(joined, cause, Date.now()));
  else if (cause.kind !== 'cycle' && isPatched('repeatedRequests')) {
    const next = requestedAgain(joined, cause, Date.now());
    run.replaceCause(next);
    if (JSON.stringify(next) !== JSON.stringify(joined)) run.startOver();
  }
  const pauses = cause.kind === 'cycle' && cause.paused && isPatched('interruptibleJoins');
  if (pauses) amendCause(run, { cause: cause.id, paused: true }, 'cycle');
}

const isEarlierCycle = (old: Cause, cause: Cause) =>
  old.kind === 'cycle' && cause.kind === 'cycle' && old.id === cause.id && old.startedAt !== cause.startedAt;

function addCause(run: Retirement, cause: Cause): void {
  const joinedAt = Date.now();
  if (cause.kind === 'hook') {
    run.emitEvent('LifecycleHookReceived', `Hook ${cause.hook.name} of ${cause.hook.group} holds the instance`);
  }
  const forAdvice = isAdvice(cause) && isPatched('stoppableNotices') ? DEFAULT_TIMEOUTS.nodeMs : undefined;
  run.addCause({
    cause,
    joinedAt,
    holds: [],
    clock: { pausedMs: 0 },
    timeoutMs: isVoluntary(cause) ? cause.timeoutMs : forAdvice,
    cordonedAt: isPatched('clockStartsAtCordon') ? undefined : joinedAt,
  });
}

function isNewAction(old: Cause, { hook }: HookCause): boolean {
  return old.kind === 'hook' && Boolean(old.hook.token && hook.token) && old.hook.token !== hook.token;
}

/** A new token is a new action: the instance went to the warm pool, came back, and is leaving again. */
function leaveAgain(run: Retirement, joined: JoinedCause, cause: HookCause): void {
  const hooksCompleted = run.done.hooksCompleted.filter((id) => id !== cause.id);
  run.record({ hooksCompleted, missedDeadline: undefined, atCordon: undefined });
  run.advance({ is: 'returned' });
  run.replaceCause({ ...joined, cause });
  run.startOver();
}

/** Applies what one owner wants of one cause. `message` says why, if it is withdrawn. */
export function amendCause(run: Retirement, amendment: Amendment, owner: HoldOwner, message = ''): void {
  const { cause: id, paused, withdrawn, ...change } = amendment;
  const joined = run.causes.find(({ cause }) => cause.id === id);
  if (!joined || run.departure) return;
  if (run.committed) return void run.deferred.push(() => amendCause(run, amendment, owner, message));
  const holds = paused === undefined ? undefined : holdsAfter(joined.holds, owner, paused);
  run.replaceCause(amended(joined, { ...change, holds }, Date.now()));
  if (withdrawn) run.removeCauses(({ serial }) => serial === joined.serial, { outcome: 'withdrawn', message });
}

function holdsAfter(holds: HoldOwner[], owner: HoldOwner, paused: boolean): HoldOwner[] {
  if (isPatched('holdsHaveOwners')) return toggled(holds, owner, paused);
  // Before, anybody lifted the one pause, and the end of a freeze was not sent to a retirement that a person had paused.
  if (!paused) return [];
  return owner === 'person' || holds.length === 0 ? [owner] : holds;
}

/** Ends the causes that wanted no more than this. What they leave behind is a plain cordon. */
export function endSatisfied(run: Retirement, goal: 'cordon' | 'drain', end: Omit<EndedCause, 'cause'>): void {
  const satisfied = (joined: JoinedCause) => !isPaused(joined) && goalOf(joined.cause) === goal;
  if (run.causes.some(satisfied)) run.record({ keepCordon: true });
  run.removeCauses(satisfied, end);
}

/** Ends the causes whose time is up, saying what they were waiting for. */
export function endTimedOut(run: Retirement): void {
  if (run.timesOutAt === undefined) return;
  for (const joined of run.causes.filter((each) => Date.now() >= (run.timeoutOf(each) ?? Infinity))) {
    const longestWait = formatDuration(longestWaitOf(joined, run.settings.livenessIntervalMs) ?? 0);
    const message = `${run.name} timed out after ${longestWait}: ${awaitedBy(run)}`;
    run.emitEvent('NodeDrainFailed', message);
    run.removeCauses((each) => each === joined, { outcome: 'failed', message });
  }
}
