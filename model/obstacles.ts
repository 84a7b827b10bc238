import { type Budget, nameOf, type Pod } from './cluster';
import { groupBy, unique } from './lists';
import type { Progress } from './reports';
import { count, some } from './text';

const MOST_LINES = 6;

/** Why a pod is still on its node. */
export type Obstacle = { pod: Pod } & (
  | { kind: 'stopping' | 'stuck' | 'awaited' | 'protected' }
  | { kind: 'budget'; budget: Budget }
  | { kind: 'budgets'; budgets: Budget[] }
  | { kind: 'refused'; reason: string }
);

/** One line for each cause, those that may need a person first. */
export function describeObstacles(obstacles: readonly Obstacle[]): Progress {
  const blocking = obstacles.filter(({ kind }) => kind !== 'stopping');
  const lines = (of: readonly Obstacle[]) =>
    [...groupBy(of, explain)]
      .map(
        ([cause, same]) =>
          `${some(
            same.map(({ pod }) => nameOf(pod)),
            1,
          )}: ${cause}`,
      )
      .sort();
  return {
    waitingFor: [...lines(blocking), ...lines(obstacles.filter(({ kind }) => kind === 'stopping'))].slice(
      0,
      MOST_LINES,
    ),
    // While pods are stopping, the drain is on the move.
    blocked: blocking.length > 0 && blocking.length === obstacles.length,
  };
}

export function describeDisruptionBudget(budget: Budget): string {
  return `budget ${nameOf(budget)} needs ${count(budget.needed, 'healthy pod')} and has ${budget.healthy}`;
}

export function describeOverlap(budgets: Budget[]): string {
  return `under budgets ${some(budgets.map(nameOf))}, and Kubernetes evicts no pod that has more than one`;
}

/** The budgets that these lines of `describeObstacles` blame, as `namespace/name`. */
export function budgetsNamedIn(lines: readonly string[]): string[] {
  return unique(lines.flatMap((line) => /^\S+( and \d+ more)?: budget (\S+) needs /.exec(line)?.[2] ?? []));
}

function explain(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case 'stopping':
      return 'shutting down';
    case 'stuck':
      return 'still there after its grace period (a finalizer, or the kubelet)';
    case 'awaited':
      return 'awaited until it ends by itself (method Wait)';
    case 'protected':
      return 'annotated do-not-disrupt';
    case 'budget': {
      const { pod, budget } = obstacle;
      const unready = `; the pod is itself unready${pod.trouble ? ` (${pod.trouble})` : ''}`;
      return describeDisruptionBudget(budget) + (pod.ready ? '' : unready);
    }
    case 'budgets':
      return describeOverlap(obstacle.budgets);
    case 'refused':
      return `eviction refused: ${obstacle.reason}`;
  }
}
