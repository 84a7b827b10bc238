import type { Pod } from '../clients/kubernetes';
import { groupBy } from '../runtime/lists';
import { type DrainFacts, type DrainRules, lastMomentOf } from './drain-facts';
import type { Obstacle } from './obstacles';
import { belongsToNode, budgetsOver, canReturn, isMovable, isReplicated, isServing } from './pods';

type Facts = Pick<DrainFacts, 'now' | 'pods' | 'unreachable' | 'limits'>;

/** The pods that the node cannot go without: all that must leave, less those awaited for long enough. */
export function remainingPods(rules: DrainRules, facts: Facts): Pod[] {
  return podsToMove(rules, facts).filter((pod) => facts.now < (givenUpAt(pod, facts) ?? Infinity));
}

export function podsToMove(rules: DrainRules, { now, pods }: Facts): Pod[] {
  const isSuccessor = (pod: Pod) => canReturn(pod) && !rules.tolerant.includes(pod.uid);
  // Deleting a successor for a deadline would only bring the next.
  const holds = (pod: Pod) => isPinned(pod, rules) && now < lastMomentOf(pod, rules);
  return pods.filter((pod) => isMovable(pod, rules.policy) && (!isSuccessor(pod) || holds(pod)));
}

export function givenUpAt({ deletion }: Pod, { unreachable, limits }: Pick<Facts, 'unreachable' | 'limits'>) {
  if (!deletion) return undefined;
  return Math.min(
    deletion.dueAt + limits.stuckPodMs,
    unreachable ? deletion.requestedAt + limits.unreachableMs : Infinity,
  );
}

/**
 * Whether its controller could run it nowhere else, so that to evict it does no good. A pod that names the node in a
 * selector can leave a machine that stays: it waits for the uncordon.
 */
export function isPinned(pod: Pod, { imposed, keepsMachine }: DrainRules): boolean {
  if (imposed || !isReplicated(pod)) return false;
  return pod.pinnedBy === 'nodeName' || (pod.pinnedBy === 'selector' && !keepsMachine);
}

/** The pods that stay on an emptied node, and whose end with the machine a budget could not afford. */
export function unaffordable(rules: DrainRules, facts: DrainFacts): Obstacle[] {
  if (rules.imposed) return [];
  const dying = facts.pods.filter(
    (pod) => isServing(pod) && facts.now < lastMomentOf(pod, rules) && !(rules.keepsMachine && belongsToNode(pod)),
  );
  const covered = dying.flatMap((pod) => budgetsOver(pod, facts.budgets).map((budget) => ({ pod, budget })));
  return [...groupBy(covered, ({ budget }) => budget)].flatMap(([budget, own]) => {
    // A budget that Kubernetes cannot compute, as most over a DaemonSet are, requires no number of pods.
    if (budget.failure !== undefined) return [];
    const survives = (pod: Pod) =>
      isServing(pod) && pod.nodeName !== own[0]?.pod.nodeName && !facts.leavesFirst(pod.nodeName);
    const elsewhere = facts.covered(budget).filter(survives).length;
    if (elsewhere >= budget.needed) return [];
    return own.map(({ pod }) => ({ kind: 'staying' as const, pod, budget, elsewhere }));
  });
}
