import { owed } from '../../model/cycle/ledger';
import { mostFurtherLaunches } from '../../model/cycle/zones';
import { isReady, type Move, readyMoves } from '../../model/migrate/allotment';
import { sumBy } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import type { Cycle } from '../cycle/cycle';
import type { Target } from '../cycle/state';
import { noteZoneTies } from '../cycle/zone-ties';
import { launchesByZone } from '../cycle/zonal-launches';
import { observe } from '../runtime/activities';
import { Account } from './account';

// What the destination has to launch, and which nodes may start.

/** The zone of each instance that the nodes that are next lack, and that is not on its way. */
export function zonesToGrowIn(account: Account): string[] {
  const { reachable } = withinReach(account);
  return reachable.flatMap(({ launches }) => launches).slice(owed(account.destination.ledger));
}

/** Splits the moves at the first node that needs an instance in a zone where the destination will not launch one. */
function withinReach(account: Account): { reachable: Move<Target>[]; stranded?: Target } {
  const { destination, state } = account;
  const { ledger, zones = 1, imbalance } = destination;
  const moves = account.moves();
  const unused = ledger.spares.length - sumBy(moves, ({ spares }) => spares.length);
  const hasTried = !launchesByZone(destination) && unused > mostFurtherLaunches(zones, imbalance);
  const at = moves.findIndex(
    ({ node: { pinned, zone }, launches }) => pinned && launches.includes(zone) && (hasTried || !(zone in state.sizes)),
  );
  return at < 0 ? { reachable: moves } : { reachable: moves.slice(0, at), stranded: moves[at]?.node };
}

/** Ends the migration once nothing else is left to do before such a node. */
export async function failIfOutOfReach(cycle: Cycle, account: Account): Promise<void> {
  const { reachable, stranded: target } = withinReach(account);
  const { ledger } = account.destination;
  if (!target || reachable.length > 0 || !cycle.windowIsEmpty || owed(ledger) > 0 || !cycle.advancing) return;
  // There may be room by now.
  await noteZoneTies([target]);
  if (!target.pinned) {
    cycle.wake();
    return;
  }
  const problem = `${some(target.pinned)} on ${target.name} must stay in ${target.zone}, and no node there has room`;
  cycle.end('Failed', `${problem}. ${ledger.group} launches none there. Add capacity in ${target.zone}`);
}

/** The waiting nodes whose instances are ready. */
export function readyToMove(cycle: Cycle): Target[] {
  return readyMoves(Account.of(cycle)?.moves() ?? []).flatMap(({ node }) => (node.state.is === 'waiting' ? node : []));
}

/** Looks at the pods of the nodes that are about to start. Returns whether that changes which may. */
export async function vetMoves(cycle: Cycle, starting: { target: Target }[]): Promise<boolean> {
  const account = Account.of(cycle);
  if (!account || starting.length === 0) return false;
  const moves = account.moves().filter(({ node }) => starting.some(({ target }) => target === node));
  const { ledger } = account.destination;
  const sample = ledger.spares.find(isReady)?.instanceId ?? ledger.others.at(-1) ?? '';
  const targets = moves.map(({ node: { instanceId, name, group, zone } }) => ({ instanceId, name, group, zone }));
  const query = { targets, sample, zones: Object.keys(account.state.sizes), policy: cycle.request.drain };
  const homeless = await observe(`Check that the pods can run in ${ledger.group}`).findHomelessPod(query);
  if (homeless) {
    const problem = `${homeless.pod} on ${homeless.node} ${homeless.why}, so it cannot run in ${ledger.group}`;
    cycle.end('Failed', `${problem}. Change the workload, or the nodes of ${ledger.group}, and migrate again`);
    return true;
  }
  const crossing = moves.flatMap(({ node, spares }) => (spares.some(({ zone }) => zone === node.zone) ? [] : node));
  if (crossing.length > 0) await noteZoneTies(crossing);
  return crossing.some(({ pinned }) => pinned);
}
