import { hasLeft, isLeaving, isLive, type Member, type ScalingActivity } from '../../model/clients/aws';
import { decrementsFor, removes, tellsOfNoDecrement, terminates } from '../../model/clients/scaling-activities';
import type { Node } from '../../model/clients/kubernetes';
import { DETACHED_TAG, isAllowed, isOurs } from '../../model/cycle/ownership';
import type { InstanceRef, SizeEffect } from '../../model/retirement/reports';
import { waiting } from '../../model/status/progress';
import { isRejection } from '../clients/aws/clients';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { sleep, untilNextTick } from '../runtime/time';
import type { Clients } from '../clients';

const GROUP_TAG = 'aws:autoscaling:groupName';

async function currentMember(task: Task, group: string, id: string): Promise<Member | undefined> {
  return (await task.fleet.findCurrentGroup(group, task))?.members.find(({ instanceId }) => instanceId === id);
}

/** An instance may be so new that an answer lacks it. If it should be in a group of ours, a current read decides. */
export async function readInstance(task: Task, { instanceId, group }: InstanceRef) {
  const { fleet, settings } = task;
  const [member, machine] = await Promise.all([fleet.member(instanceId), fleet.machine(instanceId)]);
  const mayBeNew = !machine || (/^(pending|running)$/.test(machine.state) && !(DETACHED_TAG in machine.tags));
  const outline = !member && mayBeNew && group !== undefined ? await fleet.findOutline(group) : undefined;
  if (!outline || !isOurs(outline, settings)) return { member, machine };
  return { member: await currentMember(task, outline.name, instanceId), machine };
}

export async function instanceHasLeft(task: Task, instance: InstanceRef): Promise<boolean> {
  const { member, machine } = await readInstance(task, instance);
  return hasLeft(member, machine);
}

/**
 * Whether another instance's kubelet keeps the Node Ready. One that is given a dead instance's address, and so its name,
 * takes the Node over if that is still there, and the provider id stays that of the dead one.
 */
export async function isTakenOver({ fleet }: Clients, node: Node): Promise<boolean> {
  if (!node.ready || node.instanceId === undefined) return false;
  const machine = await fleet.machine(node.instanceId);
  if (machine && machine.state !== 'terminated') return false;
  const namesakes = await fleet.listMachines('private-dns-name', [node.name]);
  return namesakes.some(({ instanceId, state }) => instanceId !== node.instanceId && state === 'running');
}

/** Of instances that have left their group's count, those that are not on their way out: in Standby, detached, or back. */
export async function findSetAside(task: Task, instanceIds: string[]): Promise<string[]> {
  const isSetAside = async (instanceId: string) => {
    const { member, machine } = await readInstance(task, { instanceId });
    if (machine?.state !== 'running' || (member && isLeaving(member))) return false;
    const group = member?.group ?? machine.tags[GROUP_TAG];
    if (group === undefined) return true;
    const current = await currentMember(task, group, instanceId);
    if (current) return !isLeaving(current);
    // It may have been terminated since EC2's answer.
    const removals = (activities: ScalingActivity[]) => activities.filter((each) => removes(each, instanceId));
    const recent = { group, since: task.scheduledAt };
    const [latest] = removals(await task.fleet.activitiesShowing(recent, (all) => removals(all).length > 0, task));
    return !latest || latest.description.startsWith('Detaching');
  };
  const answers = await Promise.all(instanceIds.map(isSetAside));
  return instanceIds.filter((_, at) => answers[at]);
}

/** Whether an instance may be touched: it is a Node of this cluster, or its group is ours. */
export async function mayTouch(
  { fleet, settings }: Clients,
  instanceId: string,
  node: Node | undefined,
  member?: Member,
): Promise<boolean> {
  if (node && settings.groups.length === 0) return true;
  const name =
    (member ?? (await fleet.member(instanceId)))?.group ?? (await fleet.machine(instanceId))?.tags[DETACHED_TAG];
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
  instance: InstanceRef,
  shrink: boolean,
  confirm: () => Promise<boolean>,
): Promise<SizeEffect | undefined> {
  const { aws, signal } = task;
  const { instanceId } = instance;
  // The last attempt's call may still be on its way.
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  const { member: listed, machine } = await readInstance(task, instance);
  const group = listed?.group ?? instance.group ?? machine?.tags[GROUP_TAG];
  const needsCurrent = group !== undefined && (shrink || task.attempt > 1) && !(listed && isLeaving(listed));
  const member = needsCurrent ? await currentMember(task, group, instanceId) : listed;
  const leaving = member !== undefined && isLeaving(member);

  if (task.attempt > 1 && shrink && group !== undefined && (leaving || !member)) {
    const effect = await earlierDecrement(task, group, instanceId);
    if (effect) return effect;
  }
  if (leaving || (!member && (!machine || /^(shutting-down|terminated)$/.test(machine.state)))) return 'kept';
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
    const { Activity } = await aws.autoScaling.terminateInstanceInAutoScalingGroup({
      InstanceId: instanceId,
      ShouldDecrementDesiredCapacity: shrink,
    });
    // If AWS has begun to terminate it since the read, the call may succeed and change nothing.
    return shrink && !tellsOfNoDecrement(Activity?.Cause ?? '') ? 'lowered' : 'kept';
  } catch (error) {
    if (!isRejection(error)) throw error;
    throw new Denial(`AWS refused to terminate ${instanceId}: ${error.message}`, { cause: error });
  }
}

/** For an instance that has left its group's count. `undefined` when it was detached, and is still to be terminated. */
async function earlierDecrement(task: Task, group: string, instanceId: string): Promise<SizeEffect | undefined> {
  const isShown = (activities: ScalingActivity[]) => activities.some((each) => removes(each, instanceId));
  const activities = await task.fleet.activitiesShowing({ group, since: task.scheduledAt }, isShown, task);
  const terminations = activities.filter((each) => terminates(each, instanceId));
  if (terminations.length > 0) return terminations.some((each) => decrementsFor(each, instanceId)) ? 'lowered' : 'kept';
  return isShown(activities) ? undefined : 'unclear';
}

export interface Departure extends InstanceRef {
  until: number;
  /** It may come back: from the warm pool, before anyone has seen it rest there, or with a new root volume. */
  toWarmPool: boolean;
}

/** An instance that was off or dying already needs no whole poll. One question to EC2 tells, on a tick of its own. */
async function isTerminatedAtOnce({ fleet, settings, signal }: Task, instanceId: string): Promise<boolean> {
  const tickMs = settings.pollIntervalMs / 16;
  await sleep(tickMs + untilNextTick(tickMs), signal);
  return (await fleet.machine(instanceId))?.state === 'terminated';
}

export async function waitUntilGone(task: Task, departure: Departure): Promise<'left' | 'returned' | 'still-there'> {
  const { instanceId, until, toWarmPool } = departure;
  if (await isTerminatedAtOnce(task, instanceId)) return 'left';
  for (;;) {
    // Waiting first gets the question into the same call as the others'.
    await task.nextPoll();
    const { member, machine } = await readInstance(task, departure);
    if (hasLeft(member, machine)) return 'left';
    // A read from before the hook shows it in service too, so a current one has to confirm that.
    const current = toWarmPool && member && isLive(member) && (await currentMember(task, member.group, instanceId));
    if (current && isLive(current)) return 'returned';
    if (Date.now() >= until) return 'still-there';
    const state = member?.state ?? machine?.state ?? 'unknown';
    task.report(waiting({ kind: 'instance-leaving', instanceId, state }));
  }
}
