import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, TimeoutFailure, WorkflowFailedError } from '@temporalio/client';
import { formatDuration, MINUTE } from '../model/duration';
import { taskQueueOf } from '../model/ids';
import { reasonOf } from '../model/text';
import { NoderollError, NoWorkerError, RefusedError } from './errors';
import type { Link } from './link';
import { requireCluster } from './settings';

const LIFETIME_MS = 2 * MINUTE;
const POLL_MS = 100;
/** Started, and its first task scheduled. Any later event is a worker's doing. */
const UNTOUCHED_HISTORY = 2;

/** A short workflow that is run for its answer. */
export interface Errand {
  /** The workflow's type. */
  type: string;
  prefix: 'plan' | 'look' | 'request';
  subject: string;
  summary: string;
  input: unknown;
}

/**
 * Temporal lists a dead worker for minutes, so only a task that is taken proves a live one. An errand that nobody takes
 * is terminated; its lifetime covers a client that dies before it can do so.
 */
export async function runErrand<Answer>(link: Link, errand: Errand): Promise<Answer> {
  const cluster = requireCluster(link.settings);
  const taskQueue = taskQueueOf(cluster);
  const id = `${errand.prefix}/${cluster}/${errand.subject}-${randomUUID().slice(0, 8)}`;
  if (!(await soon(link, () => isPolled(link, taskQueue)))) throw new NoWorkerError(taskQueue);

  const handle = await link.call((client) =>
    client.workflow.start<(input: unknown) => Promise<Answer>>(errand.type, {
      workflowId: id,
      taskQueue,
      args: [errand.input],
      workflowExecutionTimeout: LIFETIME_MS,
      staticSummary: errand.summary,
    }),
  );
  const describe = () => link.call(() => handle.describe());
  if (!(await soon(link, async () => (await describe()).historyLength > UNTOUCHED_HISTORY))) {
    await link.call(() => handle.terminate('No worker took it'));
    throw new NoWorkerError(taskQueue);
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

async function isPolled(link: Link, name: string): Promise<boolean> {
  const { namespace } = link.settings;
  const { pollers } = await link.call((client) =>
    client.workflowService.describeTaskQueue({ namespace, taskQueue: { name } }),
  );
  return pollers.length > 0;
}

async function soon(link: Link, holds: () => Promise<boolean>): Promise<boolean> {
  const until = Date.now() + link.settings.timeoutMs;
  while (!(await holds())) {
    if (Date.now() >= until) return false;
    await sleep(POLL_MS);
  }
  return true;
}
