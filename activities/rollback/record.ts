import { WorkflowNotFoundError } from '@temporalio/client';
import { toRollbackInput } from '../../model/input/rollback';
import { type CycleRecord, cycleRecord } from '../../model/rollback/rollback';
import { cycleId, isRollbackId, rollbackId } from '../../model/runtime/ids';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';

/** Checks a rollback's input. Returns it with the record of its cycle, and with the rollback's own name. */
export async function findCycle(task: Task, given: unknown) {
  const input = toRollbackInput(given);
  const { cycle, startedAt } = input;
  const prefix = cycleId(task.settings.cluster, '');
  if (!cycle.startsWith(prefix)) throw new Refusal(`${cycle} is not a cycle of cluster ${task.settings.cluster}.`);
  if (isRollbackId(cycle)) {
    throw new Refusal(
      `${cycle} is itself a rollback. To undo it, run noderoll rollback --unpin GROUP, and cycle the group.`,
    );
  }
  const record = await readRecord(task, cycle);
  if (!record)
    throw new Refusal(
      `Temporal no longer has ${cycle}. Set the group to a good version, and run noderoll cycle GROUP --stale.`,
    );
  if (startedAt !== undefined && startedAt !== record.startedAt)
    throw new Refusal(`${cycle} has been started again since. Run the command once more.`);
  if (record.request?.migration) throw new Refusal(`${cycle} is a migration. To go back, migrate the other way.`);
  return { ...input, record, name: rollbackId(cycle).slice(prefix.length) };
}

/** Of the latest cycle with that id. */
export async function readRecord({ temporal, signal }: Task, id: string): Promise<CycleRecord | undefined> {
  try {
    return await temporal.withAbortSignal(signal, () => temporal.workflow.getHandle(id).query(cycleRecord));
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
