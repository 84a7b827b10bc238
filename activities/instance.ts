import { hasLeft, isLeaving, isLive, type Member, shrankBy } from '../model/aws';
import type { Node } from '../model/cluster';
import { DETACHED_TAG, isAllowed, isOurs } from '../model/ownership';
import type { InstanceRef, SizeEffect } from '../model/reports';
import { isRejection } from './aws/clients';
import { Denial } from './refusal';
import type { Task } from './task';
import { sleep } from './time';
import type { World } from './world';

export async function instanceHasLeft({ fleet }: World, instanceId: string): Promise<boolean> {
  return hasLeft(...(await Promise.all([fleet.member(instanceId), fleet.machine(instanceId)])));
}

/** Those that are outside their group's count and yet not on their way out: in Standby, or detached. */
export async function findSetAside({ fleet }: Task, instanceIds: string[]): Promise<string[]> {
  const isSetAside = async (id: string) => {
    const [member, machine] = await Promise.all([fleet.member(id), fleet.machine(id)]);
    return machine?.state === 'running' && !(member && (isLeaving(member) || isLive(member)));
  };
  const answers = await Promise.all(instanceIds.map(isSetAside));
  return instanceIds.filter((_, at) => answers[at]);
}

/** Whether an instance may be touched: it is a Node of this cluster, or its group is ours. */
export async function mayTouch(
  { fleet, settings }: World,
  instanceId: string,
  node: Node | undefined,
): Promise<boolean> {
  if (node && settings.groups.length === 0) return true;
  const name = (await fleet.member(instanceId))?.group ?? (await fleet.machine(instanceId))?.tags[DETACHED_TAG];
  if (name === undefined || !isAllowed(name, settings)) return false;
  if (node) return true;
  const group = await fleet.findOutline(name);
  return group !== undefined && isOurs(group, settings);
}

/**
 * Terminates through the group, so that its hooks fire, or through EC2 if the instance is in none. AWS takes no
 * idempotency token here, and a second decrement would cost a node: a retry first finds out what the last attempt did.
 * `confirm` is asked last, and can call it off.
 */
export async function terminate(
  task: Task,
  instanceId: string,
  shrink: boolean,
  confirm: () => Promise<boolean>,
): Promise<SizeEffect | undefined> {
  const { fleet, aws, signal } = task;
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  const member = await fleet.member(instanceId);
  const leaving = member !== undefined && isLeaving(member);

  if (task.attempt > 1 && shrink) {
    const effect = await earlierDecrement(task, instanceId, member);
    if (effect) return effect;
  }
  if (leaving || (!member && (await hasStopped(task, instanceId)))) return 'kept';
  if (member?.state === 'Detaching') throw new Error(`${instanceId} is still being detached from ${member.group}`);
  const readAt = Date.now();
  if (!(await confirm())) return undefined;
  // Cut off from Temporal, this attempt would not know that another has taken over.
  if (Date.now() - readAt > 2 * task.settings.settleMs) throw new Error(`The last look at ${instanceId} took too long`);

  signal.throwIfAborted();
  try {
    if (!member || member.state === 'Detached') {
      await aws.ec2.terminateInstances({ InstanceIds: [instanceId] });
      return 'kept';
    }
    await aws.autoScaling.terminateInstanceInAutoScalingGroup({
      InstanceId: instanceId,
      ShouldDecrementDesiredCapacity: shrink,
    });
    return shrink ? 'lowered' : 'kept';
  } catch (error) {
    if (!isRejection(error)) throw error;
    throw new Denial(`AWS refused to terminate ${instanceId}: ${error.message}`, { cause: error });
  }
}

async function hasStopped({ fleet }: Task, instanceId: string): Promise<boolean> {
  const machine = await fleet.machine(instanceId);
  return !machine || machine.state === 'shutting-down' || machine.state === 'terminated';
}

/** `undefined` when no earlier attempt went through. */
async function earlierDecrement(task: Task, instanceId: string, member: Member | undefined) {
  const group = member?.group ?? (await task.fleet.machine(instanceId))?.tags['aws:autoscaling:groupName'];
  const activities = group === undefined ? [] : await task.fleet.activities(group, task.scheduledAt);
  const ours = activities.filter(
    ({ description }) => /^Terminating/.test(description) && description.includes(instanceId),
  );
  if (ours.length > 0) return ours.some((activity) => shrankBy(activity, instanceId)) ? 'lowered' : 'kept';
  const untouched = member ? !isLeaving(member) : !(await hasStopped(task, instanceId));
  return untouched ? undefined : 'unclear';
}

export interface Departure extends InstanceRef {
  until: number;
  /** It may be back in service before anyone has seen it rest in the pool. */
  toWarmPool: boolean;
}

export async function waitUntilGone(task: Task, departure: Departure): Promise<'left' | 'returned' | 'still-there'> {
  const { instanceId, until, toWarmPool } = departure;
  for (;;) {
    // No instance leaves at once. Waiting first also gets the question into the same call as the others'.
    await task.nextPoll();
    const [member, machine] = await Promise.all([task.fleet.member(instanceId), task.fleet.machine(instanceId)]);
    if (hasLeft(member, machine)) return 'left';
    const settled = Date.now() > task.scheduledAt + task.settings.settleMs;
    if (toWarmPool && settled && member && isLive(member)) return 'returned';
    if (Date.now() >= until) return 'still-there';
    const state = member?.state ?? machine?.state ?? 'unknown';
    const why = state.endsWith(':Wait') ? ', held by a lifecycle hook' : '';
    task.report({ waitingFor: [`instance ${instanceId} is ${state}${why}`], blocked: false });
  }
}
