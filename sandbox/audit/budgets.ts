import type { Cluster } from '../kubernetes/cluster';
import type { Change } from '../kubernetes/informer';
import { isHealthy, keyOf, selects } from '../kubernetes/objects';
import type { Budget, Pod } from '../kubernetes/types';
import { belongsToNode, wasEvicted } from './pods';
import type { Allowances, BudgetReport, Violation } from './types';

/** Follows every change of a pod, and counts for itself: a budget's own status would miss short dips. */
export class BudgetWatch {
  readonly evictions: Record<string, number> = {};
  readonly deletions: Record<string, number> = {};
  private readonly lows = new Map<string, BudgetReport>();
  private readonly breaches = new Map<string, string>();
  /** Those that came of a pod's crashing where it stood. */
  private readonly crashes = new Map<string, string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly inScope: (object: Pod | Budget) => boolean,
  ) {
    for (const budget of cluster.budgets.all().filter(inScope)) this.measure(budget);
  }

  podChanged({ object: pod, before, gone }: Change<Pod>): void {
    if (!before || !this.inScope(pod)) return;
    if (!before.metadata.deletionTimestamp && (gone || pod.metadata.deletionTimestamp)) this.countRemoval(pod);

    // Only a loss can break a budget: one that is short while its workload scales up has not been broken.
    if (!isHealthy(before) || (!gone && isHealthy(pod))) return;
    const breaches = !gone && !pod.metadata.deletionTimestamp && isCrashing(pod) ? this.crashes : this.breaches;
    for (const budget of this.cluster.budgets.all().filter((budget) => covers(budget, before))) {
      const { budget: key, lowest, required } = this.measure(budget);
      if (lowest < required && !breaches.has(key)) {
        breaches.set(key, `budget ${key} fell to ${lowest} healthy pods of ${required} required, losing ${keyOf(pod)}`);
      }
    }
  }

  report(): BudgetReport[] {
    return [...this.lows.values()].sort((a, b) => a.budget.localeCompare(b.budget));
  }

  violations({ budgetsBroken = [], podsCrash = false }: Allowances): Violation[] {
    return [...new Map([...(podsCrash ? [] : this.crashes), ...this.breaches])]
      .filter(([key]) => !budgetsBroken.some((name) => key === name || key.endsWith(`/${name}`)))
      .map(([subject, message]) => ({ check: 'budget', subject, message }));
  }

  private measure(budget: Budget): BudgetReport {
    const { minAvailable } = budget.spec;
    const now = {
      budget: keyOf(budget),
      lowest: this.cluster.pods.all().filter((pod) => covers(budget, pod) && isHealthy(pod)).length,
      required: typeof minAvailable === 'number' ? minAvailable : budget.status.desiredHealthy,
    };
    if (now.lowest < (this.lows.get(now.budget)?.lowest ?? Infinity)) this.lows.set(now.budget, now);
    return now;
  }

  private countRemoval(pod: Pod): void {
    if (belongsToNode(pod) && !wasEvicted(pod)) return;
    const counts = wasEvicted(pod) ? this.evictions : this.deletions;
    counts[keyOf(pod)] = (counts[keyOf(pod)] ?? 0) + 1;
  }
}

const isCrashing = ({ status }: Pod) =>
  status.containerStatuses?.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff') ?? false;

function covers(budget: Budget, { metadata }: Pod): boolean {
  return budget.metadata.namespace === metadata.namespace && selects(budget.spec.selector, metadata.labels);
}
