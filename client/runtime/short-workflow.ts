import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, TimeoutFailure, WorkflowFailedError } from '@temporalio/client';
import { formatDuration, MINUTE } from '../../model/runtime/duration';
import { taskQueueOf } from '../../model/runtime/ids';
import { reasonOf } from '../../model/runtime/text';
import { NoderollError, NoWorkerError, RefusedError } from '../errors';
import type { Link } from './connection';
import { latestPoll, whileWorkersPoll } from './workers';
import { requireCluster } from '../settings';

const LIFETIME_MS = 2 * MINUTE;
const POLL_MS = 100;
/** Started, and its first task scheduled. Any later event is a worker's doing. */
const UNTOUCHED_HISTORY = 2;

/** A short workflow that is run for its answer. */
export interface ShortWorkflow {
  /** The workflow's type. */
  type: string;
  prefix: 'plan' | 'look' | 'request';
  subject: string;
  summary: string;
  input: unknown;
  memo?: Record<string, unknown>;
  /** Default: the one in the settings. */
  cluster?: string;
}

/**
 * Temporal lists a dead worker for minutes, so only a task that is taken proves a live one. A workflow that nobody takes
 * is terminated; its lifetime covers a client that dies before it can do so.
 */
export async function runShortWorkflow<Answer>(link: Link, workflow: ShortWorkflow): Promise<Answer> {
  const { cluster = requireCluster(link.settings) } = workflow;
  const taskQueue = taskQueueOf(cluster);
  const id = `${workflow.prefix}/${cluster}/${workflow.subject}-${randomUUID().slice(0, 8)}`;
  if (!(await becomesTrue(link, async () => (await latestPoll(link, taskQueue)) !== undefined)))
    throw new NoWorkerError(taskQueue);

  const handle = await link.call((client) =>
    client.workflow.start<(input: unknown) => Promise<Answer>>(workflow.type, {
      workflowId: id,
      taskQueue,
      args: [workflow.input],
      memo: workflow.memo,
      workflowExecutionTimeout: LIFETIME_MS,
      staticSummary: workflow.summary,
    }),
  );
  const isTaken = async () => (await link.call(() => handle.describe())).historyLength > UNTOUCHED_HISTORY;
  try {
    await whileWorkersPoll(link, taskQueue, async () => (await becomesTrue(link, isTaken)) || undefined);
  } catch (error) {
    if (error instanceof NoWorkerError) await link.call(() => handle.terminate('No worker took it'));
    throw error;
  }
  try {
    return await link.call(() => handle.result(), LIFETIME_MS + link.settings.timeoutMs);
  } catch (error) {
    throw error instanceof WorkflowFailedError ? explain(id, error) : error;
  }
}

function explain(id: string, { cause }: WorkflowFailedError): NoderollError {
  if (cause instanceof TimeoutFailure) {
    const message = `${id} did not finish in ${formatDuration(LIFETIME_MS)}: can the worker reach Kubernetes and AWS?`;
    return new NoderollError(message, { cause });
  }
  return isRefusal(cause)
    ? new RefusedError(reasonOf(cause), { cause })
    : new NoderollError(reasonOf(cause), { cause });
}

function isRefusal(error: unknown): boolean {
  if (error instanceof ApplicationFailure) return error.type === 'Refusal' || error.type === 'InvalidRequest';
  return error instanceof Error && isRefusal(error.cause);
}

async function becomesTrue(link: Link, holds: () => Promise<boolean>): Promise<boolean> {
  const until = Date.now() + link.settings.timeoutMs;
  while (!(await holds())) {
    if (Date.now() >= until) return false;
    await sleep(POLL_MS);
  }
  return true;
}
