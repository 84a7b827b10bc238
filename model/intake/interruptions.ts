import type { Machine } from '../clients/aws';
import type { InterruptionCause } from '../retirement/causes';
import { MINUTE, SECOND } from '../runtime/duration';
import { signal } from '../messages';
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

export type Response = { do: 'nothing' } | { do: 'join'; cause: InterruptionCause } | ({ do: 'replace' } & Fallback);

export interface ResponseFacts {
  policy: Exclude<Policy, 'ignore'>;
  now: number;
  /** With less time than this left, there is none for a replacement. */
  leadMs: number;
  /** Only a group can provide a replacement. */
  inGroup: boolean;
  /** Set if its group has Capacity Rebalancing: whether a terminate hook of ours would get the node drained. */
  groupRebalances?: 'hooked' | 'unhooked';
}

export function respondTo({ kind, dueAt }: InterruptionNotice, given: ResponseFacts): Response {
  const { policy, now, leadMs, inGroup } = given;
  if (policy === 'cordon') return { do: 'join', cause: { kind: 'interruption', id: kind, goal: 'cordon' } };
  const cause: InterruptionCause = {
    kind: 'interruption',
    id: kind,
    goal: kind === 'spot' || kind === 'state-change' ? 'leave' : 'drain',
    // Only a spot reclaim is punctual. For the others a time that has passed would delete pods with no grace at all.
    deadline: kind === 'spot' || dueAt === undefined ? dueAt : Math.max(dueAt, now + SPOT_NOTICE_MS),
  };
  // The group is launching a replacement already, and terminates the instance as soon as that one is in service.
  if (kind === 'rebalance' && policy === 'replace' && given.groupRebalances) {
    return given.groupRebalances === 'hooked' ? { do: 'nothing' } : { do: 'join', cause };
  }
  const drainAt = dueAt === undefined ? undefined : dueAt - leadMs;
  const replaceable = policy === 'replace' && inGroup && cause.goal === 'drain' && now < (drainAt ?? Infinity);
  return replaceable ? { do: 'replace', cause, drainAt } : { do: 'join', cause };
}

/** Holds a notice against what EC2 says now. `too-early`: EC2's reads may not have caught up with it. */
export function relevanceOf(
  { kind, at, dueAt = Infinity, event }: InterruptionNotice,
  machine: Machine | undefined,
  { now, settleMs }: { now: number; settleMs: number },
): 'current' | 'late' | 'too-early' {
  if (!machine || isStopping(machine.state)) return kind === 'spot' || kind === 'state-change' ? 'current' : 'late';
  if (event && now >= event.endsAt) return 'late';
  // It has been stopped and started since. Events give their time in whole seconds.
  if (machine.launchedAt > at + SECOND) return 'late';
  if (kind === 'state-change') return now < at + SECOND + settleMs ? 'too-early' : 'late';
  return kind === 'spot' && now > dueAt + INTERRUPTION_SLACK_MS ? 'late' : 'current';
}
