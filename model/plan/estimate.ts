import { NO_WAITS } from '../balancers/waits';
import type { Group } from '../clients/aws';
import { type CycleStep, stepSizes, stepsOf } from '../gates/steps';
import { formatDuration, MINUTE } from '../runtime/duration';
import { sumBy } from '../runtime/lists';
import type { Plan, PlannedGroup, PlannedLaunches } from './plan';
import { type Amount, type CycleRequest, resolveAmount } from '../cycle/request';
import type { Selected } from '../cycle/selection';
import { strategyOf } from '../cycle/strategies';
import { MAX_WINDOW } from '../cycle/payload-limits';

export const BOOT_MS = 3 * MINUTE;
const DRAIN_MS = 2 * MINUTE;

/** How many nodes may be out at once, and how many extra instances may run. */
export function windowOf({ concurrency, maxSurge }: Pick<CycleRequest, 'concurrency' | 'maxSurge'>, total: number) {
  const resolve = (amount: Amount) => Math.min(MAX_WINDOW, resolveAmount(amount, total));
  const width = resolve(concurrency);
  return { width, surge: Math.max(width, resolve(maxSurge ?? concurrency)) };
}

/** The wave of the target at this position, counted from 1. Each step has waves of its own. */
export function waveOf(position: number, request: CycleRequest, total: number): number {
  const { width } = windowOf(request, total);
  let [waves, done] = [0, 0];
  for (const size of stepSizes(stepsOf(request), total).filter((each) => each <= position)) {
    waves += Math.ceil((size - done) / width);
    done = size;
  }
  return waves + Math.floor((position - done) / width) + 1;
}

export function plannedSteps(steps: CycleStep[], total: number): Plan['steps'] {
  const sizes = stepSizes(steps, total);
  return steps.map((step, at) => ({ ...step, nodes: sizes[at] ?? total }));
}

export function sizeChanges(
  request: CycleRequest,
  group: Group,
  targets: Selected[],
  launches?: PlannedLaunches,
): PlannedGroup {
  const own = targets.filter((target) => target.group === group.name).length;
  const surge = strategyOf(request).usesSurplus ? Math.min(own, windowOf(request, targets.length).surge) : 0;
  const extra = surge + (launches?.further ?? 0);
  const { name, desired, max } = group;
  return { name, desired, peakDesired: desired + extra, max, peakMax: Math.max(max, desired + extra), launches };
}

export function estimate(request: CycleRequest, total: number, balancers = NO_WAITS): Plan['estimate'] {
  const bootMs = BOOT_MS + balancers.registerMs;
  const drainMs = Math.max(balancers.beforeDrainMs + DRAIN_MS, balancers.leaveMs);
  const { width, surge } = windowOf(request, total);
  const waves = total > 0 ? waveOf(total - 1, request, total) : 0;
  // Each extra instance goes round once for each boot and drain; no wave is quicker than its drain.
  const pace = Math.max(drainMs, ((bootMs + drainMs) * width) / surge);
  const soakMs = sumBy(stepsOf(request), (step) => step.soakMs ?? 0);
  const assumptions = [
    `a replacement is ready ${formatDuration(BOOT_MS)} after it is asked for`,
    `a node drains, and its workloads are back, in ${formatDuration(DRAIN_MS)}`,
    ...balancers.assumptions,
  ];
  if (request.canary)
    assumptions.push(soakMs ? `the canary soaks for ${formatDuration(soakMs)}` : 'the canary is approved at once');
  if (request.steps?.some(({ approve }) => approve)) assumptions.push('each step is approved at once');
  return { ms: waves > 0 ? Math.round(bootMs + drainMs + (waves - 1) * pace + soakMs) : 0, assumptions };
}
