import { WorkflowNotFoundError } from '@temporalio/client';
import { isLive } from '../../model/aws';
import type { InterruptionCause } from '../../model/causes';
import { coordinatorId } from '../../model/ids';
import { groupKey, locks } from '../../model/messages';
import type { InstanceRef } from '../../model/reports';
import { findClosed, joinRetirement, takeLocks } from '../coordination';
import type { Task } from '../task';
import { sleep, unlessAborted, untilNextTick } from '../time';

/**
 * Waits until no cycle holds the group. Replacements in one group also take turns, by a lock of their own: otherwise
 * all would start their cycles at the same moment, and all but one would fail.
 */
export async function awaitTurn(task: Task, instance: Required<InstanceRef>): Promise<'free' | 'gone'> {
  const turn = `replace/${instance.group}`;
  for (;;) {
    if (!(await isInService(task, instance))) return 'gone';
    const holders = await holdersOf(task, [groupKey(instance.group), turn]);
    if (holders.length === 0 && !(await takeLocks(task, [turn])).conflict) return 'free';
    task.report({ waitingFor: holders.map((holder) => `${holder} holds ${instance.group}`), blocked: false });
    await sleep(untilNextTick(5 * task.settings.pollIntervalMs), task.signal);
  }
}

/** Returns whether there was a node left to drain. */
export async function drainIfPresent(task: Task, instance: InstanceRef, cause: InterruptionCause): Promise<boolean> {
  if (!(await task.cluster.nodeOf(instance))) return false;
  await joinRetirement(task, instance, cause);
  return true;
}

async function isInService({ fleet }: Task, { instanceId }: InstanceRef): Promise<boolean> {
  const member = await fleet.member(instanceId);
  return member !== undefined && isLive(member);
}

async function holdersOf(task: Task, keys: string[]): Promise<string[]> {
  const coordinator = task.temporal.workflow.getHandle(coordinatorId(task.settings.cluster));
  const held = await unlessAborted(coordinator.query(locks), task.signal).catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  const holders = keys.flatMap((key) => held?.[key] ?? []).filter((holder) => holder !== task.workflowId);
  const closed = await findClosed(task, holders);
  return holders.filter((holder) => !closed.includes(holder));
}
