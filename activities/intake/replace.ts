import { WorkflowNotFoundError } from '@temporalio/client';
import { isLive } from '../../model/clients/aws';
import type { InterruptionCause } from '../../model/retirement/causes';
import { coordinatorId } from '../../model/runtime/ids';
import { groupKey, locks } from '../../model/messages';
import type { InstanceRef } from '../../model/retirement/reports';
import { waiting } from '../../model/status/progress';
import { findClosed, joinRetirement, takeLocks } from '../coordinator/requests';
import { queryIfChanged } from '../runtime/queries';
import { claimCordon } from './maintenance';
import type { Task } from '../runtime/task';
import { sleep, unlessAborted, untilNextTick } from '../runtime/time';

/**
 * Waits until no cycle holds the group. Replacements in one group also take turns, by a lock of their own: otherwise
 * all would start their cycles at the same moment, and all but one would fail.
 */
export async function awaitTurn(task: Task, instance: Required<InstanceRef>): Promise<'free' | 'gone'> {
  const turn = `replace/${instance.group}`;
  for (;;) {
    if (!(await isInService(task, instance))) return 'gone';
    const holders = await holdersOf(task, [groupKey(instance.group), turn]);
    const takeTurn = () => task.ifStillWanted(() => takeLocks(task, [turn]));
    if (holders.length === 0 && !(await takeTurn()).conflict) return 'free';
    task.report(waiting(...holders.map((holder) => ({ kind: 'lock' as const, holder, key: instance.group }))));
    await sleep(untilNextTick(5 * task.settings.pollIntervalMs), task.signal);
  }
}

/** Returns whether there was a node left to drain. */
export async function drainIfPresent(task: Task, instance: InstanceRef, cause: InterruptionCause): Promise<boolean> {
  const node = await task.cluster.nodeOf(instance);
  if (!node) return false;
  if (cause.id === 'maintenance') await claimCordon(task, instance.instanceId, node);
  await joinRetirement(task, instance, cause);
  return true;
}

async function isInService({ fleet }: Task, { instanceId }: InstanceRef): Promise<boolean> {
  const member = await fleet.member(instanceId);
  return member !== undefined && isLive(member);
}

async function holdersOf(task: Task, keys: string[]): Promise<string[]> {
  const coordinator = coordinatorId(task.settings.cluster);
  const held = await unlessAborted(queryIfChanged(task.temporal, coordinator, locks), task.signal).catch(
    (error: unknown) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    },
  );
  const holders = keys.flatMap((key) => held?.[key] ?? []).filter((holder) => holder !== task.workflowId);
  const closed = await findClosed(task, holders);
  return holders.filter((holder) => !closed.includes(holder));
}
