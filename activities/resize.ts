import { changedDesired, type Group, isLive } from '../model/aws';
import { CYCLE_TAG, LEDGER_TAG, type RaisedMax } from '../model/ownership';
import { isRejection, wasThrottled } from './aws/clients';
import { Denial, Refusal } from './refusal';
import { imbalanceOf } from './survey';
import type { Task } from './task';
import { sleep } from './time';

/** What a cycle has changed on a group, as its tag records it. */
export interface GroupChanges {
  surplus: number;
  /** Desired capacity with that surplus in it, and when. By these `repair` tells what has been given back since. */
  desired: number;
  at: number;
  max?: RaisedMax;
  /** We suspended `AZRebalance`. */
  suspended?: boolean;
}

/** `serial` tells this change from an earlier one between the same numbers. */
export interface Resize {
  serial: number;
  from: number;
  to: number;
}

const tagsOf = (group: string, tags: Record<string, string | undefined>) =>
  Object.entries(tags).map(([Key, Value]) => ({
    ResourceId: group,
    ResourceType: 'auto-scaling-group',
    Key,
    Value,
    PropagateAtLaunch: false,
  }));

export async function recordChanges(task: Task, group: string, changes: GroupChanges, resize?: Resize): Promise<void> {
  const tags = { [CYCLE_TAG]: task.workflowId.slice(0, 256), [LEDGER_TAG]: JSON.stringify({ ...changes, resize }) };
  task.signal.throwIfAborted();
  await refusing(task.aws.autoScaling.createOrUpdateTags({ Tags: tagsOf(group, tags) }), `tag ${group}`);
}

/** Tags the group as held, and stops it from rebalancing, which would terminate nodes of its own choosing. */
export async function claimGroup(task: Task, group: string, changes: GroupChanges): Promise<void> {
  await recordChanges(task, group, changes);
  if (!changes.suspended) return;
  await task.aws.autoScaling.suspendProcesses({ AutoScalingGroupName: group, ScalingProcesses: ['AZRebalance'] });
}

/**
 * Sets desired capacity. The call is absolute and has no token, so it is made only if the group still stands at
 * `from`, and after an unknown outcome only once it is clear that it did not go through.
 */
export async function setDesired(
  task: Task,
  name: string,
  resize: Resize,
  changes: GroupChanges,
): Promise<'applied' | 'moved' | 'unclear'> {
  const { fleet, aws, settings, signal } = task;
  const { from, to } = resize;
  if (task.attempt > 1) await sleep(settings.settleMs, signal);
  let group = await fleet.group(name);

  if (task.attempt > 1 && group.tags[LEDGER_TAG]?.includes(JSON.stringify(resize))) {
    // Scaling activities are stamped in whole seconds.
    const since = task.scheduledAt - 1000;
    const recent = (await fleet.activities(name, since)).filter(({ startedAt }) => startedAt >= since);
    if (group.desired === to) return 'applied';
    if (group.desired !== from) return recent.some((each) => changedDesired(each, from, to)) ? 'applied' : 'unclear';
  }
  if (group.desired !== from) return 'moved';

  await recordChanges(task, name, changes, resize);
  await raiseMax(task, group, to, changes);
  // Read again just before the write: an autoscaler's change between the two is lost.
  group = await fleet.group(name);
  if (group.desired !== from || (to < from && to < group.members.filter(isLive).length)) return 'moved';
  signal.throwIfAborted();
  try {
    await refusing(
      aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity: to }),
      `resize ${name}`,
    );
  } catch (error) {
    // It was certainly not made, so the next attempt must not mistake the same change by the autoscaler for ours.
    if (wasThrottled(error) || error instanceof Refusal) await recordChanges(task, name, changes);
    throw error;
  }
  return 'applied';
}

/** Makes room for `desired`, with no value but the one that has been recorded. */
export async function raiseMax(task: Task, group: Group, desired: number, changes: GroupChanges): Promise<void> {
  const max = changes.max?.[1];
  if (max === undefined || group.max >= Math.min(max, desired)) return;
  task.signal.throwIfAborted();
  const update = task.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: group.name, MaxSize: max });
  await refusing(update, `raise the maximum of ${group.name}`);
}

/** Undoes all but the surplus. Returns what a person should know about the state in which it leaves the group. */
export async function releaseGroup(
  task: Task,
  name: string,
  changes: GroupChanges,
  imbalance: number,
): Promise<string[]> {
  const { autoScaling } = task.aws;
  const notes: string[] = [];
  let group = await task.fleet.findGroup(name);
  const [original = 0, ...ours]: number[] = changes.max ?? [];
  if (group && ours.length > 0 && (group.max !== ours[0] || group.desired > original)) {
    // Either may be a read that has not caught up with our last change.
    await sleep(task.settings.settleMs, task.signal);
    group = await task.fleet.findGroup(name);
  }
  if (!group) return notes;

  // A maximum that somebody else has set since is theirs. One below desired would make AWS terminate nodes undrained.
  if (ours.includes(group.max)) {
    const max = Math.max(original, group.desired, group.min);
    task.signal.throwIfAborted();
    if (max < group.max) await autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, MaxSize: max });
    if (max > original)
      notes.push(`The maximum of ${name} is left at ${max}, not ${original}: desired capacity is ${group.desired}`);
  }
  if (changes.suspended)
    await autoScaling.resumeProcesses({ AutoScalingGroupName: name, ScalingProcesses: ['AZRebalance'] });
  await autoScaling.deleteTags({ Tags: tagsOf(name, { [CYCLE_TAG]: undefined, [LEDGER_TAG]: undefined }) });
  if (imbalanceOf(group) > Math.max(1, imbalance)) {
    notes.push(`The zones of ${name} differ by ${imbalanceOf(group)} instances, which Auto Scaling may now even out`);
  }
  return notes;
}

export async function refusing<T>(call: Promise<T>, purpose: string): Promise<T> {
  try {
    return await call;
  } catch (error) {
    if (isRejection(error)) throw new Denial(`AWS refused to ${purpose}: ${error.message}`, { cause: error });
    throw error;
  }
}
