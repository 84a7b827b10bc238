import type { HookAction } from '../retirement/causes';
import { MINUTE, SECOND } from '../runtime/duration';

export type Transition = 'launch' | 'terminate';

export const TRANSITIONS: Record<Transition, string> = {
  launch: 'autoscaling:EC2_INSTANCE_LAUNCHING',
  terminate: 'autoscaling:EC2_INSTANCE_TERMINATING',
};

/** A terminate hook holds an instance in this state too, although the instance stays. */
export const REPLACING_ROOT_VOLUME = 'ReplacingRootVolume:Wait';

/** Room before the global limit for a retirement to overrun its deadline, and to complete the hook. */
const LIMIT_MARGIN_MS = 30 * SECOND;
/** What is left to an action whose time ran out before any workflow had it, as when Temporal was away. */
const LATE_START_MS = 5 * MINUTE;

/** A lifecycle hook, as its group defines it. */
export interface Hook {
  group: string;
  name: string;
  transition: Transition;
  heartbeatMs: number;
  /** No heartbeat keeps an action alive for longer. */
  globalMs: number;
  /** The ARN of the queue or topic that gets its notices. */
  target?: string;
  /** The ARN of the role that sends them. */
  role?: string;
  metadata?: string;
}

/** What the workflow of a launch hook is given. */
export interface Launch {
  action: HookAction;
  toWarmPool: boolean;
  /** A node that is not ready by then is abandoned. */
  deadline: number;
  /** When AWS ends the action in any case. */
  expiresAt: number;
  /** URLs that have to answer 200. */
  checks: string[];
}

export const launchIdPrefix = (cluster: string, { instanceId, name }: HookAction) =>
  `launch/${cluster}/${instanceId}/${name}/`;
export const launchId = (cluster: string, action: HookAction) =>
  launchIdPrefix(cluster, action) + (action.token ?? 'adopted');

export function transitionOf(value: unknown): Transition | undefined {
  return (['launch', 'terminate'] as const).find((each) => TRANSITIONS[each] === value);
}

/** Reads a queue's name or URL. */
export function queueAddressOf(queue: string): { name: string; account?: string } | undefined {
  const [, account, name] = /^(?:https?:\/\/[^\s/@]+\/(\d{12})\/)?([\w-]{1,80}(?:\.fifo)?)$/.exec(queue) ?? [];
  return name === undefined ? undefined : { name, account };
}

/** It asks AWS nothing, so that hooks are kept alive even while SQS is away. */
export function isOurHook(hook: Hook, ours: { queues: string[]; hookNames: string[] }): boolean {
  const [, , service, , account, name] = hook.target?.split(':') ?? [];
  const isTarget = (queue: ReturnType<typeof queueAddressOf>) =>
    service === 'sqs' && queue?.name === name && (queue?.account ?? account) === account;
  return ours.hookNames.includes(hook.name) || ours.queues.map(queueAddressOf).some(isTarget);
}

/** Whether a hook may be what holds an instance in this lifecycle state. Only a heartbeat tells for sure. */
export function mayHold({ transition }: Hook, state: string): boolean {
  // Both kinds wait here: a new instance on its way into the warm pool, and a used one on its way back.
  if (state === 'Warmed:Pending:Wait') return true;
  if (state === REPLACING_ROOT_VOLUME) return transition === 'terminate';
  return state.endsWith(transition === 'launch' ? 'Pending:Wait' : 'Terminating:Wait');
}

export function hookDeadline(hook: Hook, times: { firedAt: number; allowedMs: number; now: number }): number {
  const { firedAt, allowedMs, now } = times;
  const limit = firedAt + hook.globalMs - Math.min(LIMIT_MARGIN_MS, hook.globalMs / 10);
  return Math.min(limit, Math.max(firedAt + allowedMs, now + Math.min(allowedMs, LATE_START_MS)));
}
