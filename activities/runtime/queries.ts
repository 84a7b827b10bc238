import type { Client, QueryDefinition } from '@temporalio/client';
import { MINUTE } from '../../model/runtime/duration';

const KEPT_MS = 10 * MINUTE;

const answers = new Map<string, { historyLength: number; answer: unknown; expiry: NodeJS.Timeout }>();

/**
 * For callers that poll. Temporal Cloud bills a query but not a description, and a workflow's state changes only with
 * its history. Countdowns in the answer may be ten minutes old.
 */
export async function queryIfChanged<T>(temporal: Client, id: string, query: QueryDefinition<T>): Promise<T> {
  const { runId, historyLength } = await temporal.workflow.getHandle(id).describe();
  const key = `${runId}/${query.name}`;
  const last = answers.get(key);
  if (last?.historyLength === historyLength) return last.answer as T;
  const answer = await temporal.workflow.getHandle(id, runId).query(query);
  clearTimeout(answers.get(key)?.expiry);
  answers.set(key, { historyLength, answer, expiry: setTimeout(() => answers.delete(key), KEPT_MS).unref() });
  return answer;
}
