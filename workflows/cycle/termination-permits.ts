import { retirementId } from '../../model/runtime/ids';
import { owed } from '../../model/cycle/ledger';
import { earliest } from '../../model/runtime/lists';
import { permitTermination } from '../../model/messages';
import { Account } from '../migrate/account';
import { handOver, thoseProvidedFor } from '../migrate/sources';
import { conditionBy } from '../runtime/cancellation';
import { sendSignal } from '../runtime/signals';
import { isPatched } from '../runtime/patches';
import { wantedSurplus } from './capacity';
import type { Cycle, InFlight } from './cycle';
import type { GroupState } from './state';
import { launchesByZone } from './zonal-launches';

const isUnanswered = ({ state: { released, report } }: InFlight) =>
  released !== undefined && !report?.end && !report?.sizeEffect && (report?.answered ?? 0) < released.serial;

/** Whether a termination may be under way. No other change is made to a group meanwhile. */
export const isTerminating = (cycle: Cycle) => cycle.inFlight.some(isUnanswered);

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

export const nextPermitAt = (cycle: Cycle) =>
  earliest(drainedTargets(cycle).map((target) => yieldsUntil(cycle, target)));

/**
 * Such a node is terminated without a decrement, so that the group launches into its zone. Healing then gives back an
 * instance of a fuller zone.
 */
function wouldLeaveZoneShort(group: GroupState, { zone, extra }: InFlight, shrinking: InFlight[]): boolean {
  const { ledger, imbalance, zones = 1 } = group;
  const size = ledger.size.byZone?.[zone];
  if (size === undefined || extra || imbalance > 1 || launchesByZone(group)) return false;
  const left = size - 1 - shrinking.filter((other) => other.zone === zone).length;
  return zones > 1 && left < Math.floor((ledger.size.desired - ledger.surplus) / zones) && isPatched('thoroughHealing');
}

/** Lets the drained nodes terminate, each with or without a decrement as a fresh read of the ledger has it. */
export async function permitTerminations(cycle: Cycle, watcher: { look(): Promise<void> }): Promise<void> {
  const due = () =>
    thoseProvidedFor(
      cycle,
      drainedTargets(cycle).filter((target) => yieldsUntil(cycle, target) === undefined),
    );
  if (isTerminating(cycle) || due().length === 0) return;
  await watcher.look();
  const account = Account.of(cycle);
  const moved = account && (await handOver(cycle, account, due()));

  const leaving = new Set<string>();
  const shrinking: InFlight[] = [];
  const permits = due()
    .filter((target) => moved?.includes(target) ?? true)
    .map((target) => {
      const group = cycle.groupOf(target);
      const { surplus, size, retiring } = group.ledger;
      const earlier = shrinking.filter((other) => other.group === target.group);
      const promised = earlier.length;
      leaving.add(target.instanceId);
      const givesSurplusBack = () =>
        surplus - promised > wantedSurplus(cycle, group, leaving) &&
        size.desired - promised > size.min &&
        !wouldLeaveZoneShort(group, target, earlier);
      const shrink = retiring.includes(target.instanceId) && (target.kept !== undefined || givesSurplusBack());
      if (shrink) shrinking.push(target);
      target.state.released = { serial: ++cycle.state.serial, shrink };
      return sendSignal(retirementId(cycle.settings.cluster, target.instanceId), permitTermination, {
        ...target.state.released,
        cause: cycle.id,
      });
    });
  await Promise.all(permits);
  await conditionBy(() => !isTerminating(cycle), Date.now() + cycle.settings.livenessIntervalMs);
  // A node that was yielding to these may go now.
  cycle.wake();
}
