import type { Budget, Pod } from '../clients/kubernetes';
import { budgetsOver, isFinished } from './pods';

/** What the Eviction API makes of a pod, by the rules of the API server. */
export type Verdict =
  /** No budget is charged. `budget` covers the pod all the same. */
  | { is: 'free'; budget?: Budget }
  /** The eviction takes one of the budget's allowed disruptions, of which there are `room`. */
  | { is: 'charged'; budget: Budget; room: number }
  | { is: 'overlap'; budgets: Budget[] };

export function verdictOn(pod: Pod, budgets: readonly Budget[]): Verdict {
  if (pod.phase === 'Pending' || isFinished(pod) || pod.deletion) return { is: 'free' };
  const over = budgetsOver(pod, budgets);
  const [budget] = over;
  if (!budget) return { is: 'free' };
  if (over.length > 1) return { is: 'overlap', budgets: over };
  const isMet = budget.needed > 0 && budget.healthy >= budget.needed;
  if (!pod.ready && (budget.evictsUnready || isMet)) return { is: 'free', budget };
  return { is: 'charged', budget, room: budget.stale ? 0 : budget.allowed };
}

/** Why Kubernetes cannot work out how many disruptions a budget that covers a pod allows. It then allows none. */
export function whyNotComputed({ failure, stale, expected }: Budget): string | undefined {
  if (failure !== undefined) return failure;
  if (stale || expected > 0) return undefined;
  return 'it expects no pods, because they have no controller or it sets no limit';
}

/** Operators hold such a budget at zero so as to move the pods themselves, when they see a cordon or an eviction. */
export const isHeldAtZero = (budget: Budget) => budget.forbidsAll === true || budget.operator !== undefined;
