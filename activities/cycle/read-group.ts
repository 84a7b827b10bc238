import { isDeepStrictEqual } from 'node:util';
import type { Group, Member, ScalingActivity } from '../../model/clients/aws';
import { compare, type GroupView, type Ledger, reconcile, type Size } from '../../model/cycle/ledger';
import { CYCLE_TAG, LEDGER_TAG } from '../../model/cycle/ownership';
import { explainResize } from '../../model/cycle/resizes';
import { sizesByZone } from '../../model/cycle/zones';
import type { Task } from '../runtime/task';

export interface GroupReading {
  group: Group;
  view: Omit<GroupView, 'fresh'> & { fresh: Member[] };
  /** The ledger or the group's tags have to be brought up to date. */
  differs: boolean;
  /** It may be older than the ledger, so a difference proves nothing. */
  mayBeOld?: boolean;
}

export interface ReadOptions {
  /** The cycle is about to act on the answer, even if that shows nothing new. */
  mustBeCurrent: boolean;
  /** The workflow knows `GroupView.byOthers`, and asks for a current read itself when a plain one differs. */
  reportsOthers: boolean;
}

/**
 * Compares a group with its ledger. A plain read may be older than what the ledger knows, so it is believed only where
 * it agrees. Any difference is taken from a current read.
 */
export async function readGroup(task: Task, ledger: Ledger, options: ReadOptions): Promise<GroupReading> {
  const readingOf = (group: Group): GroupReading => {
    const { byOthers, ...view } = compare(ledger, group);
    const untagged = !group.isBeingDeleted && !(CYCLE_TAG in group.tags && LEDGER_TAG in group.tags);
    const told = options.reportsOthers ? { ...byOthers, untagged, deleted: group.isBeingDeleted } : undefined;
    const reading = { group, view: { ...view, byOthers: told } };
    return { ...reading, differs: Boolean(told?.untagged) || differs(ledger, reading) };
  };
  if (!options.mustBeCurrent) {
    const plain = readingOf((await task.fleet.findGroup(ledger.group)) ?? deletedGroup(ledger.group));
    if (!plain.differs || options.reportsOthers)
      return { ...plain, view: { ...plain.view, forgotten: [] }, mayBeOld: true };
  }

  const at = Date.now();
  const group = options.reportsOthers
    ? ((await task.fleet.findCurrentGroup(ledger.group, task)) ?? deletedGroup(ledger.group))
    : await task.fleet.currentGroup(ledger.group, task);
  const current: GroupReading = readingOf(group);
  const { view } = current;
  view.size = { ...view.size, at, byZone: sizesByZone(group), launchedFrom: undefined };
  if (view.byOthers && !group.isBeingDeleted) view.byOthers.setSize = await wasSizeSet(task, ledger, view);
  return current;
}

function differs(ledger: Ledger, { group, view }: Omit<GroupReading, 'differs'>): boolean {
  const fresh = view.fresh.map(({ instanceId, zone }) => ({ instanceId, zone, checksPassed: 0 }));
  // Only an instance that went to a warm pool can come back, so otherwise there is no hurry to forget one.
  const facts = ({ size, surplus, old, vacated, others, spares, gone }: Ledger) => [
    [size.min, size.max, size.desired, size.live, surplus, group.hasWarmPool ? gone.length : 0],
    [old, vacated, others, spares.map(({ instanceId }) => instanceId).sort()],
  ];
  return !isDeepStrictEqual(facts(ledger), facts(reconcile(ledger, { ...view, fresh })));
}

/**
 * From when on a group's scaling activities may be news to its ledger. A ledger that the first release opened has no
 * time, and the worker's clock and AWS' may differ.
 */
export const activitiesSince = ({ scheduledAt, settings }: Task, { at }: Size) =>
  (at ?? scheduledAt - settings.launchWaitMs) - 2 * settings.settleMs;

/** Whether somebody has set desired capacity to a number of their own. If the activities never say, it counts as that. */
async function wasSizeSet(task: Task, ledger: Ledger, view: GroupReading['view']): Promise<boolean> {
  if (ledger.surplus === 0 || view.size.desired === ledger.size.desired) return false;
  const since = activitiesSince(task, ledger.size);
  const explain = (activities: ScalingActivity[]) =>
    explainResize(
      ledger,
      view,
      activities.filter(({ startedAt }) => startedAt >= since),
    );
  // 'absolute' is the safe answer, but costs the surplus, and an activity that tells otherwise may be about to show.
  const concludeAt = Date.now() + 3 * task.settings.settleMs;
  const shows = (activities: ScalingActivity[]) =>
    Date.now() < concludeAt ? explain(activities) === 'relative' : explain(activities) !== undefined;
  return explain(await task.fleet.activitiesShowing({ group: ledger.group, since }, shows, task)) !== 'relative';
}

const deletedGroup = (name: string): Group => ({
  ...{ name, min: 0, max: 0, desired: 0, zones: [], members: [], sources: [], suspended: [], tags: {} },
  ...{ isWeighted: false, hasWarmPool: false, usesBalancerHealth: false, targetGroups: [], classicBalancers: [] },
  isBeingDeleted: true,
});
