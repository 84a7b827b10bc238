import { difference } from 'es-toolkit/array/difference';
import { isSubset } from 'es-toolkit/array/isSubset';
import { type Group, isLive, type ScalingActivity } from '../../model/clients/aws';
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

const liveIn = ({ members }: Group) => members.filter(isLive).map(({ instanceId }) => instanceId);

/**
 * Raises desired capacity for instances that were launched by name, unless AWS has by the time they are in service.
 * `read` is the group as this attempt found it. Returns whether AWS raised the number at once.
 */
export async function ensureCounted(task: Task, ledger: GroupBeforeLaunch, read: Group, launched: string[]) {
  const { name } = read;
  const pendingIn = ({ members }: Group) =>
    members.filter(({ instanceId, state }) => launched.includes(instanceId) && state.startsWith('Pending')).length;

  let group = await task.fleet.currentGroup(name, task);
  // Somebody may have resized the group since an earlier attempt. If that launched nothing, the ledger is not needed.
  const areAllNew = isSubset(difference(liveIn(group), liveIn(read)), launched);
  const [from, known = []] = areAllNew ? [read.desired, liveIn(read)] : [ledger.size.desired, ledger.known];
  if (group.desired === from + launched.length) return task.attempt === 1 && pendingIn(group) > 0;

  const departed: string[] = [];
  let DesiredCapacity = from + launched.length;
  const limit = Date.now() + task.settings.launchWaitMs;
  while (group.desired < DesiredCapacity) {
    const unexplained = difference([...new Set([...known, ...launched])], [...liveIn(group), ...departed]);
    if (unexplained.length > 0) {
      DesiredCapacity -= await countDecrements(task, name, activitiesSince(task, ledger.size), unexplained);
      departed.push(...unexplained);
    } else if (pendingIn(group) > 0 && Date.now() < limit) {
      task.report(waiting({ kind: 'launch', group: name, instances: pendingIn(group) }));
      await task.nextPoll();
    } else {
      task.signal.throwIfAborted();
      const call = task.aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity });
      await refusing(call, `resize ${name}`);
      break;
    }
    group = await task.fleet.currentGroup(name, task);
  }
  return false;
}

/**
 * How many of the instances lowered desired capacity as they left. The group's numbers do not say: an uncounted launch
 * beside a death looks like a counted one beside a decrement. If the activities do not either, none is assumed, which
 * may cost a spare instance but never a node.
 */
async function countDecrements(task: Task, group: string, since: number, departed: string[]): Promise<number> {
  const removalsOf = (id: string, activities: ScalingActivity[]) => activities.filter((each) => removes(each, id));
  const areAllShown = (shown: ScalingActivity[]) => departed.every((id) => removalsOf(id, shown).length > 0);
  const activities = await task.fleet.activitiesShowing({ group, since }, areAllShown, task);
  return departed.filter((id) => removalsOf(id, activities).some(shrinks)).length;
}
