import type { GroupChanges } from '../../activities/resize';
import { detached, lost, reattached, resized } from '../../model/ledger';
import { chunks, groupBy } from '../../model/lists';
import { withRoomFor } from '../../model/ownership';
import { count, reasonOf } from '../../model/text';
import { act } from '../activities';
import type { Cycle } from './cycle';
import type { Lookout } from './lookout';
import type { GroupState, Target } from './state';

/** AWS' limit. One call to an activity, so that a refusal cannot hide what an earlier call has done. */
const DETACHED_AT_ONCE = 20;

// Every change to a group is made from the cycle's main loop, one after the other.

export const changesOf = ({ ledger, changes }: GroupState): GroupChanges => ({
  surplus: ledger.surplus,
  desired: ledger.size.desired,
  at: Date.now(),
  ...changes,
});

/** The targets that extra capacity is for: those being retired, then those next in line, as far as the surge allows. */
function covered(cycle: Cycle, leaving: ReadonlySet<string> = new Set()): Target[] {
  if (cycle.state.ending) return [];
  const present = cycle.stillInGroup;
  const isAlive = ({ detached, instanceId }: Target) =>
    (detached === true || present.has(instanceId)) && !leaving.has(instanceId);
  const retiring = cycle.inFlight.filter(
    (target) => target.state.replacement && !target.state.booked && isAlive(target),
  );
  const next = cycle.waiting.filter(isAlive).slice(0, cycle.allowance);
  return [...retiring, ...next].slice(0, cycle.window.surge);
}

/** How large the group's surplus should be, once the targets in `leaving` have gone. */
export function wantedSurplus(cycle: Cycle, { ledger }: GroupState, leaving?: ReadonlySet<string>): number {
  if (cycle.request.strategy !== 'Surge') return 0;
  return covered(cycle, leaving).filter(({ group }) => group === ledger.group).length;
}

/** Gets the group to launch replacements for the nodes that are next. */
export async function provideReplacements(cycle: Cycle, lookout: Lookout): Promise<void> {
  if (cycle.request.strategy === 'Detach') await detachNext(cycle);
  for (const group of cycle.state.groups) {
    const missing = () => (cycle.advancing ? wantedSurplus(cycle, group) - group.ledger.surplus : 0);
    while (missing() > 0 && !(await resize(cycle, group, missing()))) await lookout.look();
  }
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
    // Booked so that the doubt costs spare capacity, never a node: a raise as not made, a cut as made.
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

async function detachNext(cycle: Cycle): Promise<void> {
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
export async function reattachSpared(cycle: Cycle, lookout: Lookout): Promise<void> {
  const isSpared = ({ state: { is } }: Target) =>
    is === 'skipped' || is === 'failed' || (is === 'waiting' && cycle.state.ending);
  for (const target of cycle.state.targets.filter((each) => each.detached && isSpared(each))) {
    const group = cycle.groupOf(target);
    const { instanceId } = target;
    await lookout.look();
    const { desired, max } = group.ledger.size;
    makeRoom(group, desired + 1);
    const outcome = await act(`Attach ${instanceId} again`)
      .reattachInstance(target.group, instanceId, changesOf(group))
      .catch((error: unknown) => cycle.note(`${target.name} is left outside ${target.group}: ${reasonOf(error)}`));
    target.detached = false;
    group.ledger = outcome === 'attached' ? reattached(group.ledger, instanceId) : lost(group.ledger, instanceId);
    if (outcome === 'attached') group.ledger.size.max = Math.max(max, desired + 1);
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
    if (group.recorded !== ledger.surplus) {
      group.recorded = ledger.surplus;
      await act(`Record a surplus of ${ledger.surplus} on ${ledger.group}`).recordChanges(
        ledger.group,
        changesOf(group),
      );
    }
  }
}
