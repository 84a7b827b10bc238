import type { Plan } from '../../model/plan/plan';
import { findClosed } from '../coordinator/requests';
import type { Task } from '../runtime/task';
import { findCycle, readRecord } from './record';
import { takeOverCycle } from './take-over';

// A cycle that has not claimed its groups has launched nothing, so there is nothing to pin. It still has to be stopped.

/** Aborts such a cycle. Returns false if it has claimed a group, before the call or during it, or had ended by itself. */
export async function stopUnbegunCycle(task: Task, given: unknown): Promise<boolean> {
  const { record, cycle, by, reason } = await findCycle(task, given);
  if (record.groups.length > 0) return false;
  await takeOverCycle(task, { of: cycle, startedAt: record.startedAt, pins: [], by, reason });
  const last = await readRecord(task, cycle);
  return last?.groups.length === 0 && last.rollbackId !== undefined;
}

/** The plan of a rollback of such a cycle. Undefined for any other. */
export async function planStop(task: Task, given: unknown): Promise<Plan | undefined> {
  const { record, name, cycle } = await findCycle(task, given);
  if (record.groups.length > 0 || (await findClosed(task, [cycle])).length > 0) return undefined;
  const message = `${cycle} has changed no group yet, so it would only be aborted`;
  return {
    ...{ cluster: task.settings.cluster, name, strategy: record.request?.strategy ?? 'Surge', concurrency: 1 },
    ...{ nodes: [], waves: 0, peakExtraInstances: 0, groups: [], estimate: { ms: 0, assumptions: [] } },
    findings: [{ severity: 'warning', kind: 'stops-cycle', message }],
    rollback: { of: cycle, startedAt: record.startedAt, pins: [] },
  };
}
