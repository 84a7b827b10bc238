import { type Budget, nameOf, type Pod } from '../clients/kubernetes';
import { groupBy } from '../runtime/lists';
import { type Progress, waiting } from '../status/progress';
import type { PodReason, SomePods, SurgeWait } from '../status/wait-reasons';
import { whyNotComputed } from './eviction';
import { belongsToNode, unhealthyAmong } from './pods';

const MOST_REASONS = 6;

/** Why a pod is still on its node. */
export type Obstacle = { pod: Pod } & (
  | { kind: 'stopping' | 'stuck' | 'awaited' | 'protected' | 'pinned' | 'returning' | 'last-ready' }
  | { kind: 'local-volume'; volumes: string[] }
  /** It would stop with the machine, and its budget has only so many healthy pods `elsewhere`. */
  | { kind: 'staying'; budget: Budget; elsewhere: number }
  | { kind: 'budget'; budget: Budget }
  | { kind: 'budgets'; budgets: Budget[] }
  | { kind: 'refused'; reason: string }
  | { kind: 'surge'; wait: SurgeWait }
);

/** The pods that a budget covers, on any node. */
export type Covered = (budget: Budget) => Pod[];

/** One reason for each cause, those that may need a person first. */
export function describeObstacles(obstacles: readonly Obstacle[], covered: Covered = () => []): Required<Progress> {
  const byName = obstacles.toSorted((a, b) => (nameOf(a.pod) < nameOf(b.pod) ? -1 : 1));
  const causes = groupBy(byName, (obstacle) => JSON.stringify(reasonFor(obstacle, { pod: '', more: 0 }, () => [])));
  const reasons = [...causes.values()].flatMap(([first, ...others]) =>
    first ? reasonFor(first, { pod: nameOf(first.pod), more: others.length }, covered) : [],
  );
  const stopping = reasons.filter(({ kind }) => kind === 'pods-stopping');
  const others = reasons.filter(({ kind }) => kind !== 'pods-stopping');
  return waiting(...others.slice(0, MOST_REASONS - stopping.length), ...stopping);
}

export function reasonFor(obstacle: Obstacle, pods: SomePods, covered: Covered): PodReason {
  switch (obstacle.kind) {
    case 'budget': {
      const { pod, budget } = obstacle;
      const { needed, healthy, expected, operator } = budget;
      const why = whyNotComputed(budget);
      if (why !== undefined) return { kind: 'budget-not-computed', ...pods, budget: nameOf(budget), why };
      const unready = pod.ready ? undefined : { why: pod.trouble };
      const unhealthy = unhealthyAmong(covered(budget).filter(({ uid }) => uid !== pod.uid));
      return {
        kind: 'budget',
        ...pods,
        budget: nameOf(budget),
        needed,
        healthy,
        expected,
        unready,
        unhealthy,
        operator,
        ...(budget.forbidsAll && { forbidsAll: true }),
      };
    }
    case 'staying': {
      const { pod, budget, elsewhere } = obstacle;
      const returned = !belongsToNode(pod);
      return { kind: 'pods-staying', ...pods, budget: nameOf(budget), needed: budget.needed, elsewhere, returned };
    }
    case 'local-volume':
      return { kind: 'local-volume', ...pods, volumes: obstacle.volumes };
    case 'budgets':
      return { kind: 'budgets-overlap', ...pods, budgets: obstacle.budgets.map(nameOf).sort() };
    case 'surge':
      return { ...obstacle.wait, ...pods };
    case 'refused':
      return { kind: 'eviction-refused', ...pods, message: obstacle.reason };
    default:
      return { kind: `pods-${obstacle.kind}`, ...pods };
  }
}
