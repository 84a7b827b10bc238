import { formatDuration, MINUTE } from '../runtime/duration';
import { count, truncate } from '../runtime/text';
import { hasEnded } from '../status/status';
import type { RolloutStatus } from './status';
import { describeRolloutWait, remediesForRollout, type RolloutWait } from './waits';

/** What people are told of a rollout. Its cycles tell of themselves. */
export interface RolloutNotice {
  /** The same on every attempt to deliver it. */
  key: string;
  event: 'rollout-started' | 'rollout-awaiting-approval' | 'rollout-held' | 'rollout-finished';
  text: string;
  rollout: string;
  /** The cluster that holds it up. */
  cluster?: string;
}

/** How long after its start each kind of wait is told of. The later ones often pass by themselves. */
const TOLD_AFTER_MS: Partial<Record<RolloutWait['kind'], number>> = {
  ...{ approval: 0, failed: 0, changed: 0 },
  ...{ 'no-worker': 5 * MINUTE, unreadable: 5 * MINUTE, gate: 15 * MINUTE },
};

/** All that there is to tell of a rollout in this state, each with the time from which it is due. */
export function noticesOf(status: RolloutStatus): { notice: RolloutNotice; dueAt: number }[] {
  const { id, phase, message, startedAt, endedAt = startedAt, stages, progress, waits } = status;
  const make = (event: RolloutNotice['event'], text: string, which: string[] = [], cluster?: string) => ({
    ...{ key: [id, startedAt, event, ...which].join(' '), event },
    ...{ text: truncate(text, 2000), rollout: id, cluster },
  });
  const scope = `${count(progress.total, 'cluster')} in ${count(stages.length, 'stage')}`;
  const all = [{ notice: make('rollout-started', `${id} has started: ${scope}`), dueAt: 0 }];
  for (const wait of waits) {
    const afterMs = TOLD_AFTER_MS[wait.kind];
    if (afterMs === undefined || wait.since === undefined) continue;
    const cluster = 'cluster' in wait ? wait.cluster : undefined;
    const ways = remediesForRollout(id, wait).map(([label, words]) => `${label} noderoll ${words.join(' ')}`);
    const event = wait.kind === 'approval' ? 'rollout-awaiting-approval' : 'rollout-held';
    const text = [`${id}: ${describeRolloutWait(wait)}`, ...ways].join('\n');
    const notice = make(event, text, [wait.kind, cluster ?? '', wait.since], cluster);
    all.push({ notice, dueAt: Date.parse(wait.since) + afterMs });
  }
  if (!hasEnded(phase)) return all;
  const took = formatDuration(Date.parse(endedAt) - Date.parse(startedAt));
  return [...all, { notice: make('rollout-finished', `${id} is ${phase} after ${took}. ${message}`), dueAt: 0 }];
}
