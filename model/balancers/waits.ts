import { formatDuration, MINUTE, SECOND } from '../runtime/duration';
import type { Settings } from '../settings';
import type { Found } from './balancer';

/** AWS' default. It stands in for a delay that cannot be read. */
const DEFAULT_DELAY_MS = 5 * MINUTE;
/** From a target's registration until it gets traffic. */
const REGISTER_MS = { network: 3 * MINUTE, other: 30 * SECOND };

/** What load balancers add to the replacement of one node. */
export interface BalancerWaits {
  /** From Ready until the replacement serves. */
  registerMs: number;
  /** How long it takes to leave them: before the drain begins, and in all. */
  beforeDrainMs: number;
  leaveMs: number;
  assumptions: string[];
}

export const NO_WAITS: BalancerWaits = { registerMs: 0, beforeDrainMs: 0, leaveMs: 0, assumptions: [] };

/** Whether the drain waits until the node has left its load balancers. */
export const leavesBeforeDrain = (deregister: Settings['deregister'], found: Found[]) =>
  deregister === 'before' || (deregister === 'auto' && found.some(({ needsOwnPods }) => needsOwnPods));

export function waitsFor(
  places: (Found & { delayMs?: number })[],
  { deregister, nlbLagMs }: Pick<Settings, 'deregister' | 'nlbLagMs'>,
): BalancerWaits {
  if (places.length === 0) return NO_WAITS;
  const registerMs = places.some(({ lags }) => lags) ? REGISTER_MS.network : REGISTER_MS.other;
  const leaveMs = Math.max(...places.flatMap(({ delayMs = DEFAULT_DELAY_MS, lags }) => [delayMs, lags ? nlbLagMs : 0]));
  const first = leavesBeforeDrain(deregister, places);
  const assumptions = [
    `load balancers send traffic to a replacement ${formatDuration(registerMs)} after it is ready`,
    `a node leaves its load balancers in ${formatDuration(leaveMs)}, ${first ? 'before' : 'during'} its drain`,
  ];
  return { registerMs, beforeDrainMs: first ? leaveMs : 0, leaveMs, assumptions };
}
