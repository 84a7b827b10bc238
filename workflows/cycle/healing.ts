import { givingBack, owed, unlaunched } from '../../model/ledger';
import { earliest } from '../../model/lists';
import { count, reasonOf } from '../../model/text';
import { act } from '../activities';
import { handBack } from '../flow';
import { changesOf, resize } from './capacity';
import type { Cycle } from './cycle';
import type { Lookout } from './lookout';
import type { GroupState } from './state';

/**
 * Gives surplus back. Lowering desired capacity would let the group choose a victim, so each extra instance is retired
 * by name. The number itself is lowered only for capacity that the group cannot launch.
 */
export async function giveBackSurplus(cycle: Cycle, lookout: Lookout): Promise<void> {
  // A target that is still being restored may yet hand its replacement back, or be terminated after all.
  if (cycle.inFlight.some(({ extra }) => !extra)) return;
  for (const group of cycle.state.groups) {
    const { surplus, size, group: name } = group.ledger;
    const beyondMinimum = surplus - Math.max(0, size.desired - size.min);
    if (beyondMinimum > 0) {
      cycle.note(`${name} keeps ${count(beyondMinimum, 'extra instance')}, because its minimum is now ${size.min}`);
      group.ledger = { ...group.ledger, surplus: surplus - beyondMinimum };
    }
    retireSpares(cycle, group);
    const missing = Math.min(toGiveBack(group), owed(group.ledger), unlaunched(size));
    if (missing > 0 && (group.ledger.launchProblem || cycle.now >= (launchWaitEnds(cycle, group) ?? Infinity))) {
      if (!(await resize(cycle, group, -missing))) await lookout.look();
      cycle.stir();
    }
  }
}

const toGiveBack = ({ ledger }: GroupState) => ledger.surplus - ledger.retiring.length;

const launchWaitEnds = (cycle: Cycle, { launchAwaitedSince }: GroupState) =>
  launchAwaitedSince === undefined ? undefined : launchAwaitedSince + cycle.settings.launchWaitMs;

/** When healing stops waiting for a launch, on the cycle's clock. */
export function healingWakesAt(cycle: Cycle): number | undefined {
  const ends = cycle.state.groups.map((group) => (toGiveBack(group) > 0 ? launchWaitEnds(cycle, group) : undefined));
  return earliest(ends.filter((end = 0) => end > cycle.now));
}

/** Those that never joined go first, and all at once; those that may have pods keep to the window. */
function retireSpares(cycle: Cycle, group: GroupState): void {
  const rank = ({ nodeName, waitingFor }: { nodeName?: string; waitingFor?: string }) =>
    Number(!!nodeName) + Number(!waitingFor);
  let draining = cycle.inFlight.filter(({ name, instanceId, state }) => name !== instanceId && !state.booked).length;
  for (const { instanceId, nodeName, zone } of [...group.ledger.spares].sort((a, b) => rank(a) - rank(b))) {
    if (toGiveBack(group) <= 0 || (nodeName && draining >= cycle.window.surge)) return;
    if (nodeName) draining += 1;
    group.ledger = givingBack(group.ledger, instanceId);
    const name = nodeName ?? instanceId;
    cycle.add([{ instanceId, name, zone, group: group.ledger.group, extra: true, state: { is: 'retiring' } }]);
  }
}

/** Lifts the soft taints. It comes before the surplus is given back, so that pods can return to the old nodes. */
export async function unmarkTargets(cycle: Cycle): Promise<void> {
  await orNote(cycle, 'Old nodes may still be tainted', act('Lift the taint from the old nodes').unmarkTargets());
}

/** Undoes the rest. A step that is refused is reported, and does not stop the others. */
export async function tidyUp(cycle: Cycle): Promise<void> {
  const { groups } = cycle.state;
  const releaseGroup = async (group: GroupState) => {
    const name = group.ledger.group;
    const release = act(`Restore the settings of ${name}`).releaseGroup(name, changesOf(group), group.imbalance);
    cycle.note(...((await orNote(cycle, `${name} may keep our tags, maximum or suspension`, release)) ?? []));
  };
  if (groups.length > 0) {
    const unshield = act('Allow scale-down of the replacements').unshieldReplacements();
    await Promise.all([
      orNote(cycle, 'Replacements may stay shielded from scale-down', unshield),
      ...groups.map(releaseGroup),
    ]);
  }
  await handBack(cycle.settings);
}

function orNote<T>(cycle: Cycle, consequence: string, step: Promise<T>): Promise<T | undefined> {
  return step.catch((error: unknown) => {
    cycle.note(`${consequence}: ${reasonOf(error)}`);
    return undefined;
  });
}
