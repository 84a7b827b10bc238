import { launched, liveIn, owed } from '../../model/cycle/ledger';
import { withRoomFor } from '../../model/cycle/ownership';
import { zonesToLaunchIn } from '../../model/cycle/zones';
import { earliest } from '../../model/runtime/lists';
import { count, some } from '../../model/runtime/text';
import { act } from '../runtime/activities';
import { isPatched } from '../runtime/patches';
import type { Cycle } from './cycle';
import type { GroupWatcher } from './group-watcher';
import { changesOf, type GroupState, type Target } from './state';

// Where a group allows it, each node's replacement is launched in that node's zone, and each node is terminated with a
// decrement. The group itself then has nothing to launch, and its zones stay as they are.

/** How many polls pass before a launch that failed is tried again. */
const RETRY_POLLS = 5;

export const launchesByZone = ({ zonal }: GroupState) => zonal !== undefined && isPatched('zonalLaunches');

/** Launches replacements for those of `next` that have none. It may find that the group cannot launch by zone. */
export function launchInZones(
  cycle: Cycle,
  group: GroupState,
  next: () => Target[],
  watcher: GroupWatcher,
): Promise<void> {
  const name = group.ledger.group;
  const isHere = (target: Target) => target.group === name && target.state.is === 'waiting';
  const zonesWanted = () =>
    zonesToLaunchIn(next().filter(isHere), cycle.waiting.filter(isHere), group.ledger.spares, owed(group.ledger));
  return launchWhileWanted(cycle, group, zonesWanted, watcher);
}

/** `zonesWanted` gives the zone of each instance that the group still has to launch. */
export async function launchWhileWanted(
  cycle: Cycle,
  group: GroupState,
  zonesWanted: () => string[],
  watcher: GroupWatcher,
): Promise<void> {
  const name = group.ledger.group;
  const { startedAt } = cycle.state;
  for (let { zonal } = group; zonal && cycle.advancing; { zonal } = group) {
    const { size } = group.ledger;
    const zones = zonesWanted();
    if (zones.length === 0) zonal.failure = undefined;
    if (zones.length === 0 || cycle.now < (zonal.failure?.retryAt ?? 0)) return;

    group.changes.max = withRoomFor(size.desired + zones.length, size.max, group.changes.max);
    const { raisesDesired } = zonal;
    const wasInDoubt = group.changes.terminateSuspended === true;
    group.changes.terminateSuspended = wasInDoubt || !raisesDesired || undefined;
    const known = raisesDesired ? undefined : liveIn(group.ledger);
    const launch = { group: name, zones, size, known, raisesDesired, serial: ++cycle.state.serial, startedAt };
    const summary = `Launch ${count(zones.length, 'instance')} in ${some([...new Set(zones)])}`;
    const {
      instances,
      moved,
      problem,
      refusal,
      countedAtOnce,
      maySuspendLate = false,
    } = await act(summary).launchInZones(launch, changesOf(group));
    // In doubt, the group's release resumes the process once more. Otherwise a later suspension is somebody else's.
    group.changes.terminateSuspended = wasInDoubt || maySuspendLate || undefined;
    group.ledger = launched(group.ledger, instances);
    group.recorded = undefined;
    zonal.raisesDesired ||= countedAtOnce;
    if (!moved) group.ledger.size.max = Math.max(size.max, size.desired + zones.length);

    const retryAt = cycle.now + RETRY_POLLS * cycle.settings.pollIntervalMs;
    zonal.failure = problem ? { problem, since: zonal.failure?.since ?? cycle.now, retryAt } : undefined;
    if (refusal) group.zonal = undefined;
    if (refusal && !refusal.byPolicy) cycle.note(`${name} chooses its replacements' zones itself. ${refusal.message}`);
    if (moved) await watcher.look();
  }
}

/** When a failed launch is next tried, on the cycle's clock. */
export function nextLaunchAt(cycle: Cycle): number | undefined {
  const due = cycle.advancing ? earliest(cycle.state.groups.map(({ zonal }) => zonal?.failure?.retryAt)) : undefined;
  // One that is overdue had to wait for a termination.
  return due === undefined ? undefined : Math.max(due, cycle.now + cycle.settings.pollIntervalMs);
}
