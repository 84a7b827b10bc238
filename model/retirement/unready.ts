import type { Budget, Pod } from '../clients/kubernetes';
import { MINUTE } from '../runtime/duration';
import { unique } from '../runtime/lists';
import type { DrainFacts, DrainRules } from './drain-facts';
import type { Obstacle } from './obstacles';
import { isAwaited, isFinished, isReplicated, isSpared, isTroubled } from './pods';

// A node that breaks its pods can exhaust their budget. Kubernetes then refuses to evict the broken pods too, although
// they count for nothing in it, and only their successors on other nodes could make room again.

/** A pod that came after the cordon may be the successor of one that was just moved, and gets this long to start. */
const TIME_TO_START_MS = { troubled: MINUTE, starting: 5 * MINUTE };

export interface UnreadyPod {
  pod: Pod;
  budget: Budget;
  /** When it may be moved. */
  from: number;
}

/** The pods that are not Ready under the budgets that block a drain: on its node, and on those that leave with it. */
export function unreadyInTheWay(obstacles: Obstacle[], { policy }: DrainRules, facts: DrainFacts): UnreadyPod[] {
  if (!policy.deleteUnready) return [];
  const { peers, now } = facts;
  const blocked = obstacles.flatMap((each) => (each.kind === 'budget' ? each : []));
  const here = blocked.filter(({ pod }) => !pod.ready).map(({ pod, budget }) => ({ pod, budget, from: 0 }));
  if (!peers) return here;

  const canMove = (pod: Pod) =>
    isReplicated(pod) && !pod.pinnedBy && !isSpared(pod, policy, now) && !isAwaited(pod, policy, now);
  const fromOf = (pod: Pod) => {
    const { createdAt = 0 } = pod;
    return createdAt < peers.since ? 0 : createdAt + TIME_TO_START_MS[isTroubled(pod) ? 'troubled' : 'starting'];
  };
  const elsewhere = unique(blocked.map(({ budget }) => budget)).flatMap((budget) =>
    facts
      .covered(budget)
      .filter((pod) => !pod.ready && !pod.deletion && !isFinished(pod) && peers.has(pod.nodeName) && canMove(pod))
      .map((pod) => ({ pod, budget, from: fromOf(pod) })),
  );
  return [...here, ...elsewhere];
}
