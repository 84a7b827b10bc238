import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Node } from '../../model/clients/kubernetes';
import { replacementId } from '../../model/intake/interruptions';
import { cordonedForMaintenance, maintenanceId, maintenanceOver } from '../../model/intake/maintenance';
import { describeCause } from '../../model/retirement/causes';
import { retirementMarkOf } from '../../model/retirement/marks';
import type { InstanceRef } from '../../model/retirement/reports';
import { retirementId } from '../../model/runtime/ids';
import { waiting } from '../../model/status/progress';
import type { RetirementStatus } from '../../model/status/status';
import { findClosed } from '../coordinator/requests';
import type { Task } from '../runtime/task';
import { sleep, untilNextTick } from '../runtime/time';

type Caller = Pick<Task, 'temporal' | 'settings'>;

const MAINTENANCE = describeCause({ kind: 'interruption', id: 'maintenance', goal: 'drain' });

/** Call it before maintenance joins a retirement. That leaves a plain cordon, which does not say whose it is. */
export async function claimCordon({ temporal, settings }: Caller, instanceId: string, node: Node): Promise<void> {
  if (node.unschedulable && !retirementMarkOf(node.annotations)?.cordoned) return;
  await unlessEnded(
    temporal.workflow.getHandle(maintenanceId(settings.cluster, instanceId)).signal(cordonedForMaintenance),
  );
}

/** A replacement whose cycle has begun goes on, for the cycle outlives the workflow that started it. */
export async function stopMaintenanceWork(task: Task, { instanceId }: InstanceRef): Promise<void> {
  const { temporal, settings } = task;
  const replacement = replacementId(settings.cluster, instanceId);
  await unlessEnded(temporal.workflow.getHandle(replacement).cancel());
  // Until it has ended, it may still join the retirement.
  while ((await findClosed(task, [replacement])).length === 0) await task.nextPoll();
  await unlessEnded(temporal.workflow.getHandle(retirementId(settings.cluster, instanceId)).signal(maintenanceOver));
}

/** Waits until no retirement has the node, for one that found it cordoned leaves it so. Returns whether it uncordoned. */
export async function liftMaintenanceCordon(task: Task, instance: InstanceRef): Promise<boolean> {
  const { cluster, settings } = task;
  const retirement = retirementId(settings.cluster, instance.instanceId);
  while ((await findClosed(task, [retirement])).length === 0) {
    task.report(waiting({ kind: 'retirement', node: instance.nodeName ?? instance.instanceId, until: 'restored' }));
    await sleep(untilNextTick(5 * settings.pollIntervalMs), task.signal);
  }
  const node = await cluster.nodeOf(instance);
  if (!node?.unschedulable || (await wasDrainedForAnother(task, retirement))) return false;
  await task.keepActive();
  const uncordon = (current: Node) => (retirementMarkOf(current.annotations) ? undefined : { unschedulable: false });
  await cluster.editNode(node, uncordon, task.signal);
  return true;
}

async function wasDrainedForAnother({ temporal }: Task, retirement: string): Promise<boolean> {
  const result = temporal.workflow.getHandle<() => Promise<RetirementStatus>>(retirement).result();
  const status = await unlessEnded(result).catch((error: unknown) => {
    if (!(error instanceof WorkflowFailedError)) throw error;
  });
  return status?.nodes[0]?.phase === 'Drained' && status.causes.some((cause) => cause !== MAINTENANCE);
}

/** Temporal answers "not found" for a workflow that has ended, too. */
export async function unlessEnded<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
