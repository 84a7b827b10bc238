import type { Pod } from '../clients/kubernetes';
import { isFinished } from '../retirement/pods';
import { groupBy } from '../runtime/lists';

/** So that the list fits in a payload beside the targets. */
const MOST_WORKLOADS = 1000;

/**
 * For each workload of the targets that has a pod for which there is no room: how many of its pods have a node, by its
 * UID. Extra instances make room for a while, and the cycle must not wait for that room once it has given them back.
 */
export function placedPodsOf(pods: Pod[], targets: Set<string>): Record<string, number> {
  const live = pods.filter((pod) => pod.owner && !pod.deletion && !isFinished(pod));
  const lackRoom = [...groupBy(live, ({ owner }) => owner?.uid ?? '')].filter(
    ([, own]) =>
      own.some(({ trouble }) => trouble === 'Unschedulable') && own.some(({ nodeName = '' }) => targets.has(nodeName)),
  );
  return Object.fromEntries(
    lackRoom.slice(0, MOST_WORKLOADS).map(([uid, own]) => [uid, own.filter(({ nodeName }) => nodeName).length]),
  );
}
