import { WithStartWorkflowOperation } from '@temporalio/client';
import type { UpdateDefinition } from '@temporalio/common';
import { coordinatorId, taskQueueOf } from '../../model/ids';
import type { Task } from '../task';
import { unlessAborted } from '../time';

export const coordinatorOptions = ({ settings: { cluster } }: Task) => ({
  workflowId: coordinatorId(cluster),
  taskQueue: taskQueueOf(cluster),
  staticSummary: 'Hands out group locks and drain slots',
});

/** Sends an update to the coordinator, starting one if none runs. */
export function askCoordinator<Answer, Question>(
  task: Task,
  update: UpdateDefinition<Answer, [Question]>,
  question: Question,
): Promise<Answer> {
  const options = { ...coordinatorOptions(task), workflowIdConflictPolicy: 'USE_EXISTING' as const };
  const start = {
    args: [question] as [Question],
    startWorkflowOperation: new WithStartWorkflowOperation('coordinator', options),
  };
  return unlessAborted(task.temporal.workflow.executeUpdateWithStart(update, start), task.signal);
}
