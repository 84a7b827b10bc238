import { formatDuration } from '../runtime/duration';
import { announceRollback } from '../rollback/rollback';
import type { RolloutNotice } from '../rollout/notices';
import { attributed } from '../status/interventions';
import { type Attribution, type CycleStatus, hasEnded } from '../status/status';
import { nameOfStep } from '../status/wait-words';
import { count, some, truncate } from '../runtime/text';
import type { CheckReport, Verdict } from '../schedule/schedule';
import type { Stall, StallNotice } from '../schedule/stalls';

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
export interface Digest extends Pick<CycleStatus, Shown | 'endedAt' | 'notes' | 'step' | 'gateFailure' | 'rollback'> {
  /** Set when the cycle is paused, healing or over: why. */
  message?: string;
  awaitingApproval: boolean;
  /** The nodes that have been blocked for too long. */
  blocked: { node: string; waitingFor: string }[];
  /** The health gates that have been unable to tell for too long. */
  unreadable?: { gate: string; since: string; detail: string }[];
  overrides?: ({ gate: string } & Attribution)[];
}

export const GATE_EVENTS = ['gate-failed', 'gate-cannot-tell', 'gate-overridden'] as const;

export interface Notification {
  /** The same on every attempt to deliver it. */
  key: string;
  event:
    'started' | 'rolling-back' | 'blocked' | 'awaiting-approval' | 'finished' | 'failed' | (typeof GATE_EVENTS)[number];
  text: string;
  node?: string;
}

/** A message that belongs to no cycle. */
export type Notice = StallNotice | RolloutNotice;

/** Where a Slack message is. */
export interface Posted {
  channel: string;
  ts: string;
}

/** What a schedule's check has found in its way, or why it has failed. */
export interface StallReport {
  schedule: string;
  at: string;
  verdicts: Verdict[];
  /** The run id of the check. */
  runId: string;
  /** The result of the last check that succeeded, as Temporal has handed it on. */
  last?: Pick<CheckReport, 'at' | 'stalls'>;
  failure?: string;
}

/** The worker provides these, since only it knows the secrets. No argument or result holds one. */
export interface NotifierActivities {
  /** Waits until the digest differs from `last`. */
  awaitNews(subject: Subject, last?: Digest): Promise<Digest>;
  showInSlack(digest: Digest, posted?: Posted): Promise<Posted>;
  replyInSlack(notification: Notification, posted: Posted): Promise<void>;
  callWebhook(notification: Notification, digest: Digest): Promise<void>;
  tellOfStalls(report: StallReport): Promise<Stall[]>;
  /** Returns whether this worker has a channel. */
  tellOfRollout(notices: RolloutNotice[]): Promise<boolean>;
  deliverStall(channel: Channel, notice: Notice): Promise<void>;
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
    rollback: status.rollback,
    message: over || paused || phase === 'Healing' ? truncate(status.message, 1000) : undefined,
    notes: over ? status.notes.slice(0, MOST_NOTES).map((note) => truncate(note, 250)) : [],
    awaitingApproval: status.awaitingApproval === true && !over,
    blocked: (paused || over ? [] : overdue.slice(0, MOST_BLOCKED)).map(({ name, waitingFor }) => ({
      node: name,
      waitingFor: truncate(waitingFor[0] ?? 'its pods', 300),
    })),
    ...(status.gates && gateNewsOf(status, over ? -Infinity : now - patienceMs)),
  };
}

function gateNewsOf({ gates = [], step, gateFailure }: CycleStatus, overdueBefore: number): Partial<Digest> {
  const unreadable = gates.flatMap(({ name: gate, latest, since = '', override }) =>
    !override && latest?.verdict === 'cannot-tell' && Date.parse(since) <= overdueBefore
      ? { gate, since, detail: latest.detail }
      : [],
  );
  const overrides = gates.flatMap(({ name: gate, override }) => (override ? { gate, ...override } : []));
  return { step, gateFailure, unreadable, overrides };
}

/** All that there is to tell of a cycle in this state, in order. The notifier leaves out what it has told. */
export function notificationsOf(digest: Digest): Notification[] {
  const { id, phase, groups, progress, startedAt, endedAt = startedAt, message = '' } = digest;
  const all: Notification[] = [];
  const add = (event: Notification['event'], text: string, node?: string, which?: string) =>
    all.push({ key: [id, startedAt, event, node, which].filter(Boolean).join(' '), event, text, node });

  const scope = progress.total > 0 ? `: ${count(progress.total, 'node')} of ${some(groups)}` : '';
  if (digest.rollback) add('rolling-back', announceRollback(digest.rollback));
  // A cycle that is still checking its groups does not know its nodes yet.
  if (phase !== 'Pending') add('started', `${id} has started${scope}`);
  for (const { node, waitingFor } of digest.blocked) add('blocked', `${node} is blocked by ${waitingFor}`, node);
  const { step, gateFailure: failure, unreadable = [], overrides = [] } = digest;
  for (const { gate, since, detail } of unreadable) {
    add('gate-cannot-tell', `Gate ${gate} holds ${id}, and cannot tell: ${detail}`, undefined, `${gate} ${since}`);
  }
  // A gate that ends the cycle is named in the notification of that.
  if (failure?.action === 'Pause' && digest.paused) {
    add('gate-failed', `Gate ${failure.gate} has paused ${id}: ${failure.detail}`, undefined, failure.at);
  }
  for (const { gate, ...who } of overrides) {
    add('gate-overridden', attributed(`Gate ${gate} of ${id} was overridden`, who), undefined, gate);
  }
  if (digest.awaitingApproval) {
    const text = `${nameOfStep(step)} is done. To go on: noderoll resume ${id}`;
    add('awaiting-approval', text, undefined, step && String(step.number));
  }
  if (hasEnded(phase)) {
    const outcome = `${id} is ${phase} after ${formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}`;
    add(phase === 'Failed' ? 'failed' : 'finished', [`${outcome}. ${message}`, ...digest.notes].join('\n'));
  }
  return all;
}
