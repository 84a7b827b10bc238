import type { GroupChanges } from '../../model/cycle/ledger-tag';
import { recordChanges, refusing } from '../cycle/claim';
import type { Task } from '../runtime/task';

/** AWS refuses a decrement that would take a group below its minimum. The tag comes first, so that `repair` knows. */
export async function lowerMinimum(task: Task, name: string, min: number, changes: GroupChanges): Promise<void> {
  await recordChanges(task, name, changes);
  task.signal.throwIfAborted();
  const update = task.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, MinSize: min });
  await refusing(update, `lower the minimum of ${name}`);
}
