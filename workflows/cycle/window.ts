import type { VoluntaryCause } from '../../model/causes';
import { owed, paired, type Spare } from '../../model/ledger';
import { groupBy } from '../../model/lists';
import { DEFAULT_DRAIN } from '../../model/request';
import { some } from '../../model/text';
import { targetFor } from '../../model/zones';
import { act, observe } from '../activities';
import type { Cycle } from './cycle';
import type { GroupState, Target } from './state';
import { claimRoom } from './terms';

interface Pair {
  target: Target;
  spare?: Spare;
  closing?: boolean;
}

/** Begins as many retirements as there are free slots and, unless terminating first, ready replacements. */
export async function fillWindow(cycle: Cycle): Promise<void> {
  let pairs = choosePairs(cycle);
  while (await pinStranded(cycle, pairs)) pairs = choosePairs(cycle);
  const admitted = await claimRoom(
    cycle,
    pairs.map(({ target }) => target.instanceId),
  );
  pairs = pairs.filter(({ target }) => admitted.includes(target.instanceId) && (cycle.isOpen || target.detached));

  // A signal may have come during those checks.
  for (const { target, spare, closing } of pairs.filter(
    (pair) => cycle.advancing && pair.target.state.is === 'waiting',
  )) {
    const group = cycle.groupOf(target);
    group.ledger = paired(group.ledger, target.instanceId, spare?.instanceId);
    if (spare) group.landed[spare.zone] = (group.landed[spare.zone] ?? 0) + 1;
    target.begun = true;
    cycle.retire(target, { replacement: spare && { instanceId: spare.instanceId, zone: spare.zone }, closing });
    cycle.state.slots.push({ instanceId: target.instanceId, nodeName: target.name, workloads: [] });
  }
  await seeOffDeparted(cycle);
  if (cycle.advancing && !cycle.state.shortage) await failIfStranded(cycle);
}

/** A target that is leaving its group by itself needs neither slot nor replacement. One that is only set aside stays. */
async function seeOffDeparted(cycle: Cycle): Promise<void> {
  const present = cycle.stillInGroup;
  const departed = cycle.waiting.filter(({ detached, instanceId }) => !detached && !present.has(instanceId));
  if (!cycle.advancing || departed.length === 0) return;
  const ids = departed.map(({ instanceId }) => instanceId);
  const setAside = await observe('See what became of nodes that left their group').findSetAside(ids);
  for (const target of departed.filter(({ state }) => cycle.advancing && state.is === 'waiting')) {
    const why = 'Somebody put it in Standby, or detached it';
    if (setAside.includes(target.instanceId)) target.state = { is: 'skipped', why };
    else cycle.retire(target);
  }
}

const isReady = ({ waitingFor }: Spare) => waitingFor === undefined;

function choosePairs(cycle: Cycle): Pair[] {
  const { strategy, order } = cycle.request;
  const room = Math.min(cycle.window.width - cycle.state.slots.length, cycle.allowance);
  if (room <= 0 || !cycle.advancing) return [];
  const present = cycle.stillInGroup;
  const queue = cycle.waiting.filter((target) =>
    strategy === 'Detach' ? target.detached : present.has(target.instanceId),
  );
  if (strategy === 'TerminateFirst') return queue.slice(0, room).map((target) => ({ target }));

  const pairs: Pair[] = [];
  for (const group of cycle.state.groups) {
    const own = queue.filter((target) => target.group === group.ledger.group);
    const lacking = launchesLacking(cycle, group, own);
    const lacks = (zone: string) => (strategy === 'Surge' ? (lacking.get(zone) ?? 0) : 0);
    for (const spare of group.ledger.spares.filter(isReady)) {
      const target = pairs.length < room ? targetFor(spare.zone, own, lacks, order === 'ZoneByZone') : undefined;
      if (!target) continue;
      own.splice(own.indexOf(target), 1);
      pairs.push({ target, spare, closing: strategy === 'Surge' && lacks(target.zone) <= 0 });
      lacking.set(target.zone, lacks(target.zone) - 1);
    }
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
  if (crossing.length > 0) await pin(crossing);
  return crossing.some(({ pinned }) => pinned);
}

async function pin(candidates: Target[]): Promise<void> {
  const targets = candidates.map(({ instanceId, name, group, zone }) => ({ instanceId, name, group, zone }));
  const stranded = await observe('Check for pods tied to their zone').findStrandedPods(targets);
  for (const target of candidates) target.pinned = stranded[target.instanceId];
}

/** With every replacement ready and every slot free, nothing is left that could bring one to a pinned target's zone. */
async function failIfStranded(cycle: Cycle): Promise<void> {
  const target = cycle.waiting.find(({ pinned }) => pinned);
  if (!target?.pinned || cycle.state.slots.length > 0 || cycle.allowance === 0) return;
  const { ledger } = cycle.groupOf(target);
  if (owed(ledger) > 0 || ledger.spares.length === 0 || !ledger.spares.every(isReady)) return;
  // There may be room by now.
  const pinned = cycle.waiting.filter((each) => each.pinned);
  await pin(pinned);
  if (pinned.some((each) => !each.pinned)) {
    cycle.stir();
    return;
  }
  const problem = `${some(target.pinned)} on ${target.name} must stay in ${target.zone} with its volume, and no node there has room`;
  cycle.end(
    'Failed',
    `${problem}. The replacement landed in ${ledger.spares[0]?.zone ?? ''}. Add capacity in ${target.zone}`,
  );
}

/** Joins the cycle's cause to the retirement of each target that has just been chosen. */
export async function startRetirements(cycle: Cycle): Promise<void> {
  const starting = cycle.inFlight.filter(({ state }) => !state.told);
  for (const targets of groupBy(starting, ({ extra }) => String(extra)).values()) {
    const cause = causeFor(cycle, { extra: targets[0]?.extra });
    const instances = targets.map(({ instanceId, name, group }) => ({
      instanceId,
      group,
      nodeName: name === instanceId ? undefined : name,
    }));
    const names = targets.map(({ name }) => name);
    cycle.revision += 1;
    await act(`Retire ${some(names, 2)}`).joinRetirements(instances, cause);
    for (const { state } of targets) state.told = { paused: false, timeoutMs: cause.timeoutMs, withdrawn: false };
    cycle.revision += 1;
  }
}

/** An extra instance gets a plain drain: the request's checks and waits are meant for the old nodes. */
function causeFor(cycle: Cycle, target: Pick<Target, 'extra'>): VoluntaryCause {
  const { drain, preTerminationChecks: checks, terminationGracePeriodMs, acceptEtcdRisk } = cycle.request;
  return {
    kind: 'cycle',
    id: cycle.id,
    startedAt: cycle.state.startedAt,
    timeoutMs: cycle.timeoutFor(target),
    ...(target.extra
      ? { drain: DEFAULT_DRAIN, checks: [] }
      : { drain, checks, terminationGracePeriodMs, acceptEtcdRisk }),
  };
}
