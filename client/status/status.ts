import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  QueryNotRegisteredError,
  TerminatedFailure,
  WorkflowFailedError,
} from '@temporalio/client';
import { hasEnded, type Status } from '../../model/status/status';
import { reasonOf } from '../../model/runtime/text';
import * as messages from '../../workflows/messages';
import { UnreachableError } from '../errors';
import { getRun, type Run } from './find';
import { GRPC, grpcStatusOf, type Link } from '../runtime/connection';
import { whileWorkersPoll } from '../runtime/workers';
import { summarise } from './list';

/** A status, with what only the client can know about how the workflow closed. */
export type Observed = Status & {
  /** Set when it failed because of its input. */
  invalid?: true;
  /** Set when it was stopped from outside and so could not heal. */
  terminated?: true;
};

export const isOpen = (run: Run) => run.closeTime === undefined;

/** The run as it is now. It keeps to one piece of work even if the id has since been used again. */
export async function refresh(link: Link, run: Run): Promise<Run> {
  const same = await getRun(link, run.workflowId, run.runId);
  return same.status.name === 'CONTINUED_AS_NEW' ? getRun(link, run.workflowId) : same;
}

export async function statusOf(link: Link, run: Run): Promise<Observed> {
  if (!isOpen(run)) return closingStatus(link, run);
  try {
    return await askWorker(link, run);
  } catch (cause) {
    if (cause instanceof QueryNotRegisteredError && cause.message.includes('did not register a handler')) {
      return { ...blankStatus(run), message: 'Starting' };
    }
    throw whyUnanswered(run, cause);
  }
}

export function whyUnanswered({ workflowId }: Run, cause: unknown): unknown {
  const status = grpcStatusOf(cause);
  if (cause instanceof UnreachableError || status?.code !== GRPC.failedPrecondition) return cause;
  const why = 'its last workflow task timed out or failed, as on a worker that is overloaded or too old';
  return new UnreachableError(`${workflowId} cannot answer: ${why}. Temporal says: ${status.details}`, { cause });
}

/**
 * A query goes first to the worker that last ran the workflow, and waits there for a while even if that worker is dead.
 * So no answer means "no worker" only after the query has been offered to all of them.
 */
export async function askWorker<Answer = Status>(link: Link, run: Run): Promise<Answer> {
  const { namespace, timeoutMs } = link.settings;
  const ask = (withinMs: number) =>
    query<Answer>(link, run, withinMs).catch(async (error: unknown) => {
      if (!isUnanswered(error)) throw error;
      await link.check();
      return undefined;
    });
  const answer = await ask(timeoutMs / 2);
  if (answer) return answer;
  const execution = { workflowId: run.workflowId, runId: run.runId };
  // Read-only credentials may not do this; the second query then merely has less of a chance.
  await link.call((client) => client.workflowService.resetStickyTaskQueue({ namespace, execution })).catch(() => null);
  return whileWorkersPoll(link, run.taskQueue, () => ask(timeoutMs));
}

/** A busy workflow holds one query at a time, and Temporal turns the others away. That says nothing about its worker. */
async function query<Answer = Status>(link: Link, { workflowId, runId }: Run, timeoutMs: number): Promise<Answer> {
  const limit = Date.now() + 4 * timeoutMs;
  for (;;) {
    try {
      return await link.call(
        (client) => client.workflow.getHandle(workflowId, runId).query<Answer>(messages.status.name),
        timeoutMs,
      );
    } catch (error) {
      if (grpcStatusOf(error)?.code !== GRPC.resourceExhausted || Date.now() > limit) throw error;
      await sleep(100);
    }
  }
}

function isUnanswered(error: unknown): boolean {
  const status = grpcStatusOf(error);
  const unpolled = status?.code === GRPC.failedPrecondition && /poller|worker/i.test(status.details);
  return unpolled || error instanceof UnreachableError;
}

async function closingStatus(link: Link, run: Run): Promise<Observed> {
  try {
    return await link.call((client) =>
      client.workflow.getHandle<() => Promise<Status>>(run.workflowId, run.runId).result(),
    );
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { cause } = error;
    const recorded: unknown = cause instanceof ApplicationFailure ? cause.details?.[0] : undefined;
    const status = isFinalStatus(recorded) ? recorded : await reconstruct(link, run, cause);
    const invalid = cause instanceof ApplicationFailure && cause.type === 'InvalidRequest';
    return invalid ? { ...status, invalid } : status;
  }
}

function isFinalStatus(value: unknown): value is Status {
  return typeof value === 'object' && value !== null && 'phase' in value && hasEnded(String(value.phase));
}

/** For a workflow that closed without recording a status. A worker, if there is one, can still tell how far it got. */
async function reconstruct(link: Link, run: Run, cause: Error | undefined): Promise<Observed> {
  const known = await query(link, run, link.settings.timeoutMs / 2).catch(() => undefined);
  if (known && hasEnded(known.phase)) return known;
  const last = known ?? blankStatus(run);
  const ended = { ...last, paused: false, endedAt: run.closeTime?.toISOString() };
  if (ended.kind === 'cycle') Object.assign(ended, { estimatedEnd: undefined, replacements: [] });
  if (run.status.name === 'FAILED') return { ...ended, phase: 'Failed', message: reasonOf(cause) };
  if (run.status.name === 'CANCELLED') return { ...ended, phase: 'Aborted', message: 'Cancelled in Temporal' };

  const how =
    cause instanceof TerminatedFailure ? `Terminated in Temporal (${cause.message})` : 'Timed out in Temporal';
  const notes = [
    ...last.notes,
    'Nothing was undone: cordons, taints, suspended processes and extra instances may remain. Run noderoll repair.',
    known ? 'The nodes are shown as they last stood.' : 'No worker could tell how far it got.',
  ];
  return { ...ended, phase: 'Failed', message: `${how}, with no chance to heal`, notes, terminated: true };
}

function blankStatus(run: Run): Status {
  const { id, kind, cluster, groups, startedAt } = summarise(run);
  const common = { id, cluster, startedAt, paused: false, message: '', nodes: [], notes: [], interventions: [] };
  return kind === 'cycle'
    ? { ...common, kind, phase: 'Pending', groups, progress: { done: 0, total: 0 }, replacements: [] }
    : { ...common, kind, phase: 'Pending', causes: [] };
}
