import type { Group } from './aws';
import { formatDuration, MINUTE } from './duration';
import type { Plan, PlannedGroup } from './plan';
import { type Amount, type CycleRequest, resolveAmount } from './request';
import type { Selected } from './selection';
import { MAX_WINDOW } from './sizes';

const BOOT_MS = 3 * MINUTE;
const DRAIN_MS = 2 * MINUTE;

/** How many nodes may be out at once, and how many extra instances may run. */
export function windowOf({ concurrency, maxSurge }: Pick<CycleRequest, 'concurrency' | 'maxSurge'>, total: number) {
  const resolve = (amount: Amount) => Math.min(MAX_WINDOW, resolveAmount(amount, total));
  const width = resolve(concurrency);
  return { width, surge: Math.max(width, resolve(maxSurge ?? concurrency)) };
}

/** The wave of the target at this position, counted from 1. The canaries have waves of their own. */
export function waveOf(position: number, request: CycleRequest, total: number): number {
  const { width } = windowOf(request, total);
  const canaries = request.canary?.nodes ?? 0;
  if (position < canaries) return Math.floor(position / width) + 1;
  return Math.ceil(canaries / width) + Math.floor((position - canaries) / width) + 1;
}

export function sizeChanges(request: CycleRequest, group: Group, targets: Selected[]): PlannedGroup {
  const own = targets.filter((target) => target.group === group.name).length;
  const extra = request.strategy === 'Surge' ? Math.min(own, windowOf(request, targets.length).surge) : 0;
  const { name, desired, max } = group;
  return { name, desired, peakDesired: desired + extra, max, peakMax: Math.max(max, desired + extra) };
}

export function estimate(request: CycleRequest, total: number): Plan['estimate'] {
  const { width, surge } = windowOf(request, total);
  const waves = total > 0 ? waveOf(total - 1, request, total) : 0;
  // Each extra instance goes round once for each boot and drain; no wave is quicker than its drain.
  const pace = Math.max(DRAIN_MS, ((BOOT_MS + DRAIN_MS) * width) / surge);
  const soakMs = request.canary?.soakMs ?? 0;
  const assumptions = [
    `a replacement is ready ${formatDuration(BOOT_MS)} after it is asked for`,
    `a node drains, and its workloads are back, in ${formatDuration(DRAIN_MS)}`,
  ];
  if (request.canary)
    assumptions.push(soakMs ? `the canary soaks for ${formatDuration(soakMs)}` : 'the canary is approved at once');
  return { ms: waves > 0 ? Math.round(BOOT_MS + DRAIN_MS + (waves - 1) * pace + soakMs) : 0, assumptions };
}
