import { detached, lost, owed, reattached, resized, unlaunched } from '../../model/cycle/ledger';
import { chunks, groupBy } from '../../model/runtime/lists';
import { withRoomFor } from '../../model/cycle/ownership';
import { count, reasonOf } from '../../model/runtime/text';
import { Account } from '../migrate/account';
import { failIfOutOfReach, zonesToGrowIn } from '../migrate/destination';
import { act } from '../runtime/activities';
import { isPatched } from '../runtime/patches';
import type { Cycle } from './cycle';
import type { GroupWatcher } from './group-watcher';
import { changesOf, type GroupState, type Target } from './state';
import { launchesByZone, launchInZones, launchWhileWanted } from './zonal-launches';

/** AWS' limit. One call to an activity, so that a refusal cannot hide what an earlier call has done. */
const DETACHED_AT_ONCE = 20;

// Every change to a group is made from the cycle's main loop, one after the other.

/** The targets that extra capacity is for: those being retired, then those next in line, as far as the surge allows. */
function covered(cycle: Cycle, leaving: ReadonlySet<string> = new Set()): Target[] {
  if (cycle.state.ending) return [];
  const present = cycle.stillInGroup;
  const isAlive = ({ detached, instanceId }: Target) =>
    (detached === true || present.has(instanceId)) && !leaving.has(instanceId);
  const retiring = cycle.inFlight.filter(
    (target) => target.state.replacement && !target.state.booked && isAlive(target),
  );
  const next = cycle.waiting.filter(isAlive).slice(0, cycle.startLimit);
  return [...retiring, ...next].slice(0, cycle.window.surge);
}

/** How large the group's surplus should be, once the targets in `leaving` have gone. */
export function wantedSurplus(cycle: Cycle, group: GroupState, leaving?: ReadonlySet<string>): number {
  const { ledger, further = 0 } = group;
  if (!cycle.strategy.usesSurplus) return 0;
  const { length } = covered(cycle, leaving).filter((target) => target.group === ledger.group);
  if (length === 0) return 0;
  return launchesByZone(group) ? ledger.spares.length + owed(ledger) : length + further;
}

/** Gets the group to launch replacements for the nodes that are next. */
export function provideReplacements(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  return cycle.strategy.provideReplacements({
    addSurplus: () => addSurplus(cycle, watcher),
    detachNext: () => detachNext(cycle, watcher),
    growDestination: () => growDestination(cycle, watcher),
  });
}

async function addSurplus(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  for (const group of cycle.state.groups) {
    if (launchesByZone(group)) await launchInZones(cycle, group, () => covered(cycle), watcher);
    if (launchesByZone(group)) continue;
    const missing = () => (cycle.advancing ? wantedSurplus(cycle, group) - group.ledger.surplus : 0);
    while (missing() > 0 && !(await resize(cycle, group, missing()))) await watcher.look();
  }
}

async function growDestination(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  const account = Account.of(cycle);
  if (!account) return;
  const group = account.destination;
  await launchWhileWanted(cycle, group, () => zonesToGrowIn(account), watcher);
  const missing = () => (cycle.advancing && !launchesByZone(group) ? zonesToGrowIn(account).length : 0);
  while (missing() > 0 && !(await resize(cycle, group, missing()))) await watcher.look();
  await failIfOutOfReach(cycle, account);
}

/** Returns false if the group was not as the ledger has it, and nothing was changed. */
export async function resize(cycle: Cycle, group: GroupState, by: number): Promise<boolean> {
  const { group: name, size } = group.ledger;
  const change = { serial: ++cycle.state.serial, from: size.desired, to: size.desired + by };
  makeRoom(group, change.to);
  const summary = `Set desired capacity of ${name} from ${change.from} to ${change.to}`;
  const outcome = await act(summary).setDesired(name, change, changesOf(group));
  if (outcome === 'moved') return false;
  if (outcome === 'unclear') {
    const doubt = `It is not certain that ${name} went from ${change.from} to ${change.to}`;
    cycle.note(`${doubt}, so it may be left ${count(Math.abs(by), 'instance')} too large`);
    // Recorded so that the doubt costs spare capacity, never a node: a raise as not made, a cut as made.
    if (by > 0) return false;
  }
  group.ledger = resized(group.ledger, by);
  group.ledger.size.max = Math.max(size.max, change.to);
  return true;
}

/** Notes that the maximum is about to be raised, before it is. */
function makeRoom(group: GroupState, desired: number): void {
  group.changes.max = withRoomFor(desired, group.ledger.size.max, group.changes.max);
}

