import type { Group } from '../../model/clients/aws';
import { attaches, terminates } from '../../model/clients/scaling-activities';
import type { GroupChanges } from '../../model/cycle/ledger-tag';
import { DETACHED_TAG } from '../../model/cycle/ownership';
import { waiting } from '../../model/status/progress';
import { isRejection } from '../clients/aws/clients';
import { Denial, Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { sleep } from '../runtime/time';
import { recordChanges, refusing } from './claim';
import { raiseMax } from './resize';

const untag = ({ aws }: Task, Resources: string[]) => aws.ec2.deleteTags({ Resources, Tags: [{ Key: DETACHED_TAG }] });

const memberOf = ({ members }: Group, id: string) => members.find(({ instanceId }) => instanceId === id);

const isOutside = (group: Group, id: string) => memberOf(group, id)?.state.startsWith('Detach') ?? true;

/**
 * Detaches up to 20 instances without decrement, so that the group launches replacements. The tag comes first: it is
 * all that ties a detached instance to its group. Returns those that are detached; the others had left some other way.
 */
export async function detachInstances(task: Task, name: string, instanceIds: string[]): Promise<string[]> {
  const { aws, fleet, signal } = task;
  // The last attempt's call may still be on its way.
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  const group = await fleet.currentGroup(name, task);
  const InstanceIds = instanceIds.filter((id) => memberOf(group, id)?.state === 'InService');

  if (InstanceIds.length > 0) {
    signal.throwIfAborted();
    await aws.ec2.createTags({ Resources: InstanceIds, Tags: [{ Key: DETACHED_TAG, Value: name }] });
    try {
      await aws.autoScaling.detachInstances({
        AutoScalingGroupName: name,
        InstanceIds,
        ShouldDecrementDesiredCapacity: false,
      });
    } catch (error) {
      if (!isRejection(error) && !(error instanceof Refusal)) throw error;
      const now = await fleet.currentGroup(name, task);
      const stayed = InstanceIds.filter((id) => !isOutside(now, id));
      if (stayed.length > 0) await untag(task, stayed);
      // One instance that has just left fails the whole call. The next try reads again, and leaves it out.
      throw isRejection(error) ? new Denial(`AWS refused to detach from ${name}: ${error.message}`) : error;
    }
  }
  const outside = task.attempt > 1 ? instanceIds.filter((id) => isOutside(group, id)) : [];
  const ours = await Promise.all(outside.map((id) => wasDetachedByUs(task, name, id)));
  return [...InstanceIds, ...outside.filter((_, at) => ours[at])];
}

/** An answer that lacks our tag may be older than the tag, so it takes other evidence, or time, to say no. */
async function wasDetachedByUs(task: Task, group: string, instanceId: string): Promise<boolean> {
  const { fleet, settings } = task;
  for (const limit = Date.now() + settings.launchWaitMs; Date.now() < limit;) {
    if ((await fleet.activities(group, task.scheduledAt)).some((each) => terminates(each, instanceId))) return false;
    const machine = await fleet.machine(instanceId);
    if (machine?.tags[DETACHED_TAG] === group) return true;
    if (machine && machine.state !== 'running' && machine.state !== 'pending') return false;
    await task.nextPoll();
  }
  return false;
}

/** Puts a detached instance back, which raises desired capacity: `changes.max` makes room for that. */
export async function reattachInstance(
  task: Task,
  name: string,
  instanceId: string,
  changes: GroupChanges,
): Promise<'attached' | 'gone'> {
  const { aws, fleet, signal } = task;
  if (task.attempt > 1) await sleep(task.settings.settleMs, signal);
  let group = await fleet.currentGroup(name, task);
  while (memberOf(group, instanceId)?.state === 'Detaching') {
    task.report(waiting({ kind: 'detach', instanceId }));
    await task.nextPoll();
    // Connections may drain for minutes, and a plain read is enough to go on waiting.
    if (memberOf(await fleet.group(name, task), instanceId)?.state !== 'Detaching')
      group = await fleet.currentGroup(name, task);
  }
  if (isOutside(group, instanceId)) {
    if ((await fleet.machine(instanceId))?.state !== 'running')
      return (await wasAttachedEarlier(task, name, instanceId)) ? 'attached' : 'gone';
    await recordChanges(task, name, changes);
    await raiseMax(task, group, group.desired + 1, changes);
    signal.throwIfAborted();
    const attach = aws.autoScaling.attachInstances({ AutoScalingGroupName: name, InstanceIds: [instanceId] });
    await refusing(attach, `attach ${instanceId} to ${name}`);
    await awaitListed(task, name, instanceId);
  }
  await untag(task, [instanceId]);
  return 'attached';
}

/** An earlier attempt may have raised desired capacity for an instance that has died since. */
async function wasAttachedEarlier({ fleet, attempt, scheduledAt, settings }: Task, name: string, instanceId: string) {
  if (attempt === 1) return false;
  const since = scheduledAt - 2 * settings.settleMs;
  return (await fleet.activities(name, since)).some((each) => each.startedAt >= since && attaches(each, instanceId));
}

/** Attaching is asynchronous. Until the group lists the instance, the cycle would take it for one that has left. */
async function awaitListed(task: Task, name: string, instanceId: string): Promise<void> {
  const limit = Date.now() + task.settings.launchWaitMs;
  while (isOutside(await task.fleet.currentGroup(name, task), instanceId)) {
    if (Date.now() > limit) throw new Error(`${instanceId} does not show in ${name}`);
    await task.nextPoll();
  }
}
