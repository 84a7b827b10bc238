import { DEFAULT_DRAIN, type DrainPolicy } from '../cycle/request';
import { MINUTE } from '../runtime/duration';
import { earliest } from '../runtime/lists';
import { type Goal, goalOf, isVoluntary } from './causes';
import { deadlineOf, gracePeriodOf, isPaused, type JoinedCause } from './joined-cause';

/** What the causes add up to. A retirement starts its steps over whenever this changes. */
export interface Orders {
  goal: Goal;
  /** AWS wants the instance, so nothing of ours may hold it up. */
  imposed: boolean;
  drain: DrainPolicy;
  deadline?: number;
  /** A person has set a deadline, so pods are deleted in time for it even where the settings forbid that for AWS'. */
  forced: boolean;
}

/** `undefined` when there is nothing to do: no cause is left, or all are paused. */
export function ordersFrom(joined: readonly JoinedCause[]): Orders | undefined {
  const active = joined.filter((each) => !isPaused(each));
  const causes = active.map(({ cause }) => cause);
  const goal = (['leave', 'drain', 'cordon'] as const).find((each) => causes.some((cause) => goalOf(cause) === each));
  if (!goal) return undefined;
  const imposed = causes.some((cause) => !isVoluntary(cause) && goalOf(cause) === 'leave');
  const policies = causes.filter(isVoluntary).map(({ drain }) => drain);
  // The first request sets the policy, but a later one can turn pod surge on or off for a node that is stuck.
  const podSurge = policies.findLast((each) => each.podSurge !== undefined)?.podSurge;
  const asked = { ...(policies[0] ?? DEFAULT_DRAIN), ...(podSurge !== undefined && { podSurge }) };
  return {
    goal,
    imposed,
    // Waiting for pods to end would only use up the time that the others need to leave gracefully.
    drain: imposed ? { ...asked, waitFor: undefined } : asked,
    deadline: earliest(active.map(deadlineOf)),
    forced: active.some((each) => (each.forcedDeadline ?? gracePeriodOf(each)) !== undefined),
  };
}

/** What a hook keeps in hand besides its pods' grace: the default deregistration delay, and a minute. */
const RESERVE_MS = 6 * MINUTE;

/** The last safe time to begin on a node that AWS is taking. */
export const latestStartOf = ({ deadline = 0 }: Pick<Orders, 'deadline'>, longestGraceMs = 0) =>
  deadline - longestGraceMs - RESERVE_MS;
