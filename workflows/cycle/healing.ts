import { givingBack, owed, type Spare, unlaunched } from '../../model/cycle/ledger';
import { earliest } from '../../model/runtime/lists';
import { count, reasonOf } from '../../model/runtime/text';
import { act, observe } from '../runtime/activities';
import { releaseLocks } from '../coordinator/locks';
import { isPatched } from '../runtime/patches';
import { resize } from './capacity';
import type { Cycle } from './cycle';
import type { GroupWatcher } from './group-watcher';
import { changesOf, type GroupState } from './state';

/**
 * Gives surplus back. Lowering desired capacity would let the group choose a victim, so each extra instance is retired
 * by name. The number itself is lowered only for capacity that the group cannot launch.
 */
export async function giveBackSurplus(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  // A target that is still being restored may yet hand its replacement back, or be terminated after all.
  if (cycle.inFlight.some(({ extra }) => !extra)) return;
  for (const group of cycle.state.groups) {
    const { surplus, size, group: name } = group.ledger;
    const beyondMinimum = surplus - Math.max(0, size.desired - size.min);
    if (beyondMinimum > 0) {
      cycle.note(`${name} keeps ${count(beyondMinimum, 'extra instance')}, because its minimum is now ${size.min}`);
      group.ledger = { ...group.ledger, surplus: surplus - beyondMinimum };
    }
    retireExtras(cycle, group, await chooseExtras(cycle, group));
    const missing = Math.min(toGiveBack(group), owed(group.ledger), unlaunched(size));
    if (missing > 0 && (group.ledger.launchProblem || cycle.now >= (launchWaitEnds(cycle, group) ?? Infinity))) {
      if (!(await resize(cycle, group, -missing))) await watcher.look();
      cycle.wake();
    }
  }
}

const toGiveBack = ({ ledger }: GroupState) => ledger.surplus - ledger.retiring.length;

const launchWaitEnds = (cycle: Cycle, { launchAwaitedSince }: GroupState) =>
  launchAwaitedSince === undefined ? undefined : launchAwaitedSince + cycle.settings.launchWaitMs;

/** Until when a spare that is not ready may be kept in the place of a used replacement, for the zones' sake. */
function readinessWaitEnds({ request, settings }: Cycle, { unready }: GroupState): number | undefined {
  const patience = Math.min(request.timeouts.scaleUpMs, settings.launchWaitMs + settings.registrationWaitMs);
  return earliest(Object.values(unready).map(({ since }) => since + patience));
}

const keepsZonesEven = ({ zones = 1 }: GroupState) => zones > 1 && isPatched('thoroughHealing');

/** When healing stops waiting for a launch or a spare, on the cycle's clock. */
export function healingWakesAt(cycle: Cycle): number | undefined {
  const ends = cycle.state.groups
    .filter((group) => toGiveBack(group) > 0)
    .flatMap((group) => [
      launchWaitEnds(cycle, group),
      keepsZonesEven(group) ? readinessWaitEnds(cycle, group) : undefined,
    ]);
  return earliest(ends.filter((end = 0) => end > cycle.now));
}

type Extra = Pick<Spare, 'instanceId' | 'nodeName' | 'zone'>;

/** Those that never joined come first. */
async function chooseExtras(cycle: Cycle, group: GroupState): Promise<Extra[]> {
  const { ledger, imbalance } = group;
  const rank = ({ nodeName, waitingFor }: Spare) => Number(!!nodeName) + Number(!waitingFor);
  if (!keepsZonesEven(group)) return ledger.spares.toSorted((a, b) => rank(a) - rank(b));
  // Where the launches that are owed will land is not known yet.
  if (toGiveBack(group) <= 0 || Math.min(owed(ledger), unlaunched(ledger.size)) > 0) return [];
  return observe(`Choose what ${ledger.group} gives back`).findExtras({
    group: ledger.group,
    amount: toGiveBack(group),
    spares: ledger.spares.map(({ instanceId, waitingFor }) => ({ instanceId, waitingFor })),
    leaving: [...ledger.retiring, ...ledger.gone],
    firstImbalance: imbalance,
    mayWait: cycle.now < (readinessWaitEnds(cycle, group) ?? 0),
  });
}

/** Those that never joined go all at once. Those that may have pods are drained no more at a time than the surge. */
function retireExtras(cycle: Cycle, group: GroupState, extras: Extra[]): void {
  let draining = cycle.inFlight.filter(({ name, instanceId, state }) => name !== instanceId && !state.booked).length;
  for (const { instanceId, nodeName, zone } of extras) {
    if (toGiveBack(group) <= 0 || (nodeName && draining >= cycle.window.surge)) return;
    if (nodeName) draining += 1;
    group.ledger = givingBack(group.ledger, instanceId);
    const name = nodeName ?? instanceId;
    for (const extra of cycle.add([{ instanceId, name, zone, group: group.ledger.group, extra: true }]))
      cycle.retire(extra);
  }
}

/** Lifts the soft taints. It comes before the surplus is given back, so that pods can return to the old nodes. */
export async function unmarkTargets(cycle: Cycle): Promise<void> {
  await orNote(cycle, 'Old nodes may still be tainted', act('Lift the taint from the old nodes').unmarkTargets());
}

/** Undoes the rest. A step that is refused is reported, and does not stop the others. */
export async function restoreSettings(cycle: Cycle): Promise<void> {
  const { groups } = cycle.state;
  const restoreGroup = async (group: GroupState) => {
    const name = group.ledger.group;
    const restore = act(`Restore the settings of ${name}`).releaseGroup(name, changesOf(group), group.imbalance);
    cycle.note(...((await orNote(cycle, `${name} may keep our tags, maximum or suspension`, restore)) ?? []));
  };
  if (groups.length > 0) {
    const unshield = act('Allow scale-down of the replacements').unshieldReplacements();
    await Promise.all([
      orNote(cycle, 'Replacements may stay shielded from scale-down', unshield),
      ...groups.map(restoreGroup),
    ]);
  }
  await releaseLocks(cycle.settings);
}

function orNote<T>(cycle: Cycle, consequence: string, step: Promise<T>): Promise<T | undefined> {
  return step.catch((error: unknown) => {
    cycle.note(`${consequence}: ${reasonOf(error)}`);
    return undefined;
  });
}
