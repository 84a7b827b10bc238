import { isGone, isLeaving, type ScalingActivity } from '../../model/clients/aws';
import { decrementsFor, removes } from '../../model/clients/scaling-activities';
import { DETACHED_TAG } from '../../model/cycle/ownership';
import { KEPT_FROM, KEPT_UNTIL, keptInstanceId, keptNode } from '../../model/broken/kept';
import { isMovable } from '../../model/retirement/pods';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import type { InstanceRef, SizeEffect } from '../../model/retirement/reports';
import { retirementId, taskQueueOf } from '../../model/runtime/ids';
import { reasonOf } from '../../model/runtime/text';
import { waiting } from '../../model/status/progress';
import { isRejection } from '../clients/aws/clients';
import { findClosed } from '../coordinator/requests';
import { refusing } from '../cycle/claim';
import { isSafeToGo, type LastLook } from '../retirement/terminate';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { sleep } from '../runtime/time';

export interface Keeping extends InstanceRef {
  /** An ISO 8601 time. */
  until: string;
}

/**
 * Takes an instance out of its group, in place of terminating it. The workflow that will terminate it is started first,
 * and the tags come next, so that no crash leaves an instance running that nothing knows of.
 */
export async function detachToKeep(
  task: Task,
  { shrink, until, ...request }: Keeping & LastLook & { shrink: boolean },
): Promise<SizeEffect | 'not-empty'> {
  const { aws, fleet, settings, signal } = task;
  const { instanceId, nodeName, group = '' } = request;
  // The last attempt's call may still be on its way.
  if (task.attempt > 1) await sleep(settings.settleMs, signal);
  const member = (await fleet.currentGroup(group, task)).members.find((each) => each.instanceId === instanceId);
  if (member && isLeaving(member)) return 'kept';
  const isInside = member !== undefined && !member.state.startsWith('Detach');
  if (!isInside && task.attempt > 1 && shrink) return earlierEffect(task, group, instanceId);
  if ((isInside || task.attempt === 1) && !(await isSafeToGo(task, request))) return 'not-empty';

  await task.temporal.workflow.start('expireKeptInstance', {
    workflowId: keptInstanceId(settings.cluster, instanceId),
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    taskQueue: taskQueueOf(settings.cluster),
    args: [{ instanceId, nodeName, until } satisfies Keeping],
    staticSummary: `Terminates ${instanceId} at ${until}`,
  });
  const Resources = [instanceId];
  const Tags = Object.entries({ [KEPT_UNTIL]: until, [KEPT_FROM]: group }).map(([Key, Value]) => ({ Key, Value }));
  signal.throwIfAborted();
  await aws.ec2.createTags({ Resources, Tags });
  if (!isInside) {
    // Strategy Detach has taken it out. With that tag, `repair` would put it back.
    await aws.ec2.deleteTags({ Resources, Tags: [{ Key: DETACHED_TAG }] });
    return 'kept';
  }
  signal.throwIfAborted();
  const detach = { AutoScalingGroupName: group, InstanceIds: Resources, ShouldDecrementDesiredCapacity: shrink };
  const untagIfRefused = async (error: unknown) => {
    if (isRefused(error)) await aws.ec2.deleteTags({ Resources, Tags: Tags.map(({ Key }) => ({ Key })) });
    throw error;
  };
  await refusing(aws.autoScaling.detachInstances(detach).catch(untagIfRefused), `detach ${instanceId} from ${group}`);
  return shrink ? 'lowered' : 'kept';
}

const isRefused = (error: unknown) => isRejection(error) || error instanceof Refusal;

async function earlierEffect(task: Task, group: string, instanceId: string): Promise<SizeEffect> {
  const isShown = (activities: ScalingActivity[]) => activities.some((each) => removes(each, instanceId));
  const activities = await task.fleet.activitiesShowing({ group, since: task.scheduledAt }, isShown, task);
  if (!isShown(activities)) return 'unclear';
  return activities.some((each) => decrementsFor(each, instanceId)) ? 'lowered' : 'kept';
}

export type Kept = { is: 'running' | 'stopping' | 'gone' } | { is: 'terminating'; why: string };

/**
 * Waits until the instance is out of its group. If pods may still run on it, it is then stopped, which keeps its disks.
 * One that cannot be stopped, as most spot instances cannot, is terminated: its pods matter more than the inspection.
 */
export async function settleKept(task: Task, { dead, ...instance }: InstanceRef & { dead: boolean }): Promise<Kept> {
  const { aws, cluster, fleet } = task;
  const { instanceId, nodeName } = instance;
  for (let member = await fleet.member(instanceId); member; member = await fleet.member(instanceId)) {
    if (isLeaving(member)) return { is: 'gone' };
    if (member.state === 'Detached') break;
    if (Date.now() >= task.scheduledAt + task.settings.leaveTimeoutMs) {
      throw new Refusal(`${instanceId} was detached, but is ${member.state} in ${member.group}.`);
    }
    task.report(waiting({ kind: 'instance-leaving', instanceId, state: member.state }));
    await task.nextPoll();
  }
  if (isGone(await fleet.machine(instanceId))) return { is: 'gone' };
  const pods = nodeName === undefined ? [] : await cluster.listPodsOn(nodeName);
  if (!dead && !pods.some((pod) => pod.deletion && isMovable(pod, DEFAULT_DRAIN))) return { is: 'running' };
  task.signal.throwIfAborted();
  try {
    await aws.ec2.stopInstances({ InstanceIds: [instanceId] });
    return { is: 'stopping' };
  } catch (error) {
    if (!isRefused(error)) throw error;
    await aws.ec2.terminateInstances({ InstanceIds: [instanceId] });
    return { is: 'terminating', why: reasonOf(error) };
  }
}

export async function markKept(task: Task, { until, ...instance }: Keeping): Promise<void> {
  const node = await task.cluster.nodeOf(instance);
  if (node) await task.cluster.editNode(node, (current) => keptNode(current, until), task.signal);
}

/**
 * Terminates a kept instance whose time has come. Its tag has the last word: a later time is returned, and an instance
 * that has lost the tag, or is in a group again, is `released` to whoever did that.
 */
export async function expireKept(task: Task, instanceId: string): Promise<'gone' | 'released' | { until: number }> {
  const { fleet, settings } = task;
  // Its retirement may not have tagged or detached it yet.
  if ((await findClosed(task, [retirementId(settings.cluster, instanceId)])).length === 0) {
    return { until: Date.now() + settings.livenessIntervalMs };
  }
  for (;;) {
    const [member, machine] = await Promise.all([fleet.member(instanceId), fleet.machine(instanceId)]);
    if (isGone(machine)) return 'gone';
    const until = Date.parse(machine?.tags[KEPT_UNTIL] ?? '');
    if (Date.now() < until) return { until };
    if (!Number.isNaN(until) && (!member || member.state === 'Detached')) break;
    // An answer may be older than the tag, or than the detachment.
    if (Date.now() >= task.scheduledAt + settings.launchWaitMs) return 'released';
    await task.nextPoll();
  }
  task.signal.throwIfAborted();
  await task.aws.ec2.terminateInstances({ InstanceIds: [instanceId] });
  return 'gone';
}
