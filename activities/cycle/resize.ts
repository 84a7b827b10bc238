import { isDeepStrictEqual } from 'node:util';
import { type Group, isLive, type ScalingActivity } from '../../model/clients/aws';
import { desiredChangesIn } from '../../model/clients/scaling-activities';
import { type GroupChanges, ledgerTagOf, type Resize } from '../../model/cycle/ledger-tag';
import { hadNoEffect } from '../clients/aws/clients';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { sleep } from '../runtime/time';
import { recordIntent, recordChanges, refusing } from './claim';

/** A call may wait this long for its turn. */
const SENT_WITHIN_MS = 5000;

/** `moved`: somebody had changed the group, and nothing was done. */
type Outcome = 'applied' | 'moved' | 'unclear';

/**
 * Sets desired capacity. The call is absolute and has no token, so it is made only if a current read shows the group at
 * `from`, and after an unknown outcome only once it is clear that it did not go through.
 */
export async function setDesired(task: Task, name: string, resize: Resize, changes: GroupChanges): Promise<Outcome> {
  const { fleet, aws, settings, signal } = task;
  const { from, to } = resize;
  if (task.attempt > 1) {
    // The last attempt's call may still be on its way.
    await sleep(settings.settleMs, signal);
    const outcome = await earlierOutcome(task, await fleet.currentGroup(name, task), resize);
    if (outcome) return outcome;
  }

  let sent = false;
  try {
    let group = await recordIntent(task, name, changes, resize);
    if (group.desired === from && (await raiseMax(task, group, to, changes)))
      group = await recordIntent(task, name, changes, resize);
    // An autoscaler's change between that read and the write is lost.
    if (group.desired === from && to <= group.max && (to > from || to >= group.members.filter(isLive).length)) {
      signal.throwIfAborted();
      sent = true;
      const call = aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity: to });
      await refusing(call, `resize ${name}`);
      return 'applied';
    }
  } catch (error) {
    // It was certainly not made, so the next attempt must not mistake the same change by the autoscaler for ours.
    if (!sent || hadNoEffect(error) || error instanceof Refusal) await recordChanges(task, name, changes);
    throw error;
  }
  await recordChanges(task, name, changes);
  return 'moved';
}

/**
 * What an earlier attempt did; `undefined` if nothing. The autoscaler may have made the very same change while no worker
 * ran, so a raise counts as ours only if the group's scaling activities date it to when ours was sent.
 */
async function earlierOutcome(task: Task, group: Group, resize: Resize): Promise<Outcome | undefined> {
  const { fleet, settings } = task;
  const { from, to } = resize;
  const { resize: announced, sentAt = 0 } = ledgerTagOf(group);
  if (!isDeepStrictEqual(announced, resize)) return undefined;
  // Capacity that never launched goes without any activity.
  if (to < from) return group.desired === from ? undefined : group.desired === to ? 'applied' : 'unclear';

  const matches = (activities: ScalingActivity[]) =>
    desiredChangesIn(activities).filter((each) => each.from === from && each.to === to && each.at >= sentAt - 1000);
  const activities = await fleet.activitiesShowing(
    { group: group.name, since: sentAt - 1000 },
    (shown) => group.desired === from || matches(shown).length > 0,
    task,
  );
  if (matches(activities).some(({ at }) => at <= sentAt + Math.max(SENT_WITHIN_MS, 2 * settings.settleMs)))
    return 'applied';
  return group.desired === from ? undefined : 'unclear';
}

/** Makes room for `desired`, with no value but the one that has been recorded. Returns whether it changed the group. */
export async function raiseMax(task: Task, group: Group, desired: number, changes: GroupChanges): Promise<boolean> {
  const max = changes.max?.[1];
  if (max === undefined || group.max >= Math.min(max, desired)) return false;
  task.signal.throwIfAborted();
  const update = task.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: group.name, MaxSize: max });
  await refusing(update, `raise the maximum of ${group.name}`);
  return true;
}
