import { owed, paired, type Spare } from '../../model/cycle/ledger';
import { groupBy } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import { mostFurtherLaunches, targetFor } from '../../model/cycle/zones';
import { reserveStarts } from '../gates';
import { isInMaintenanceWindow } from '../gates/maintenance-window';
import { readyToMove, vetMoves } from '../migrate/destination';
import { observe } from '../runtime/activities';
import { isPatched } from '../runtime/patches';
import type { Cycle } from './cycle';
import { noteZoneTies } from './zone-ties';
import type { GroupState, Target } from './state';
import { launchesByZone } from './zonal-launches';
import { goingWithoutReplacement } from '../broken/gate';

interface Pair {
  target: Target;
  spare?: Spare;
  closing?: boolean;
}

/** Begins as many retirements as there are free slots and, unless terminating first, ready replacements. */
export async function fillWindow(cycle: Cycle): Promise<void> {
  let pairs = choosePairs(cycle);
  const vet = cycle.strategy.changesGroup ? vetMoves : pinStranded;
  while (await vet(cycle, pairs)) pairs = choosePairs(cycle);
  const admitted = await reserveStarts(
    cycle,
    pairs.map(({ target }) => target.instanceId),
  );
  pairs = pairs.filter(
    ({ target }) => admitted.includes(target.instanceId) && (isInMaintenanceWindow(cycle) || target.detached),
  );

  // A signal, or a gate's reading, may have come during those checks.
  pairs = pairs.filter(({ target }) => cycle.advancing && target.state.is === 'waiting').slice(0, cycle.startLimit);
  for (const { target, spare, closing } of pairs) {
    const group = cycle.groupOf(target);
    group.ledger = paired(group.ledger, target.instanceId, spare?.instanceId);
    if (spare) group.landed[spare.zone] = (group.landed[spare.zone] ?? 0) + 1;
    target.begun = true;
    target.replacedBy = spare?.instanceId;
    cycle.retire(target, { replacement: spare && { instanceId: spare.instanceId, zone: spare.zone }, closing });
    cycle.state.slots.push({ instanceId: target.instanceId, nodeName: target.name, workloads: [] });
  }
  await retireDeparted(cycle);
  if (cycle.advancing && !cycle.state.shortage) await failIfStranded(cycle);
}

/** A target that is leaving its group by itself needs neither slot nor replacement. One that is set aside, or is back, stays. */
async function retireDeparted(cycle: Cycle): Promise<void> {
  const present = cycle.stillInGroup;
  const departed = cycle.waiting.filter(({ detached, instanceId }) => !detached && !present.has(instanceId));
  if (!cycle.advancing || departed.length === 0) return;
  const ids = departed.map(({ instanceId }) => instanceId);
  const setAside = await observe('See what became of nodes that left their group').findSetAside(ids);
  for (const target of departed.filter(({ state }) => cycle.advancing && state.is === 'waiting')) {
    const why = 'Somebody put it in Standby, or detached it, before its turn';
    if (setAside.includes(target.instanceId)) target.state = { is: 'skipped', why };
    else cycle.retire(target);
  }
}

const isReady = ({ waitingFor }: Spare) => waitingFor === undefined;

