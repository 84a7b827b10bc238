import { type Group, isLive } from '../clients/aws';

/** How many instances each of the group's zones has. */
export function sizesByZone({ zones, members }: Pick<Group, 'zones' | 'members'>): Record<string, number> {
  const live = members.filter(isLive);
  return Object.fromEntries(zones.map((zone) => [zone, live.filter((member) => member.zone === zone).length]));
}

/** How many more instances the fullest zone has than the emptiest. */
export function imbalanceOf(sizes: Record<string, number>): number {
  const counts = Object.values(sizes);
  return counts.length > 0 ? Math.max(...counts) - Math.min(...counts) : 0;
}

/** Why `LaunchInstances` is not used for these nodes of the group; `undefined` if it is, as far as the group goes. */
export function whyNotByZone(group: Group, nodes: { group: string; zone: string }[]): string | undefined {
  const outside = nodes.find((node) => node.group === group.name && !group.zones.includes(node.zone));
  if (group.zones.length < 2) return 'it has one zone';
  if (group.hasWarmPool) return 'it has a warm pool';
  if (group.mixesMarkets) return 'it mixes on-demand and spot instances';
  if (group.sources.some(({ kind }) => kind === 'configuration')) return 'it uses a launch configuration';
  if (group.suspended.includes('Terminate')) return 'its Terminate process is suspended';
  return outside && `${outside.zone} is no longer one of its zones`;
}

/**
 * The zones in which to launch for the nodes that are `next`, of all that are `waiting`. A spare serves any waiting node
 * in its zone, and none elsewhere. So may each launch that the group has under way, until it has landed.
 */
export function zonesToLaunchIn(next: Zoned[], waiting: Zoned[], spares: Zoned[], underWay: number): string[] {
  const unserved = [...waiting];
  for (const spare of spares) {
    const at = unserved.findIndex(({ zone }) => zone === spare.zone);
    if (at >= 0) unserved.splice(at, 1);
  }
  const missing = next.length - (waiting.length - unserved.length) - underWay;
  return unserved.slice(0, Math.max(0, missing)).map(({ zone }) => zone);
}

/** A group launches into its emptiest zone. This many launches more bring one to any zone that has capacity. */
export const mostFurtherLaunches = (zones: number, imbalance: number) => (zones - 1) * (imbalance + 1);

/** A target, as far as zones go. */
export interface Zoned {
  zone: string;
  unhealthy?: boolean;
  /** Its pods that only a replacement in its own zone can take. */
  pinned?: string[];
}

/**
 * Picks the target for a replacement that has landed in `zone`.
 *
 * That zone comes first, since pods with zonal volumes need room there. But a group launches into its emptiest zone, so
 * a termination without a decrement makes it launch into the same zone again. `lacks` says how many launches a zone
 * still needs. Once it needs none, its old nodes are kept until the end, when terminations have a decrement and cause no
 * launch. Otherwise the zones would end uneven, and Auto Scaling would terminate a node of its own choosing.
 */
export function targetFor<T extends Zoned>(
  zone: string,
  queue: T[],
  lacks: (zone: string) => number,
  inOrder: boolean,
) {
  const isHere = (target: T) => target.zone === zone;
  const isPossible = (target: T) => isHere(target) || !target.pinned;
  const first = queue.find(isPossible);
  if (inOrder || first?.unhealthy) return first;
  const here = queue.find(isHere);
  const local = queue.find((target) => target.pinned && isHere(target)) ?? (lacks(zone) > 0 ? here : undefined);
  return local ?? queue.find((target) => isPossible(target) && lacks(target.zone) > 0) ?? here ?? first;
}
