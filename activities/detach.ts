import { isLive } from '../model/aws';
import { chunks } from '../model/lists';
import { DETACHED_TAG } from '../model/ownership';
import { isRejection } from './aws/clients';
import { type GroupChanges, raiseMax, recordChanges, refusing } from './resize';
import type { Task } from './task';
import { sleep } from './time';

const IDS_PER_CALL = 20;

/**
 * Detaches without decrement, so that the group launches replacements. The tag comes first: it is all that ties a
 * detached instance to its group. Returns those that are detached; the others had left the group some other way.
 */
export async function detachInstances(task: Task, group: string, instanceIds: string[]): Promise<string[]> {
  const { aws, fleet, signal } = task;
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  const members = await Promise.all(instanceIds.map((id) => fleet.member(id)));
  const inService = instanceIds.filter((_, at) => members[at]?.state === 'InService');
  const detach = (InstanceIds: string[]) =>
    aws.autoScaling.detachInstances({
      AutoScalingGroupName: group,
      InstanceIds,
      ShouldDecrementDesiredCapacity: false,
    });

  for (const ids of chunks(inService, IDS_PER_CALL)) {
    signal.throwIfAborted();
    await aws.ec2.createTags({ Resources: ids, Tags: [{ Key: DETACHED_TAG, Value: group }] });
    try {
      await detach(ids);
    } catch (error) {
      // One instance that has just left fails the whole call. The next attempt reads again, and leaves it out.
      if (!isRejection(error) || task.attempt < 3) throw error;
      await refusing(Promise.reject(error), `detach from ${group}`);
    }
  }
  const outside = instanceIds.filter((_, at) => !members[at] || members[at].state.startsWith('Detach'));
  const machines = await Promise.all(outside.map((id) => fleet.machine(id)));
  return [...inService, ...outside.filter((_, at) => machines[at]?.tags[DETACHED_TAG] === group)];
}

/**
 * Puts a detached instance back, which raises desired capacity: `changes.max` makes room for that.
 */
export async function reattachInstance(
  task: Task,
  group: string,
  instanceId: string,
  changes: GroupChanges,
): Promise<'attached' | 'gone'> {
  const { aws, fleet, signal } = task;
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  let member = await fleet.member(instanceId);
  while (member?.state === 'Detaching') {
    task.report({
      waitingFor: [`${instanceId} to finish detaching, so that it can be attached again`],
      blocked: false,
    });
    await task.nextPoll();
    member = await fleet.member(instanceId);
  }
  if (!member || !isLive(member)) {
    if ((await fleet.machine(instanceId))?.state !== 'running') return 'gone';
    await recordChanges(task, group, changes);
    await raiseMax(task, await fleet.group(group), changes.max?.[1]);
    signal.throwIfAborted();
    const attach = aws.autoScaling.attachInstances({ AutoScalingGroupName: group, InstanceIds: [instanceId] });
    await refusing(attach, `attach ${instanceId} to ${group}`);
  }
  await aws.ec2.deleteTags({ Resources: [instanceId], Tags: [{ Key: DETACHED_TAG }] });
  // Until reads show it, the cycle would take it for an instance that has left.
  const limit = Date.now() + 10 * task.settings.settleMs;
  const listed = async () => (await fleet.group(group)).members.some((m) => m.instanceId === instanceId && isLive(m));
  while (!(await listed()) && Date.now() < limit) await task.nextPoll();
  return 'attached';
}
