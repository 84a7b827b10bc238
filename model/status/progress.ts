import type { WaitReason } from './wait-reasons';
import { describeWait, explain } from './wait-words';

/** What some work is waiting for. Make it with `waiting`. */
export interface Progress {
  /** The reasons in words, a line for each. */
  waitingFor: string[];
  /** Unset in what a worker of the first release reports: read it with `reasonsOf`. */
  reasons?: WaitReason[];
  blocked: boolean;
}

export function waiting(...reasons: WaitReason[]): Required<Progress> {
  // While pods are stopping, the drain is on the move.
  const moving = reasons.some(({ kind }) => kind === 'pods-stopping');
  return {
    waitingFor: reasons.map(describeWait),
    reasons,
    blocked: !moving && reasons.some((reason) => explain(reason).blocks),
  };
}

export interface Awaiting {
  waitingFor: string;
  reason: WaitReason;
}

export const awaiting = (reason: WaitReason): Awaiting => ({ waitingFor: describeWait(reason), reason });

/** The waits of several activities as one. Each keeps its own word on whether it is blocked. */
export function combined(all: readonly Progress[]): Required<Progress> {
  return {
    waitingFor: all.flatMap(({ waitingFor }) => waitingFor),
    reasons: all.flatMap(reasonsOf),
    blocked: all.some(({ blocked }) => blocked),
  };
}

export function reasonsOf({ waitingFor = [], reasons }: Partial<Progress>): WaitReason[] {
  return reasons ?? waitingFor.map(upgradeReleasedLine);
}

/** The same for something that waits for one thing at a time, as a replacement does. */
export function reasonOfOne({ waitingFor, reason }: Partial<Awaiting>): WaitReason | undefined {
  return reason ?? (waitingFor === undefined ? undefined : upgradeReleasedLine(waitingFor));
}

/** The budgets that are waited for, as `namespace/name`. */
export function budgetsAwaited(progress: Partial<Progress>): string[] {
  return [...new Set(reasonsOf(progress).flatMap((reason) => ('budget' in reason ? reason.budget : [])))];
}

/** The Deployments whose pod surge is waited for, as `namespace/name`. */
export function deploymentsAwaited(progress: Partial<Progress>): string[] {
  return [...new Set(reasonsOf(progress).flatMap((reason) => ('deployment' in reason ? reason.deployment : [])))];
}

const RELEASED_STALE_LINE = 'it came stale from the warm pool, and is being replaced';
const RELEASED_BUDGET_LINE = /^(\S+)(?: and (\d+) more)?: budget (\S+) needs (\d+) healthy pods? and has (\d+)/;

/** The first release reported words alone. This is the only code that reads a message. */
function upgradeReleasedLine(text: string): WaitReason {
  if (text === RELEASED_STALE_LINE) return { kind: 'stale-replacement' };
  const [, pod, more = 0, budget, needed, healthy] = RELEASED_BUDGET_LINE.exec(text) ?? [];
  if (!pod || !budget) return { kind: 'text', text };
  return { kind: 'budget', pod, more: Number(more), budget, needed: Number(needed), healthy: Number(healthy) };
}
