import type { VoluntaryCause } from '../../model/causes';
import { retirementId } from '../../model/ids';
import { paired, type Spare, terminated, unpaired, writtenOff } from '../../model/ledger';
import { release } from '../../model/messages';
import type { NodeEnd } from '../../model/reports';
import { DEFAULT_DRAIN } from '../../model/request';
import { count, some } from '../../model/text';
import { act, observe } from '../activities';
import { conditionBy, tell } from '../flow';
import { isInGroup, wantedSurplus } from './capacity';
import type { Cycle, InFlight } from './cycle';
import type { Lookout } from './lookout';
import type { Target } from './state';

interface Pair {
  target: Target;
  spare?: Spare;
}

/** Begins as many retirements as there are free slots and, unless terminating first, ready replacements. */
export async function fillWindow(cycle: Cycle): Promise<void> {
  const pairs = cycle.advancing ? choosePairs(cycle) : [];
  const crossing = pairs.filter(({ target, spare }) => spare && spare.zone !== target.zone);
  if (crossing.length > 0) await refuseToStrand(cycle, crossing);

  // A signal may have come during that check.
  for (const { target, spare } of pairs.filter((pair) => cycle.advancing && pair.target.state.is === 'waiting')) {
    const group = cycle.groupOf(target);
    group.ledger = paired(group.ledger, target.instanceId, spare?.instanceId);
    target.state = { is: 'retiring', replacement: spare?.instanceId };
    cycle.state.slots.push({ instanceId: target.instanceId, nodeName: target.name, workloads: [] });
  }
  // One that has left its group by itself needs neither slot nor replacement, only to be seen off.
  const present = new Set(cycle.state.groups.flatMap(({ ledger }) => ledger.old));
  for (const target of cycle.advancing ? cycle.waiting : []) {
    if (!target.detached && !present.has(target.instanceId)) target.state = { is: 'retiring' };
  }
}

function choosePairs(cycle: Cycle): Pair[] {
  const { strategy, order } = cycle.request;
  const room = Math.max(0, Math.min(cycle.window.width - cycle.state.slots.length, cycle.allowance));
  if (room === 0) return [];
  const queue = cycle.waiting.filter((target) => (strategy === 'Detach' ? target.detached : isInGroup(cycle, target)));
  if (strategy === 'TerminateFirst') return queue.slice(0, room).map((target) => ({ target }));

  const pairs: Pair[] = [];
  for (const { ledger } of cycle.state.groups) {
    for (const spare of ledger.spares.filter(({ waitingFor }) => waitingFor === undefined)) {
      const own = queue.filter(({ group }) => group === ledger.group);
      const [first] = own;
      if (!first || pairs.length === room) break;
      // Retiring in the zone where the replacement landed keeps the zones even, and room for pods with zonal volumes.
      const target =
        first.unhealthy || order === 'ZoneByZone' ? first : (own.find(({ zone }) => zone === spare.zone) ?? first);
      queue.splice(queue.indexOf(target), 1);
      pairs.push({ target, spare });
    }
  }
  return pairs;
}

async function refuseToStrand(cycle: Cycle, pairs: Pair[]): Promise<void> {
  const targets = pairs.map(({ target: { instanceId, name, group, zone } }) => ({ instanceId, name, group, zone }));
  const stranded = await observe('Check for pods tied to their zone').findStrandedPods(targets);
  for (const { target, spare } of pairs) {
    const pods = stranded[target.instanceId];
    if (!pods) continue;
    const problem = `${some(pods)} on ${target.name} must stay in ${target.zone} with its volume, and no node there has room`;
    cycle.end('Failed', `${problem}. The replacement landed in ${spare?.zone ?? ''}. Add capacity in ${target.zone}`);
  }
}

/** Joins the cycle's cause to the retirement of each target that has just been chosen. */
export async function startRetirements(cycle: Cycle): Promise<void> {
  const starting = cycle.inFlight.filter(({ state }) => !state.told);
  if (starting.length === 0) return;
  const { drain, preTerminationChecks: checks, terminationGracePeriodMs, acceptEtcdRisk, timeouts } = cycle.request;
  const plain: VoluntaryCause = {
    kind: 'cycle',
    id: cycle.id,
    drain: DEFAULT_DRAIN,
    checks: [],
    timeoutMs: timeouts.nodeMs,
  };
  const joins = starting.map(({ instanceId, name, group, extra }) => ({
    instance: { instanceId, group, nodeName: name === instanceId ? undefined : name },
    cause: extra ? plain : { ...plain, drain, checks, terminationGracePeriodMs, acceptEtcdRisk },
  }));
  cycle.revision += 1;
  await act(
    `Retire ${some(
      starting.map(({ name }) => name),
      2,
    )}`,
  ).joinRetirements(joins);
  for (const { state } of starting) state.told = { paused: false, timeoutMs: plain.timeoutMs, withdrawn: false };
  cycle.revision += 1;
}

