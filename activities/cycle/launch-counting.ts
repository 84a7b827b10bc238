import { type Group, isLive, type ScalingActivity } from '../../model/clients/aws';
import { removes, shrinks } from '../../model/clients/scaling-activities';
import type { Size } from '../../model/cycle/ledger';
import { waiting } from '../../model/status/progress';
import type { Task } from '../runtime/task';
import { refusing } from './claim';
import { activitiesSince } from './read-group';

/** A group as its ledger had it before a launch. */
export interface GroupBeforeLaunch {
  group: string;
  size: Size;
  /** Its live instances. Left out once launches are known to raise desired capacity. */
  known?: string[];
}

/**
 * Raises desired capacity for instances that were launched by name, unless AWS has by the time they are in service.
 * Returns whether AWS did at once.
 */
export async function ensureCounted(task: Task, before: GroupBeforeLaunch, launched: string[]): Promise<boolean> {
  const { group: name, size } = before;
  const pendingIn = ({ members }: Group) =>
    members.filter(({ instanceId, state }) => launched.includes(instanceId) && state.startsWith('Pending')).length;

  let group = await task.fleet.currentGroup(name, task);
  // After an earlier attempt it may be that attempt's raise.
  if (group.desired === size.desired + launched.length) return task.attempt === 1 && pendingIn(group) > 0;

  /** For each instance that has left since, whether desired capacity went down with it. */
  const departures = new Map<string, boolean>();
  const limit = Date.now() + task.settings.launchWaitMs;
  for (; ; group = await task.fleet.currentGroup(name, task)) {
    const DesiredCapacity = size.desired + launched.length - [...departures.values()].filter(Boolean).length;
    if (group.desired >= DesiredCapacity) return false;

    const live = new Set(group.members.filter(isLive).map(({ instanceId }) => instanceId));
    const departed = [...(before.known ?? []), ...launched].filter((id) => !live.has(id) && !departures.has(id));
    if (departed.length > 0) {
      const kept = await leftWithoutDecrement(task, before, departed);
      for (const id of departed) departures.set(id, !kept.includes(id));
    } else if (pendingIn(group) > 0 && Date.now() < limit) {
      task.report(waiting({ kind: 'launch', group: name, instances: pendingIn(group) }));
      await task.nextPoll();
    } else {
      task.signal.throwIfAborted();
      const call = task.aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity });
      await refusing(call, `resize ${name}`);
      return false;
    }
  }
}

/**
 * The numbers cannot tell these apart from the others: a launch that AWS has not counted, beside an instance that has
 * died, leaves the same as one that it has counted, beside a decrement.
 */
async function leftWithoutDecrement(task: Task, { group, size }: GroupBeforeLaunch, departed: string[]) {
  const removalsOf = (id: string, activities: ScalingActivity[]) => activities.filter((each) => removes(each, id));
  const activities = await task.fleet.activitiesShowing(
    { group, since: activitiesSince(task, size) },
    (shown) => departed.every((id) => removalsOf(id, shown).length > 0),
    task,
  );
  return departed.filter((id) => !removalsOf(id, activities).some(shrinks));
}
