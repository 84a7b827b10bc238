import { difference } from 'es-toolkit/array/difference';
import { isSubset } from 'es-toolkit/array/isSubset';
import { union } from 'es-toolkit/array/union';
import { type Group, liveIdsOf, type ScalingActivity } from '../../model/clients/aws';
import { removes, shrinks } from '../../model/clients/scaling-activities';
import type { Size } from '../../model/cycle/ledger';
import { waiting } from '../../model/status/progress';
import type { Task } from '../runtime/task';
import { refusing } from './claim';
import { activitiesSince } from './read-group';

/** A group as its ledger had it before a launch. */
export interface GroupBeforeLaunch {
  size: Size;
  /** Its live instances. Left out once launches are known to raise desired capacity. */
  known?: string[];
}

/**
 * Raises desired capacity for instances that were launched by name, unless AWS has by the time they are in service.
 * `read` is the group as this attempt found it. Returns whether AWS raised the number at once.
 */
export async function ensureCounted(task: Task, ledger: GroupBeforeLaunch, read: Group, launched: string[]) {
  const { name } = read;
  const pendingIn = ({ members }: Group) =>
    members.filter(({ instanceId, state }) => launched.includes(instanceId) && state.startsWith('Pending')).length;

  let group = await task.fleet.currentGroup(name, task);
  // Somebody may have resized the group since an earlier attempt. If that launched nothing, their size is the start.
  const startsAnew =
    read.desired !== ledger.size.desired && isSubset(difference(liveIdsOf(group), liveIdsOf(read)), launched);
  const [from, known = []] = startsAnew ? [read.desired, liveIdsOf(read)] : [ledger.size.desired, ledger.known];
  if (group.desired === from + launched.length) return task.attempt === 1 && pendingIn(group) > 0;

  const departed: string[] = [];
  // Instances that were above desired capacity already go without lowering it.
  let shrunk = -Math.max(0, known.length - from);
  const limit = Date.now() + task.settings.launchWaitMs;
  for (; ; group = await task.fleet.currentGroup(name, task)) {
    const without = from - Math.max(0, shrunk);
    if (group.desired >= without + launched.length) return false;
    const unexplained = difference(union(known, launched), [...liveIdsOf(group), ...departed]);
    if (unexplained.length > 0) {
      shrunk += await countShrinking(task, name, activitiesSince(task, ledger.size), unexplained);
      departed.push(...unexplained);
    } else if (pendingIn(group) > 0 && Date.now() < limit) {
      task.report(waiting({ kind: 'launch', group: name, instances: pendingIn(group) }));
      await task.nextPoll();
    } else {
      await raise(task, group, uncounted(group, without, launched.length));
      return false;
    }
  }
}

/** How many of the launched instances desired capacity lacks. `without` is what it would be had there been no launch. */
function uncounted(group: Group, without: number, launched: number): number {
  if (group.desired >= without) return without + launched - group.desired;
  // Somebody has set a smaller size. It stands, but the launch must not make the group scale in any further.
  return Math.min(launched, liveIdsOf(group).length - group.desired);
}

async function raise({ aws, signal }: Task, { name, desired }: Group, by: number): Promise<void> {
  if (by <= 0) return;
  signal.throwIfAborted();
  const call = aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity: desired + by });
  await refusing(call, `resize ${name}`);
}

/**
 * How many of the instances left to make the group smaller. Its numbers do not say: an uncounted launch beside a death
 * looks like a counted one beside a decrement. If the activities do not either, none is assumed, which at worst leaves
 * a spare instance.
 */
async function countShrinking(task: Task, group: string, since: number, departed: string[]): Promise<number> {
  const removalsOf = (id: string, activities: ScalingActivity[]) =>
    activities.filter((each) => each.startedAt >= since && removes(each, id));
  const areAllShown = (shown: ScalingActivity[]) => departed.every((id) => removalsOf(id, shown).length > 0);
  const activities = await task.fleet.activitiesShowing({ group, since }, areAllShown, task);
  return departed.filter((id) => removalsOf(id, activities).some(shrinks)).length;
}