const isUnanswered = ({ state: { released, report } }: InFlight) =>
  released !== undefined && !report?.end && !report?.sizeEffect && (report?.answered ?? 0) < released.serial;

/** Whether a termination may be under way. No other change is made to a group meanwhile. */
export const isReleasing = (cycle: Cycle) => cycle.inFlight.some(isUnanswered);

/** Lets the drained nodes terminate, each with or without a decrement as a fresh read of the ledger has it. */
export async function releaseDrained(cycle: Cycle, lookout: Lookout): Promise<void> {
  const isDrained = (target: InFlight) =>
    target.state.report?.step === 'Drained' &&
    !target.state.report.end &&
    !target.state.skipped &&
    !isUnanswered(target) &&
    (cycle.advancing || target.extra);
  if (isReleasing(cycle) || !cycle.inFlight.some(isDrained)) return;
  await lookout.look();

  const leaving = new Set<string>();
  const shrinking: string[] = [];
  const releases = cycle.inFlight.filter(isDrained).map((target) => {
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
}

/** Books what the retirements have reported, and moves each slot on to waiting for its workloads. */
export function bookReports(cycle: Cycle): void {
  for (const target of cycle.inFlight) {
    const { report, booked } = target.state;
    const group = cycle.groupOf(target);
    if (report?.sizeEffect && !booked) {
      // What AWS takes by itself is booked when a read shows it gone: a spot notice comes two minutes early.
      if (target.state.released) group.ledger = terminated(group.ledger, target.instanceId, report.sizeEffect);
      target.state.booked = !group.ledger.old.includes(target.instanceId);
      target.detached = false;
    }
    if (report?.end) conclude(cycle, target, report.end);
  }
  for (const slot of cycle.state.slots.filter(({ since }) => since === undefined)) {
    const target = cycle.find(slot.instanceId);
    const isOut = target?.state.is === 'done' || (target?.state.is === 'retiring' && target.state.report?.sizeEffect);
    if (target && isOut && hasReplacement(cycle, target)) slot.since = cycle.now;
  }
  cycle.state.slots = cycle.state.ending
    ? []
    : cycle.state.slots.filter((s) => s.since === undefined || s.workloads.length > 0);
}

/** When terminating first, the slot waits for a replacement, and takes one as soon as it is ready. */
function hasReplacement(cycle: Cycle, { instanceId, group: name }: Target): boolean {
  const group = cycle.groupOf({ group: name });
  const { vacated, old, spares } = group.ledger;
  if (cycle.request.strategy !== 'TerminateFirst') return true;
  if (!vacated.includes(instanceId)) return !old.includes(instanceId);
  const spare = spares.find(({ waitingFor }) => waitingFor === undefined);
  if (spare) group.ledger = paired(group.ledger, instanceId, spare.instanceId);
  return spare !== undefined;
}

function conclude(cycle: Cycle, target: InFlight, end: NodeEnd): void {
  const { replacement, skipped } = target.state;
  const concluded: Target = target;
  const group = cycle.groupOf(target);
  cycle.note(...end.notes);
  if (end.outcome === 'done') return void (concluded.state = { is: 'done' });

  cycle.state.slots = cycle.state.slots.filter(({ instanceId }) => instanceId !== target.instanceId);
  if (target.extra) {
    group.ledger = writtenOff(group.ledger, target.instanceId);
    cycle.note(`${target.group} is left one instance too large. ${skipped ?? end.message}`);
  } else {
    group.ledger = unpaired(group.ledger, target.instanceId, replacement, target.detached ?? false);
  }
  if (end.outcome === 'failed') concluded.state = { is: 'failed', why: end.message };
  else
    concluded.state =
      skipped || !cycle.state.ending ? { is: 'skipped', why: skipped ?? end.message } : { is: 'waiting' };

  const failures = cycle.selected.filter(({ state }) => state.is === 'failed').length;
  if (end.outcome !== 'failed' || failures <= cycle.request.failureTolerance) return;
  cycle.end('Failed', failures > 1 ? `${count(failures, 'node')} failed. The last: ${end.message}` : end.message);
}
