import { SECOND } from '../../model/runtime/duration';
import { NoWorkerError } from '../errors';
import type { Link } from './connection';

/** How many times a question is put to workers that are alive and do not answer. */
const MOST_ATTEMPTS = 4;

interface Poll {
  identity: string;
  /** By Temporal's clock. */
  at: number;
}

/** The last time that a worker asked for a task. Temporal remembers that for minutes after the worker has died. */
export async function latestPoll(link: Link, taskQueue: string): Promise<Poll | undefined> {
  const request = { namespace: link.settings.namespace, taskQueue: { name: taskQueue } };
  const { pollers } = await link.call((client) => client.workflowService.describeTaskQueue(request));
  const polls = pollers.map(({ identity, lastAccessTime }) => ({
    identity: identity ?? '',
    at: Number(lastAccessTime?.seconds) * SECOND + (lastAccessTime?.nanos ?? 0) / 1e6,
  }));
  return polls.sort((a, b) => b.at - a.at)[0];
}

/**
 * Repeats `attempt`, which gives `undefined` for no answer, while some worker shows that it is alive by asking for tasks.
 * @throws NoWorkerError
 */
export async function whileWorkersPoll<Answer>(
  link: Link,
  taskQueue: string,
  attempt: () => Promise<Answer | undefined>,
): Promise<Answer> {
  let before = await latestPoll(link, taskQueue);
  for (let attempts = 1; ; attempts++) {
    const answer = await attempt();
    if (answer !== undefined) return answer;
    const latest = await latestPoll(link, taskQueue);
    const slow = latest !== undefined && latest.at !== before?.at;
    if (!slow || attempts === MOST_ATTEMPTS) throw new NoWorkerError(taskQueue, { lastWorker: latest?.identity, slow });
    before = latest;
  }
}
