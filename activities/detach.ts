import { isLive } from '../model/aws';
import { DETACHED_TAG } from '../model/ownership';
import { isRejection } from './aws/clients';
import { Denial, Refusal } from './refusal';
import { type GroupChanges, raiseMax, recordChanges, refusing } from './resize';
import type { Task } from './task';
import { sleep } from './time';

const untag = ({ aws }: Task, Resources: string[]) => aws.ec2.deleteTags({ Resources, Tags: [{ Key: DETACHED_TAG }] });

/**
 * Detaches up to 20 instances without decrement, so that the group launches replacements. The tag comes first: it is
 * all that ties a detached instance to its group. Returns those that are detached; the others had left some other way.
 */
export async function detachInstances(task: Task, group: string, instanceIds: string[]): Promise<string[]> {
  const { aws, fleet, signal } = task;
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  const members = await Promise.all(instanceIds.map((id) => fleet.member(id)));
  const InstanceIds = instanceIds.filter((_, at) => members[at]?.state === 'InService');

  if (InstanceIds.length > 0) {
    signal.throwIfAborted();
    await aws.ec2.createTags({ Resources: InstanceIds, Tags: [{ Key: DETACHED_TAG, Value: group }] });
    try {
      await aws.autoScaling.detachInstances({
        AutoScalingGroupName: group,
        InstanceIds,
        ShouldDecrementDesiredCapacity: false,
      });
    } catch (error) {
      if (!isRejection(error) && !(error instanceof Refusal)) throw error;
      // A stale read may have hidden that an earlier attempt detached them, and then they need their tags.
      await sleep(task.settings.settleMs, signal);
      const now = await Promise.all(InstanceIds.map((id) => fleet.member(id)));
      const stayed = now.flatMap((member) => (member && !member.state.startsWith('Detach') ? member.instanceId : []));
      if (stayed.length > 0) await untag(task, stayed);
      // One instance that has just left fails the whole call. The next try reads again, and leaves it out.
      throw isRejection(error) ? new Denial(`AWS refused to detach from ${group}: ${error.message}`) : error;
    }
  }
  const outside = instanceIds.filter((_, at) => !members[at] || members[at].state.startsWith('Detach'));
  const machines = await Promise.all(outside.map((id) => fleet.machine(id)));
  return [...InstanceIds, ...outside.filter((_, at) => machines[at]?.tags[DETACHED_TAG] === group)];
}

/** Puts a detached instance back, which raises desired capacity: `changes.max` makes room for that. */
export async function reattachInstance(
  task: Task,
  group: string,
  instanceId: string,
  changes: GroupChanges,
): Promise<'attached' | 'gone'> {
  const { aws, fleet, signal } = task;
  let member = await fleet.member(instanceId);
  // A read that has not caught up with the detachment would make it look attached already, and the other way round.
  if (task.attempt > 1 || (member && isLive(member))) {
    await sleep(task.settings.settleMs, signal);
    member = await fleet.member(instanceId);
  }
  while (member?.state === 'Detaching') {
    task.report({
      waitingFor: [`${instanceId} to finish detaching, so that it can be attached again`],
      blocked: false,
    });
    await task.nextPoll();
    member = await fleet.member(instanceId);
  }
  if (!member || member.state === 'Detached') {
    if ((await fleet.machine(instanceId))?.state !== 'running') return 'gone';
    await recordChanges(task, group, changes);
    const before = await fleet.group(group);
    await raiseMax(task, before, before.desired + 1, changes);
    signal.throwIfAborted();
    const attach = aws.autoScaling.attachInstances({ AutoScalingGroupName: group, InstanceIds: [instanceId] });
    await refusing(attach, `attach ${instanceId} to ${group}`);
  }
  // Until reads show it, the cycle would take it for an instance that has left.
  const limit = Date.now() + 10 * task.settings.settleMs;
  while (
    !(await fleet.group(group)).members.some(
      (each) => each.instanceId === instanceId && !each.state.startsWith('Detach'),
    )
  ) {
    if (Date.now() > limit) throw new Error(`${instanceId} does not show in ${group}`);
    await task.nextPoll();
  }
  await untag(task, [instanceId]);
  return 'attached';
}
