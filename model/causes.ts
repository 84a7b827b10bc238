import { type Clock, whenClockShows } from './clock';
import { earliest } from './lists';
import { DEFAULT_DRAIN, type DrainPolicy, type PreTerminationCheck } from './request';

/** A reason for a node to leave. One retirement serves all of a node's causes. */
export type Cause = VoluntaryCause | HookCause | InterruptionCause;

/** Asked for by a person or a cycle. Only this kind can be paused, aborted or time out. */
export interface VoluntaryCause {
  kind: 'cycle' | 'retire' | 'drain';
  /** For a cycle, its workflow id, to which the retirement reports. */
  id: string;
  /** Tells a cycle from an earlier one of the same name. */
  startedAt?: number;
  drain: DrainPolicy;
  checks: PreTerminationCheck[];
  timeoutMs: number;
  terminationGracePeriodMs?: number;
  acceptEtcdRisk?: boolean;
  /** For `retire`: lower desired capacity. A cycle decides this when the node is empty. */
  shrink?: boolean;
}

/** A terminate hook of ours is holding the instance. */
export interface HookCause {
  kind: 'hook';
  /** `hook/<name>`, so that the notice and the sweep name the same cause. */
  id: string;
  hook: HookAction;
  firedAt: number;
  deadline: number;
  toWarmPool: boolean;
}

export interface HookAction {
  group: string;
  name: string;
  instanceId: string;
  /** Unknown when the hook was found by the sweep, not by its notice. */
  token?: string;
}

export interface InterruptionCause {
  kind: 'interruption';
  id: 'spot' | 'state-change' | 'maintenance' | 'rebalance';
  /** `leave`: AWS is about to take the instance, so drain it and see it off. The others leave it cordoned. */
  goal: 'cordon' | 'drain' | 'leave';
  deadline?: number;
}

/** A cause, with what has happened to it since it joined. */
export interface HeldCause<C extends Cause = Cause> {
  cause: C;
  joinedAt: number;
  clock: Clock;
  /** Set by `force`. */
  forcedDeadline?: number;
}

/** What the causes add up to. A retirement starts its steps over whenever this changes. */
export interface Orders {
  goal: 'cordon' | 'drain' | 'leave';
  /** AWS wants the instance, so nothing of ours may hold it up. */
  imposed: boolean;
  drain: DrainPolicy;
  deadline?: number;
  /** The deadline is a person's, so pods are deleted in time for it even where the settings forbid that for AWS'. */
  forced: boolean;
}

export const isVoluntary = (held: HeldCause): held is HeldCause<VoluntaryCause> =>
  held.cause.kind !== 'hook' && held.cause.kind !== 'interruption';

export const isPaused = (held: HeldCause) => held.clock.pausedAt !== undefined;

export function goalOf(cause: Cause): Orders['goal'] {
  if (cause.kind === 'interruption') return cause.goal;
  return cause.kind === 'drain' ? 'drain' : 'leave';
}

function deadlineOf(held: HeldCause): number | undefined {
  const { cause, clock, joinedAt, forcedDeadline } = held;
  if (cause.kind === 'hook' || cause.kind === 'interruption') return earliest([cause.deadline, forcedDeadline]);
  const grace = cause.terminationGracePeriodMs;
  return earliest([forcedDeadline, grace === undefined ? undefined : whenClockShows(clock, joinedAt + grace)]);
}

/** A cause with a deadline does not time out: the deadline ends its wait. */
export function timeoutOf(held: HeldCause): number | undefined {
  if (!isVoluntary(held) || deadlineOf(held) !== undefined) return undefined;
  return whenClockShows(held.clock, held.joinedAt + held.cause.timeoutMs);
}

/** `undefined` when there is nothing to do: no cause is left, or all are paused. */
export function ordersFrom(causes: readonly HeldCause[]): Orders | undefined {
  const active = causes.filter((held) => !isPaused(held));
  const goal = (['leave', 'drain', 'cordon'] as const).find((each) => active.some((h) => goalOf(h.cause) === each));
  if (!goal) return undefined;
  const imposed = active.some((held) => !isVoluntary(held) && goalOf(held.cause) === 'leave');
  const deadline = earliest(active.map(deadlineOf));
  const asked = active.find(isVoluntary)?.cause.drain ?? DEFAULT_DRAIN;
  return {
    goal,
    imposed,
    // Waiting for pods to end would only use up the time that the others need to leave gracefully.
    drain: imposed ? { ...asked, waitFor: undefined } : asked,
    deadline,
    forced: active.some((h) => (isVoluntary(h) || h.forcedDeadline !== undefined) && deadlineOf(h) !== undefined),
  };
}

/** Folds a second copy of a cause into the first. Deadlines never loosen. */
export function mergeCause(first: Cause, second: Cause): Cause {
  if (first.kind === 'hook' && second.kind === 'hook') {
    const hook = { ...first.hook, token: second.hook.token ?? first.hook.token };
    const toWarmPool = first.toWarmPool || second.toWarmPool;
    // A sweep can only estimate when the hook fired. Each worker's estimate would start the steps over.
    const deadline = earliest([first.deadline, second.hook.token === undefined ? undefined : second.deadline]);
    return { ...first, hook, toWarmPool, deadline: deadline ?? first.deadline };
  }
  if (first.kind === 'interruption' && second.kind === 'interruption') {
    const goal = second.goal === 'cordon' || first.goal === 'leave' ? first.goal : second.goal;
    return { ...first, goal, deadline: earliest([first.deadline, second.deadline]) };
  }
  return first;
}

const INTERRUPTIONS: Record<InterruptionCause['id'], string> = {
  spot: 'spot interruption',
  'state-change': 'instance stopping',
  maintenance: 'scheduled maintenance',
  rebalance: 'rebalance recommendation',
};

export function describeCause(cause: Cause): string {
  if (cause.kind === 'hook') return `lifecycle hook ${cause.hook.name}`;
  if (cause.kind === 'interruption') return INTERRUPTIONS[cause.id];
  return cause.kind === 'cycle' ? cause.id : `noderoll ${cause.kind}`;
}
