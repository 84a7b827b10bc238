import { WithStartWorkflowOperation } from '@temporalio/client';
import {
  brakeSeen,
  brokenNodeLogId,
  type Replaced,
  replacedLately,
  takeTurn,
  type TurnRequest,
} from '../../model/broken/log';
import { taskQueueOf } from '../../model/runtime/ids';
import { findClosed } from '../coordinator/requests';
import type { Task } from '../runtime/task';
import { unlessAborted } from '../runtime/time';

const logOf = ({ settings: { cluster } }: Task) => ({
  workflowId: brokenNodeLogId(cluster),
  taskQueue: taskQueueOf(cluster),
  staticSummary: 'Paces the replacement of broken nodes',
});

export async function readReplaced(task: Task): Promise<Replaced[]> {
  const { workflowId } = logOf(task);
  if ((await findClosed(task, [workflowId])).length > 0) return [];
  return task.temporal.workflow.getHandle(workflowId).query(replacedLately);
}

export async function recordBrake(task: Task, groups: string[]): Promise<void> {
  await task.temporal.workflow.signalWithStart('brokenNodeLog', {
    ...logOf(task),
    signal: brakeSeen,
    signalArgs: [{ groups }],
  });
}

/** Returns the time before which the node has to wait, if it has to. */
export function askForTurn(task: Task, request: TurnRequest): Promise<number | null> {
  const options = { ...logOf(task), workflowIdConflictPolicy: 'USE_EXISTING' as const };
  const startWorkflowOperation = new WithStartWorkflowOperation('brokenNodeLog', options);
  const asking = task.temporal.workflow.executeUpdateWithStart(takeTurn, { args: [request], startWorkflowOperation });
  return unlessAborted(asking, task.signal);
}
