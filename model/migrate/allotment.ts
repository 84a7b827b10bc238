import type { Spare } from '../cycle/ledger';
import type { Zoned } from '../cycle/zones';
import { groupBy } from '../runtime/lists';
import { instancesFor } from './migration';

/** How a migration stands with its destination. */
export interface Balance {
  ratio: number;
  /** How many nodes have moved, and how many instances the destination keeps for them. */
  moved: number;
  kept: number;
  /** How many instances each of the destination's zones has, without the spares. */
  sizes: Record<string, number>;
  spares: Spare[];
}

export interface Queue<T> {
  /** Nodes that are being retired, and have not moved yet. */
  begun: T[];
  waiting: T[];
  /** How many of the waiting ones to provide for. */
  most: number;
  /** They go in the order given, and each gets an instance in its own zone if the destination has that. */
  inOrder: boolean;
}

/** What takes a node's place. With a ratio below 1 that may be nothing new: an earlier node's instance has room. */
export interface Move<T> {
  node: T;
  spares: Spare[];
  /** The zone of each instance that is still to be launched. */
  launches: string[];
}

/**
 * Says which nodes go next, and which instances are for each. Nothing of it is remembered, so a spare that is lost is
 * simply missing from the next answer.
 *
 * Auto Scaling evens out a group's zones by terminating nodes of its own choosing, and a migration may be aborted at
 * any point. So nodes leave the fullest zone first, and instances go to the emptiest, which is the node's own wherever
 * both can hold.
 */
export function allot<T extends Zoned>(balance: Balance, { begun, waiting, most, inOrder }: Queue<T>): Move<T>[] {
  const free = [...balance.spares];
  const sizes = { ...balance.sizes };
  let { moved, kept } = balance;
  const sizeOf = (zone: string) => sizes[zone] ?? Infinity;
  const hasSpareIn = (zone: string) => free.some((spare) => spare.zone === zone);

  function provideFor(node: T, hasBegun: boolean): Move<T> {
    const move: Move<T> = { node, spares: [], launches: [] };
    // Once it has begun, the instance in its zone may have been kept for another node.
    const isPinned = node.pinned !== undefined && (!hasBegun || hasSpareIn(node.zone));
    const needed = Math.max(instancesFor(++moved, balance.ratio) - kept, Number(isPinned));
    for (let at = 0; at < needed; at++, kept++) {
      const isAway = (zone: string) => Number(at === 0 && zone !== node.zone);
      const spare = least(isPinned ? free.filter(({ zone }) => !isAway(zone)) : free, (each) => {
        const unready = Number(!isReady(each));
        return [hasBegun ? unready : 0, isAway(each.zone), unready, sizeOf(each.zone)];
      });
      const emptiest = least(Object.keys(sizes), (zone) => [inOrder ? isAway(zone) : 0, sizeOf(zone), isAway(zone)]);
      const zone = spare?.zone ?? (isPinned && at === 0 ? undefined : emptiest) ?? node.zone;
      if (spare) move.spares.push(...free.splice(free.indexOf(spare), 1));
      else move.launches.push(zone);
      if (zone in sizes) sizes[zone] = sizeOf(zone) + 1;
    }
    return move;
  }

  const moves = begun.map((node) => provideFor(node, true));
  const first = waiting.filter(({ unhealthy }) => inOrder || unhealthy);
  const zones = [...groupBy(inOrder ? [] : waiting.filter(({ unhealthy }) => !unhealthy), ({ zone }) => zone)];
  const takeTurn = () =>
    least(zones, ([zone, { length }]) => [-length, Number(!hasSpareIn(zone)), sizes[zone] ?? 0])?.[1].shift();
  for (let left = most; left > 0; left--) {
    const node = first.shift() ?? takeTurn();
    if (!node) break;
    moves.push(provideFor(node, false));
  }
  return moves;
}

/** The moves that have all their instances ready. One that has not holds back the rest, which may count on them. */
export function readyMoves<T>(moves: Move<T>[]): Move<T>[] {
  const short = moves.findIndex(({ spares, launches }) => launches.length > 0 || !spares.every(isReady));
  return short < 0 ? moves : moves.slice(0, short);
}

export const isReady = ({ waitingFor }: Spare) => waitingFor === undefined;

/** The first item with the lowest rank. Ranks are compared number by number. */
function least<T>(items: T[], rankOf: (item: T) => number[]): T | undefined {
  let best: { item: T; rank: number[] } | undefined;
  for (const item of items) {
    const rank = rankOf(item);
    const at = rank.findIndex((value, index) => value !== best?.rank[index]);
    if (!best || (rank[at] ?? 0) < (best.rank[at] ?? 0)) best = { item, rank };
  }
  return best?.item;
}
