import { retirementId } from '../../model/ids';
import { owed } from '../../model/ledger';
import { earliest } from '../../model/lists';
import { release } from '../../model/messages';
import { conditionBy, tell } from '../flow';
import { wantedSurplus } from './capacity';
import type { Cycle, InFlight } from './cycle';

const isUnanswered = ({ state: { released, report } }: InFlight) =>
  released !== undefined && !report?.end && !report?.sizeEffect && (report?.answered ?? 0) < released.serial;

/** Whether a termination may be under way. No other change is made to a group meanwhile. */
export const isReleasing = (cycle: Cycle) => cycle.inFlight.some(isUnanswered);

function drainedTargets(cycle: Cycle): InFlight[] {
  return cycle.inFlight.filter((target) => {
    const { report, skipped } = target.state;
    return (
      report?.step === 'Drained' &&
      !report.end &&
      !skipped &&
      !isUnanswered(target) &&
      (cycle.advancing || target.extra)
    );
  });
}

/**
 * A node of the last window lets those before it terminate first, and their replacements launch: the group launches
 * into its emptiest zone, and must not find this node's to be that. It does not wait long, nor for one that is stuck.
 */
function yieldsUntil(cycle: Cycle, { group, zone, state }: InFlight): number | undefined {
  if (!state.closing || !cycle.selected.some((other) => other.state.is === 'waiting')) return undefined;
  const { launchWaitMs, settleMs } = cycle.settings;
  const patience = cycle.inFlight
    .filter(
      (other) => other.group === group && other.zone !== zone && other.state.closing === false && !other.state.booked,
    )
    .map(({ state: { blockedSince = Infinity } }) => blockedSince + 2 * settleMs);
  const { ledger } = cycle.groupOf({ group });
  const spansZones = cycle.selected.some((other) => other.group === group && other.zone !== zone);
  if (spansZones && owed(ledger) > 0 && !ledger.launchProblem) patience.push(Infinity);
  const until = Math.min((state.report?.since ?? 0) + launchWaitMs, Math.max(0, ...patience));
  return until > Date.now() ? until : undefined;
}

export const nextReleaseAt = (cycle: Cycle) =>
  earliest(drainedTargets(cycle).map((target) => yieldsUntil(cycle, target)));

/** Lets the drained nodes terminate, each with or without a decrement as a fresh read of the ledger has it. */
export async function releaseDrained(cycle: Cycle, lookout: { look(): Promise<void> }): Promise<void> {
  const due = () => drainedTargets(cycle).filter((target) => yieldsUntil(cycle, target) === undefined);
  if (isReleasing(cycle) || due().length === 0) return;
  await lookout.look();

  const leaving = new Set<string>();
  const shrinking: string[] = [];
  const releases = due().map((target) => {
    const group = cycle.groupOf(target);
    const { surplus, size, retiring } = group.ledger;
    const promised = shrinking.filter((name) => name === target.group).length;
    leaving.add(target.instanceId);
    const shrink =
      retiring.includes(target.instanceId) &&
      surplus - promised > wantedSurplus(cycle, group, leaving) &&
      size.desired - promised > size.min;
    if (shrink) shrinking.push(target.group);
    target.state.released = { serial: ++cycle.state.serial, shrink };
    return tell(retirementId(cycle.settings.cluster, target.instanceId), release, {
      ...target.state.released,
      cause: cycle.id,
    });
  });
  await Promise.all(releases);
  await conditionBy(() => !isReleasing(cycle), Date.now() + cycle.settings.livenessIntervalMs);
  // A node that was yielding to these may go now.
  cycle.stir();
}
