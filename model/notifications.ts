import { formatDuration } from './duration';
import { type CycleStatus, hasEnded } from './status';
import { count, some, truncate } from './text';

const MOST_BLOCKED = 20;
const MOST_NOTES = 10;

export type Channel = 'slack' | 'webhook';

/** The cycle that a notifier follows. Ids are reused, so its start tells it from the others of its name. */
export interface Subject {
  id: string;
  runId: string;
  startedAt: string;
  channel: Channel;
}

type Shown = 'id' | 'cluster' | 'phase' | 'paused' | 'groups' | 'strategy' | 'concurrency' | 'progress' | 'startedAt';

/** As much of a cycle's status as people are told. It stays the same while nothing of note happens. */
export interface Digest extends Pick<CycleStatus, Shown | 'endedAt' | 'notes'> {
  /** Set when the cycle is paused, healing or over: why. */
  message?: string;
  awaitingApproval: boolean;
  /** The nodes that have been blocked for too long. */
  blocked: { node: string; waitingFor: string }[];
}

export interface Notification {
  /** The same on every attempt to deliver it. */
  key: string;
  event: 'started' | 'blocked' | 'awaiting-approval' | 'finished' | 'failed';
  text: string;
  node?: string;
}

/** Where a Slack message is. */
export interface Posted {
  channel: string;
  ts: string;
}

/** The worker provides these, since only it knows the secrets. No argument or result holds one. */
export interface NotifierActivities {
  /** Waits until the digest differs from `last`. */
  awaitNews(subject: Subject, last?: Digest): Promise<Digest>;
  showInSlack(digest: Digest, posted?: Posted): Promise<Posted>;
  replyInSlack(notification: Notification, posted: Posted): Promise<void>;
  callWebhook(notification: Notification, digest: Digest): Promise<void>;
}

export function digestOf(status: CycleStatus, { now, patienceMs }: { now: number; patienceMs: number }): Digest {
  const { id, cluster, phase, paused, groups, strategy, concurrency, progress, startedAt, endedAt } = status;
  const over = hasEnded(phase);
  const overdue = status.nodes.filter(
    ({ blocked, since }) => blocked && since && now - Date.parse(since) >= patienceMs,
  );
  return {
    id,
    cluster,
    phase,
    paused,
    groups,
    strategy,
    concurrency,
    progress,
    startedAt,
    endedAt,
    message: over || paused || phase === 'Healing' ? truncate(status.message, 1000) : undefined,
    notes: over ? status.notes.slice(0, MOST_NOTES).map((note) => truncate(note, 250)) : [],
    awaitingApproval: status.awaitingApproval === true && !over,
    blocked: (paused || over ? [] : overdue.slice(0, MOST_BLOCKED)).map(({ name, waitingFor }) => ({
      node: name,
      waitingFor: truncate(waitingFor[0] ?? 'its pods', 300),
    })),
  };
}

/** All that there is to tell of a cycle in this state, in order. The notifier leaves out what it has told. */
export function notificationsOf(digest: Digest): Notification[] {
  const { id, phase, groups, progress, startedAt, endedAt = startedAt, message = '' } = digest;
  const all: Notification[] = [];
  const add = (event: Notification['event'], text: string, node?: string) =>
    all.push({ key: [id, startedAt, event, node].filter(Boolean).join(' '), event, text, node });

  const scope = progress.total > 0 ? `: ${count(progress.total, 'node')} of ${some(groups)}` : '';
  // A cycle that is still checking its groups does not know its nodes yet.
  if (phase !== 'Pending') add('started', `${id} has started${scope}`);
  for (const { node, waitingFor } of digest.blocked) add('blocked', `${node} is blocked by ${waitingFor}`, node);
  if (digest.awaitingApproval) add('awaiting-approval', `The canary is done. To go on: noderoll resume ${id}`);
  if (hasEnded(phase)) {
    const outcome = `${id} is ${phase} after ${formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}`;
    add(phase === 'Failed' ? 'failed' : 'finished', [`${outcome}. ${message}`, ...digest.notes].join('\n'));
  }
  return all;
}
