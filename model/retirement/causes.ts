import type { GateOptions } from '../gates/options';
import { earliest } from '../runtime/lists';
import type { DrainPolicy, PreTerminationCheck } from '../cycle/request';
import type { Attribution } from '../status/status';
import type { BrokenNodePolicy } from '../broken/policy';

/** A reason for a node to leave. One retirement serves all of a node's causes. */
export type Cause = VoluntaryCause | HookCause | InterruptionCause;

/** Asked for by a person or a cycle. It can be paused or aborted, and can time out. */
export interface VoluntaryCause extends GateOptions, Attribution {
  kind: 'cycle' | 'retire' | 'drain';
  /** For a cycle, its workflow id, to which the retirement reports. */
  id: string;
  /** Tells a cycle from an earlier one of the same name. */
  startedAt?: number;
  drain: DrainPolicy;
  checks: PreTerminationCheck[];
  timeoutMs: number;
  /** The person named the timeout, so it replaces that of an earlier request. */
  timeoutGiven?: boolean;
  terminationGracePeriodMs?: number;
  /** The node goes because it is broken, so only while it is, and under these brakes. */
  unhealthy?: BrokenNodePolicy;
  /** The instance is taken out of its group, and terminated only this much later. */
  keepInstanceMs?: number;
  /** For a cycle: it joins with the cycle's hold in place. */
  paused?: boolean;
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
  /** The instance may come back: it goes to a warm pool, or its root volume is being replaced. */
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
  /** `leave`: AWS is about to take the instance, so drain it and wait until it has gone. The others end cordoned. */
  goal: Goal;
  deadline?: number;
}

/** How far a cause wants the node taken: cordoned, drained, or out of the cluster. */
export type Goal = 'cordon' | 'drain' | 'leave';

export const isVoluntary = (cause: Cause): cause is VoluntaryCause =>
  cause.kind !== 'hook' && cause.kind !== 'interruption';

/** A notice that names no time, as a rebalance recommendation is. It is only advice, so a person may stop its drain. */
export const isAdvice = (cause: Cause) =>
  cause.kind === 'interruption' && cause.goal !== 'leave' && cause.deadline === undefined;

export function goalOf(cause: Cause): Goal {
  if (cause.kind === 'interruption') return cause.goal;
  return cause.kind === 'drain' ? 'drain' : 'leave';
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
  if (cause.kind === 'cycle') return cause.id;
  return cause.unhealthy ? 'a schedule, since it is broken' : `noderoll ${cause.kind}`;
}
