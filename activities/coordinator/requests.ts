import { WithStartWorkflowOperation, WorkflowNotFoundError } from '@temporalio/client';
import type { UpdateDefinition } from '@temporalio/common';
import { type Cause, describeCause } from '../../model/retirement/causes';
import { coordinatorId, retirementId, taskQueueOf } from '../../model/runtime/ids';
import { join, letGo, lock, type LockAnswer, requestSlot } from '../../model/messages';
import type { InstanceRef } from '../../model/retirement/reports';
import { escapeMarkdown, truncate } from '../../model/runtime/text';
import type { Task } from '../runtime/task';
import { inParallel, unlessAborted } from '../runtime/time';

// A workflow can only signal one that exists. Starting one if need be takes a client, and so an activity.

type Caller = Pick<Task, 'temporal' | 'settings'>;

export const coordinatorOf = ({ settings: { cluster } }: Caller) => ({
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
  const options = { ...coordinatorOf(task), workflowIdConflictPolicy: 'USE_EXISTING' as const };
  const start = {
    args: [question] as [Question],
    startWorkflowOperation: new WithStartWorkflowOperation('coordinator', options),
  };
  return unlessAborted(task.temporal.workflow.executeUpdateWithStart(update, start), task.signal);
}

export function takeLocks(task: Task, keys: string[]): Promise<LockAnswer> {
  return askCoordinator(task, lock, { holder: task.workflowId, keys });
}

export async function giveLocksBack(task: Task): Promise<void> {
  await task.temporal.workflow.signalWithStart('coordinator', {
    ...coordinatorOf(task),
    signal: letGo,
    signalArgs: [{ holder: task.workflowId }],
  });
}

export async function queueForSlot(task: Task): Promise<void> {
  await task.temporal.workflow.signalWithStart('coordinator', {
    ...coordinatorOf(task),
    signal: requestSlot,
    signalArgs: [{ holder: task.workflowId, limit: task.settings.maxDrainConcurrency }],
  });
}

/** Adds a cause to the instance's retirement, starting one if none runs. Returns its id. */
export async function joinRetirement(
  { temporal, settings }: Caller,
  instance: InstanceRef,
  cause: Cause,
): Promise<string> {
  const workflowId = retirementId(settings.cluster, instance.instanceId);
  const summary = `Retire ${instance.nodeName ?? instance.instanceId} for ${describeCause(cause)}`;
  await temporal.workflow.signalWithStart('retireNode', {
    workflowId,
    taskQueue: taskQueueOf(settings.cluster),
    args: [instance],
    staticSummary: truncate(escapeMarkdown(summary), 190),
    signal: join,
    signalArgs: [cause],
  });
  return workflowId;
}

export async function joinRetirements(task: Task, instances: InstanceRef[], cause: Cause): Promise<void> {
  await inParallel(instances, 8, (instance) => {
    task.signal.throwIfAborted();
    return joinRetirement(task, instance, cause);
  });
}

/** Those of the workflows that are not running. */
export async function findClosed({ temporal }: Pick<Task, 'temporal'>, workflowIds: string[]): Promise<string[]> {
  const closed: string[] = [];
  await inParallel(workflowIds, 8, async (id) => {
    try {
      const { status } = await temporal.workflow.getHandle(id).describe();
      if (status.name !== 'RUNNING' && status.name !== 'CONTINUED_AS_NEW') closed.push(id);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
      closed.push(id);
    }
  });
  return closed;
}
