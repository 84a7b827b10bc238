import type { Group } from '../../model/clients/aws';
import {
  formatLedgerTag,
  type GroupChanges,
  type Intent,
  ledgerTagOf,
  type Resize,
} from '../../model/cycle/ledger-tag';
import { CYCLE_TAG, isAllowed, isOurs, LEDGER_TAG } from '../../model/cycle/ownership';
import { imbalanceOf, sizesByZone } from '../../model/cycle/zones';
import type { LoweredMin } from '../../model/migrate/migration';
import { reasonOf } from '../../model/runtime/text';
import { isRejection } from '../clients/aws/clients';
import { groupTags, READ_TAG, readAfter } from '../clients/aws/current-reads';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';

// What a cycle puts on a group while it holds it, and takes off again.

export async function recordChanges(task: Task, group: string, changes: GroupChanges, intent?: Intent): Promise<void> {
  const tags = { [CYCLE_TAG]: task.workflowId.slice(0, 256), [LEDGER_TAG]: formatLedgerTag(changes, intent) };
  task.signal.throwIfAborted();
  await refusing(task.aws.autoScaling.createOrUpdateTags({ Tags: groupTags(group, tags) }), `tag ${group}`);
}

/** Records that a resize is about to be sent, and returns a read of the group that shows this. */
export function recordIntent(task: Task, name: string, changes: GroupChanges, resize: Resize): Promise<Group> {
  const written = new Set<number | undefined>();
  const write = () => {
    const sentAt = Date.now();
    written.add(sentAt);
    return recordChanges(task, name, changes, { resize, sentAt });
  };
  return readAfter(
    write,
    () => task.fleet.findGroup(name),
    (group) => written.has(ledgerTagOf(group).sentAt),
  );
}

/** Tags the group as held, and stops it from rebalancing, which would terminate nodes of its own choosing. */
export async function claimGroup(task: Task, group: string, changes: GroupChanges): Promise<void> {
  await recordChanges(task, group, changes);
  if (!changes.suspended) return;
  await task.aws.autoScaling.suspendProcesses({ AutoScalingGroupName: group, ScalingProcesses: ['AZRebalance'] });
}

/** Undoes all but the surplus. Returns what a person should know about the state in which it leaves the group. */
export async function releaseGroup(
  task: Task,
  name: string,
  changes: GroupChanges,
  firstImbalance: number,
): Promise<string[]> {
  const { autoScaling } = task.aws;
  const notes: string[] = [];
  const group = await task.fleet.findCurrentGroup(name, task);
  if (!group || group.isBeingDeleted) return notes;

  // A maximum that somebody else has set since is theirs. One below desired would make AWS terminate nodes undrained.
  const [original = 0, ...ours]: number[] = changes.max ?? [];
  if (ours.includes(group.max)) {
    const max = Math.max(original, group.desired, group.min);
    task.signal.throwIfAborted();
    if (max < group.max) await autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, MaxSize: max });
    if (max > original)
      notes.push(`The maximum of ${name} is left at ${max}, not ${original}: desired capacity is ${group.desired}`);
  }
  if (changes.min) notes.push(...(await restoreMinimum(task, group, changes.min)));
  const ScalingProcesses = [
    changes.suspended ? 'AZRebalance' : [],
    changes.terminateSuspended ? 'Terminate' : [],
  ].flat();
  if (ScalingProcesses.length > 0) await autoScaling.resumeProcesses({ AutoScalingGroupName: name, ScalingProcesses });
  const tags = { [CYCLE_TAG]: undefined, [LEDGER_TAG]: undefined, [READ_TAG]: undefined };
  await autoScaling.deleteTags({ Tags: groupTags(name, tags) });
  const imbalance = imbalanceOf(sizesByZone(group));
  if (imbalance > Math.max(1, firstImbalance)) {
    notes.push(`The zones of ${name} differ by ${imbalance} instances, which Auto Scaling may now even out`);
  }
  return notes;
}

/**
 * For a cycle that ends in its survey, whose worker may have died during a current read. An abort does not wait for AWS
 * over a tag that does no harm, so this returns what to tell a person instead.
 */
export async function removeReadTags({ aws, fleet, settings }: Task, names: string[]): Promise<string[]> {
  const remove = async (name: string) => {
    try {
      const group = await fleet.findOutline(name);
      if (group && (isOurs(group, settings) || (isAllowed(name, settings) && READ_TAG in group.tags)))
        await aws.autoScaling.deleteTags({ Tags: groupTags(name, { [READ_TAG]: undefined }) });
      return [];
    } catch (error) {
      return `${name} may keep the tag ${READ_TAG}, which does no harm: ${reasonOf(error)}`;
    }
  };
  return (await Promise.all(names.map(remove))).flat();
}

/** Raises the minimum again, but never above desired capacity: the group would launch. Returns what to tell a person. */
async function restoreMinimum(task: Task, group: Group, [original, ...ours]: LoweredMin): Promise<string[]> {
  const { name, desired } = group;
  const min = Math.min(original, desired);
  // One that somebody else has set since is theirs.
  if (!ours.includes(group.min) && group.min !== min) return [];
  task.signal.throwIfAborted();
  if (min > group.min) await task.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, MinSize: min });
  return min < original ? [`The minimum of ${name} is left at ${min}, not ${original}, since nodes have moved`] : [];
}

export async function refusing<T>(call: Promise<T>, purpose: string): Promise<T> {
  try {
    return await call;
  } catch (error) {
    if (isRejection(error)) throw new Denial(`AWS refused to ${purpose}: ${error.message}`, { cause: error });
    throw error;
  }
}