function choosePairs(cycle: Cycle): Pair[] {
  const { strategy, request } = cycle;
  const room = Math.min(cycle.window.width - cycle.state.slots.length, cycle.startLimit);
  if (room <= 0 || !cycle.advancing) return [];
  if (strategy.changesGroup)
    return readyToMove(cycle)
      .slice(0, room)
      .map((target) => ({ target }));
  const present = cycle.stillInGroup;
  const queue = cycle.waiting.filter(({ instanceId, detached = false }) =>
    strategy.canStart({ inGroup: present.has(instanceId), detached }),
  );
  if (!strategy.replacesFirst) return queue.slice(0, room).map((target) => ({ target }));

  const pairs: Pair[] = [];
  for (const group of cycle.state.groups) {
    const own = queue.filter((target) => target.group === group.ledger.group);
    const lacking = launchesLacking(cycle, group, own);
    const byZone = launchesByZone(group);
    const invitesLaunches = strategy.usesSurplus && !byZone;
    const lacks = (zone: string) => (invitesLaunches ? (lacking.get(zone) ?? 0) : 0);
    for (const spare of group.ledger.spares.filter(isReady)) {
      const possible = byZone ? own.filter(({ zone }) => zone === spare.zone) : own;
      const target =
        pairs.length < room ? targetFor(spare.zone, possible, lacks, request.order === 'ZoneByZone') : undefined;
      if (!target) continue;
      own.splice(own.indexOf(target), 1);
      pairs.push({ target, spare, closing: invitesLaunches && lacks(target.zone) <= 0 });
      lacking.set(target.zone, lacks(target.zone) - 1);
    }
    if (pairs.length < room) pairs.push(...goingWithoutReplacement(cycle, group, own).map((target) => ({ target })));
  }
  return pairs;
}

/** For each zone: how many of its waiting targets have to invite a launch. The rest give the zone's growth back. */
function launchesLacking(cycle: Cycle, group: GroupState, waiting: Target[]): Map<string, number> {
  // A launch that is owed will go to some zone, so until it shows, the last full count stands.
  if (owed(group.ledger) === 0 || !group.growth) group.growth = growthOf(cycle, group);
  const { growth } = group;
  const byZone = [...groupBy(waiting, ({ zone }) => zone)];
  return new Map(byZone.map(([zone, { length }]) => [zone, length - (growth[zone] ?? 0)]));
}

function growthOf(cycle: Cycle, { ledger, landed }: GroupState): Record<string, number> {
  const growth = { ...landed };
  const add = (zone: string, amount: number) => (growth[zone] = (growth[zone] ?? 0) + amount);
  const present = cycle.stillInGroup;
  for (const { zone } of ledger.spares) add(zone, 1);
  for (const { group, zone, instanceId } of cycle.selected) {
    if (group === ledger.group && !present.has(instanceId)) add(zone, -1);
  }
  return growth;
}

/** Pins the targets whose pods could not follow a replacement into another zone. Returns whether there were any. */
async function pinStranded(cycle: Cycle, pairs: Pair[]): Promise<boolean> {
  const crossing = pairs.flatMap(({ target, spare }) => (spare && spare.zone !== target.zone ? target : []));
  if (crossing.length > 0) await noteZoneTies(crossing);
  return crossing.some(({ pinned }) => pinned);
}

/** With every replacement ready and every slot free, only a further launch can bring one to a pinned target's zone. */
async function failIfStranded(cycle: Cycle): Promise<void> {
  const target = cycle.waiting.find(({ pinned }) => pinned);
  if (!target?.pinned || cycle.state.slots.length > 0 || cycle.startLimit === 0) return;
  const group = cycle.groupOf(target);
  const { ledger, zones = 1, imbalance, further = 0 } = group;
  if (launchesByZone(group) || owed(ledger) > 0 || ledger.spares.length === 0 || !ledger.spares.every(isReady)) return;
  // There may be room by now.
  const pinned = cycle.waiting.filter((each) => each.pinned);
  await noteZoneTies(pinned);
  if (pinned.some((each) => !each.pinned)) {
    cycle.wake();
    return;
  }
  if (cycle.strategy.usesSurplus && further < mostFurtherLaunches(zones, imbalance) && isPatched('zonalLaunches')) {
    group.further = further + 1;
    return;
  }
  const problem = `${some(target.pinned)} on ${target.name} must stay in ${target.zone}, and no node there has room`;
  cycle.end(
    'Failed',
    `${problem}. The replacement landed in ${ledger.spares[0]?.zone ?? ''}. Add capacity in ${target.zone}`,
  );
}
