import type { Machine } from './aws';
import type { InterruptionCause } from './causes';
import { MINUTE, SECOND } from './duration';
import { signal } from './messages';
import { type InterruptionNotice, isStopping, SPOT_NOTICE_MS } from './notices';

export const POLICIES = ['ignore', 'cordon', 'drain', 'replace'] as const;
export type Policy = (typeof POLICIES)[number];

/** How long after its deadline an interruption may still come true. */
export const INTERRUPTION_SLACK_MS = 10 * MINUTE;

/** What to fall back on if the node has not been replaced by `drainAt`. */
export interface Fallback {
  cause: InterruptionCause;
  drainAt?: number;
}

export const replacementId = (cluster: string, instanceId: string) => `replace/${cluster}/${instanceId}`;
export const warn = signal<[Fallback]>('warn');

export type Response = { do: 'join'; cause: InterruptionCause } | ({ do: 'replace' } & Fallback);

export interface Circumstances {
  policy: Exclude<Policy, 'ignore'>;
  now: number;
  /** With less time than this left, there is none for a replacement. */
  leadMs: number;
  /** Only a group can provide a replacement. */
  inGroup: boolean;
}

export function respondTo({ kind, dueAt }: InterruptionNotice, given: Circumstances): Response {
  const { policy, now, leadMs, inGroup } = given;
  if (policy === 'cordon') return { do: 'join', cause: { kind: 'interruption', id: kind, goal: 'cordon' } };
  const cause: InterruptionCause = {
    kind: 'interruption',
    id: kind,
    goal: kind === 'spot' || kind === 'state-change' ? 'leave' : 'drain',
    // Only a spot reclaim is punctual. For the others a time that has passed would delete pods with no grace at all.
    deadline: kind === 'spot' || dueAt === undefined ? dueAt : Math.max(dueAt, now + SPOT_NOTICE_MS),
  };
  const drainAt = dueAt === undefined ? undefined : dueAt - leadMs;
  const replaceable = policy === 'replace' && inGroup && cause.goal === 'drain' && now < (drainAt ?? Infinity);
  return replaceable ? { do: 'replace', cause, drainAt } : { do: 'join', cause };
}

/** Holds a notice against what EC2 says now. `too-early`: EC2's reads may not have caught up with it. */
export function standingOf(
  { kind, at, dueAt = Infinity }: InterruptionNotice,
  machine: Machine | undefined,
  { now, settleMs }: { now: number; settleMs: number },
): 'current' | 'late' | 'too-early' {
  if (!machine || isStopping(machine.state)) return kind === 'spot' || kind === 'state-change' ? 'current' : 'late';
  // It has been stopped and started since. Events give their time in whole seconds.
  if (machine.launchedAt > at + SECOND) return 'late';
  if (kind === 'state-change') return now < at + SECOND + settleMs ? 'too-early' : 'late';
  return kind === 'spot' && now > dueAt + INTERRUPTION_SLACK_MS ? 'late' : 'current';
}
