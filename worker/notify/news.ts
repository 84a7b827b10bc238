import { ApplicationFailure, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { queryIfChanged } from '../../activities/runtime/queries';
import type { Task } from '../../activities/runtime/task';
import { sleep } from '../../activities/runtime/time';
import { type Digest, digestOf, type Subject } from '../../model/notify/notifications';
import { type CycleStatus, isoTime } from '../../model/status/status';
import * as messages from '../../workflows/messages';

/** Waits until there is something new to tell. The end is heard of at once; the rest is asked for now and then. */
export async function awaitNews(task: Task, subject: Subject, last: Digest | undefined, blockedAfterMs: number) {
  const done = new AbortController();
  const signal = AbortSignal.any([task.signal, done.signal]);
  const digest = (status: CycleStatus) => digestOf(status, { now: Date.now(), patienceMs: blockedAfterMs });

  const changed = async (): Promise<Digest> => {
    for (;;) {
      const status = await queryIfChanged(task.temporal, subject.id, messages.status).catch(() => undefined);
      const latest = status?.kind === 'cycle' && status.startedAt === subject.startedAt ? digest(status) : last;
      if (latest && JSON.stringify(latest) !== JSON.stringify(last)) return latest;
      await sleep(5 * task.settings.pollIntervalMs, signal);
    }
  };
  const ended = async (): Promise<Digest> => {
    const result = () => task.temporal.workflow.result<() => Promise<CycleStatus>>(subject.id, subject.runId);
    try {
      return digest(await task.temporal.withAbortSignal(signal, result));
    } catch (error) {
      // A first run is forgotten in time, while a long cycle goes on in later ones.
      const known = error instanceof WorkflowNotFoundError ? await laterRunOf(task, subject) : undefined;
      if (known) return awaitNews({ ...task, signal }, known, last, blockedAfterMs);
      if (!(error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError)) throw error;
      const recorded = error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
      return recorded ? digest(recorded as CycleStatus) : digestOfTerminated(task, subject, last);
    }
  };
  return Promise.race([changed(), ended()]).finally(() => done.abort());
}

async function laterRunOf({ temporal }: Task, subject: Subject): Promise<Subject | undefined> {
  try {
    const { runId, raw } = await temporal.workflow.getHandle(subject.id).describe();
    return raw.workflowExecutionInfo?.firstRunId === subject.runId ? { ...subject, runId } : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

function digestOfTerminated({ settings }: Task, { id, startedAt }: Subject, last: Digest | undefined): Digest {
  return {
    id,
    startedAt,
    cluster: settings.cluster,
    groups: [],
    progress: { done: 0, total: 0 },
    ...last,
    phase: 'Failed',
    paused: false,
    awaitingApproval: false,
    blocked: [],
    unreadable: [],
    endedAt: isoTime(Date.now()),
    message: 'It was stopped from outside, with no chance to heal',
    notes: ['To see and undo what it left: noderoll repair'],
  };
}