/** Somebody has removed a detached node's replacement with a decrement, so the group would never launch another. */
async function askAgain(cycle: Cycle, group: GroupState, watcher: GroupWatcher): Promise<void> {
  const { surplus, group: name } = group.ledger;
  const missing = owed(group.ledger) - unlaunched(group.ledger.size);
  if (await resize(cycle, group, missing)) {
    // It takes a detached node's place, so it is not ours to give back.
    group.ledger = { ...group.ledger, surplus };
    group.recorded = undefined;
    cycle.note(`Somebody else took ${count(missing, 'replacement')} of ${name} back, which the cycle asked for again`);
  } else {
    await watcher.look();
    cycle.wake();
  }
}

async function detachNext(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  for (const group of cycle.state.groups) {
    const isShort = cycle.advancing && owed(group.ledger) > unlaunched(group.ledger.size);
    if (isShort && isPatched('changesByOthers')) await askAgain(cycle, group, watcher);
  }
  const next = covered(cycle).filter((target) => target.state.is === 'waiting' && !target.detached);
  const batches = [...groupBy(next, ({ group }) => group)].flatMap(([name, all]) =>
    chunks(all, DETACHED_AT_ONCE).map((targets) => ({ name, targets })),
  );
  for (const { name, targets } of batches) {
    if (!cycle.advancing) return;
    const ids = targets.map(({ instanceId }) => instanceId);
    const out = await act(`Detach ${count(ids.length, 'instance')} from ${name}`).detachInstances(name, ids);
    for (const target of targets.filter(({ instanceId }) => out.includes(instanceId))) {
      const group = cycle.groupOf(target);
      target.detached = true;
      group.ledger = detached(group.ledger, target.instanceId);
    }
  }
}

/** Puts back the detached instances that are not going to be retired after all. */
export async function reattachKeptNodes(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  const isKept = ({ state: { is } }: Target) =>
    is === 'skipped' || is === 'failed' || (is === 'waiting' && cycle.state.ending);
  for (const target of cycle.state.targets.filter((each) => each.detached && isKept(each))) {
    const group = cycle.groupOf(target);
    await watcher.look();
    const outcome = await reattach(cycle, target, watcher);
    target.detached = false;
    const { instanceId } = target;
    group.ledger = outcome === 'attached' ? reattached(group.ledger, instanceId) : lost(group.ledger, instanceId);
    const { size } = group.ledger;
    if (outcome === 'attached') size.max = Math.max(size.max, size.desired);
  }
}

async function reattach(cycle: Cycle, target: Target, watcher: GroupWatcher): Promise<'attached' | 'gone' | 'refused'> {
  const group = cycle.groupOf(target);
  const { desired, max } = group.ledger.size;
  makeRoom(group, desired + 1);
  try {
    const attach = act(`Attach ${target.instanceId} again`);
    return await attach.reattachInstance(target.group, target.instanceId, changesOf(group));
  } catch (error) {
    if (isPatched('thoroughHealing')) {
      await watcher.look();
      // Somebody has used up the room that was made.
      const now = group.ledger.size;
      if (now.desired > desired || now.max < max) return reattach(cycle, target, watcher);
    }
    cycle.note(`${target.name} is left outside ${target.group}: ${reasonOf(error)}`);
    return 'refused';
  }
}

/** Shields new replacements from the autoscaler, and keeps each group's tag in step with its ledger. */
export async function keepMarks(cycle: Cycle): Promise<void> {
  for (const group of cycle.state.groups) {
    const { ledger } = group;
    const registered = ledger.spares.filter(({ nodeName }) => nodeName !== undefined);
    const exposed = registered.filter(({ instanceId }) => !group.shielded.includes(instanceId));
    group.shielded = registered.map(({ instanceId }) => instanceId);
    if (exposed.length > 0 && !cycle.state.ending) {
      await act(`Shield ${count(exposed.length, 'replacement')} from scale-down`).shieldReplacements(exposed);
    }
    if (group.lost === 'tags') {
      [group.lost, group.recorded] = [undefined, ledger.surplus];
      await act(`Claim ${ledger.group} again`).claimGroup(ledger.group, changesOf(group));
    }
    if (group.recorded !== ledger.surplus && !group.lost) {
      group.recorded = ledger.surplus;
      await act(`Record a surplus of ${ledger.surplus} on ${ledger.group}`).recordChanges(
        ledger.group,
        changesOf(group),
      );
    }
  }
}
