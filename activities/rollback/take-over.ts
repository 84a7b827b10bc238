import { WorkflowNotFoundError } from '@temporalio/client';
import { signal } from '../../model/messages';
import { SELECTED_BY } from '../../model/retirement/marks';
import type { Rollback } from '../../model/rollback/rollback';
import { unique } from '../../model/runtime/lists';
import { findClosed } from '../coordinator/requests';
import { markTargets } from '../cycle/marks';
import type { Task } from '../runtime/task';
import { pinGroups } from './pins';
import { rejectedIn } from './rejected';
import { readRecord } from './record';

const abort = signal<[object]>('abort');

/**
 * Aborts the cycle if it is running, and waits until it has healed. The cycle holds its groups until then, so they are
 * pinned at once. The rejected nodes are marked meanwhile, or the budgets that they exhaust could block the healing.
 */
export async function takeOverCycle(task: Task, rollback: Rollback): Promise<void> {
  const { of, startedAt, by, reason } = rollback;
  const hasClosed = async () => (await findClosed(task, [of])).length > 0;
  const record = (await hasClosed()) ? undefined : await readRecord(task, of);
  if (record?.startedAt !== startedAt) return;
  try {
    task.signal.throwIfAborted();
    if (!record.rollbackId) await task.temporal.workflow.getHandle(of).signal(abort, { by, reason, forRollback: true });
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return;
    throw error;
  }
  await pinGroups(task, rollback);
  while (!(await hasClosed())) {
    await markRejected(task, rollback);
    await task.nextPoll();
  }
}

async function markRejected(task: Task, { pins }: Rollback): Promise<void> {
  const groups = await Promise.all(unique(pins.map(({ group }) => group)).map((name) => task.fleet.group(name, task)));
  const rejected = (await Promise.all(groups.map((group) => rejectedIn(task, group, pins)))).flat();
  const nodes = await task.cluster.nodes.view();
  const lacksMark = (id: string) =>
    nodes.at(id).some(({ annotations }) => annotations[SELECTED_BY] !== task.workflowId);
  const unmarked = rejected.map(({ instanceId }) => instanceId).filter(lacksMark);
  if (unmarked.length > 0) await markTargets(task, unmarked);
}
