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
 * a termination without decrement invites the next launch into the same zone. Once a zone has had all the launches that
 * it `lacks`, its old nodes are therefore kept for the last window, whose terminations invite none. Otherwise the cycle
 * would leave the zones uneven, and Auto Scaling would terminate a node of its own choosing to even them out.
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
