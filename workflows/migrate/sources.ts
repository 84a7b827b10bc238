import { withLowerMin } from '../../model/migrate/migration';
import { count } from '../../model/runtime/text';
import { keepMarks } from '../cycle/capacity';
import type { Cycle, InFlight } from '../cycle/cycle';
import { changesOf } from '../cycle/state';
import { act } from '../runtime/activities';
import { Account } from './account';

// Letting a migration's nodes go.

/** An extra instance has not begun, nor has a node that left its group before its turn. Nothing takes their place. */
const isSettled = ({ kept, begun }: InFlight) => kept !== undefined || !begun;

/** Of these drained nodes, those that may go. One whose instances have been lost waits for others, and can still be restored. */
export function thoseProvidedFor(cycle: Cycle, drained: InFlight[]): InFlight[] {
  const account = Account.of(cycle);
  if (!account) return drained;
  const provided = account.providedFor(drained.filter((target) => !isSettled(target))).map(({ node }) => node);
  return drained.filter((target) => isSettled(target) || provided.includes(target));
}

/**
 * Makes the nodes' instances the destination's own, and room below their groups' desired capacity. The destination's tag
 * says so before any node goes, or `repair` could give back an instance whose node has been terminated.
 */
export async function handOver(cycle: Cycle, account: Account, drained: InFlight[]): Promise<InFlight[]> {
  for (const move of account.providedFor(drained.filter((target) => !isSettled(target)))) account.keep(move);
  await keepMarks(cycle);
  for (const group of cycle.state.groups.filter((each) => each !== account.destination)) {
    const { group: name, size, old } = group.ledger;
    // All at once, so that no node that an autoscaler removes meanwhile can bring the group to its minimum.
    const min = Math.max(0, Math.min(account.state.floors[name] ?? 0, size.desired - old.length));
    if (min >= size.min || !drained.some(({ instanceId }) => old.includes(instanceId))) continue;
    group.changes.min = withLowerMin(min, size.min, group.changes.min);
    await act(`Lower the minimum of ${name} from ${size.min} to ${min}`).lowerMinimum(name, min, changesOf(group));
    group.ledger = { ...group.ledger, size: { ...size, min } };
  }
  return drained.filter(isSettled);
}

/** Says what is left to do. A migration that has succeeded leaves the sources' minimums where it put them. */
export function closeAccount(cycle: Cycle): void {
  const account = Account.of(cycle);
  if (!account) return;
  cycle.note(...account.shortfall());
  if (cycle.state.ending?.phase !== 'Successful') return;
  const { selector, nodeNames, onlyStale } = cycle.request;
  for (const { ledger, changes } of cycle.state.groups.filter((each) => each !== account.destination)) {
    const { group, size } = ledger;
    if (changes.min) cycle.note(`The minimum of ${group} is now ${size.min}. It was ${changes.min[0]}`);
    changes.min = undefined;
    if (size.desired === 0 || selector || nodeNames || onlyStale) continue;
    cycle.note(`${group} has gained ${count(size.desired, 'instance')} meanwhile. Migrate again to move the rest`);
  }
}
