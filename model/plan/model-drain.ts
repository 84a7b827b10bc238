import type { Node, Pod } from '../clients/kubernetes';
import type { ModelSurges } from '../pod-surge/model-surges';
import { changesOf } from '../pod-surge/steps';
import { planPass } from '../retirement/drain';
import { type DrainFacts, type DrainRules, newMemory } from '../retirement/drain-facts';
import { type Obstacle, reasonFor } from '../retirement/obstacles';
import { belongsToNode, canReturn, isReplicated, isServing } from '../retirement/pods';
import { unique } from '../runtime/lists';
import type { PodReason } from '../status/wait-reasons';
import type { ModelCluster } from './model-cluster';

/** What is to be done with each node. */
export interface Work extends Pick<DrainRules, 'policy' | 'keepsMachine'> {
  /** When another node comes, counted from the drain. */
  replacement: 'before' | 'after' | 'never';
  /** What the nodes that come before the drain are like. Default: one, like the old node. */
  replacementsOf?: (node: Node) => Node[];
  /** The plan says elsewhere why this pod would find no node. */
  isExplained?: (pod: Pod) => boolean;
}

/** What happens to a pod in the model, besides leaving and starting elsewhere. */
export type Incident = { pod: Pod } & (
  | { is: 'held'; obstacle: Obstacle; reason: PodReason }
  /** Its workload has no Ready pod for a while. */
  | { is: 'outage' }
  /** Its StatefulSet makes no successor while an earlier pod is not Ready. */
  | { is: 'no-successor'; behind: Pod }
  /** Its successor finds no node: for good, or until the replacement comes. */
  | { is: 'no-room' | 'no-room-yet' }
);

/** Drains a node of the model with the drain's own decisions. What holds it up is noted, and then taken as mended. */
export function modelDrain(
  cluster: ModelCluster,
  node: Node,
  work: Work,
  now: number,
  surges?: ModelSurges,
): Incident[] {
  const first = cluster.podsOn(node.name);
  const daemons = first.filter(belongsToNode);
  const rules = { ...work, tolerant: first.filter(canReturn).map(({ uid }) => uid) };
  const incidents: Incident[] = [];
  const successors: Pod[] = [];
  const readyOf = ({ owner }: Pod) => cluster.podsOf(owner?.uid ?? '').filter(isServing).length;
  const readyBefore = new Map(first.filter(isReplicated).map((pod) => [pod.owner?.uid, readyOf(pod)]));
  if (work.replacement === 'before')
    for (const like of work.replacementsOf?.(node) ?? [node]) cluster.addReplacement(like, daemons);
  cluster.cordon(node);

  for (;;) {
    const { evict, surge, obstacles } = planPass(rules, { ...factsOn(cluster, node, now), surge: surges?.facts });
    if (obstacles.length === 0) break;
    const changes = changesOf(surge);
    for (const change of changes) surges?.apply(change, node);
    if (changes.length > 0) continue;
    const granted = evict.filter(({ hopeless }) => !hopeless).map(({ pod }) => pod);
    for (const pod of granted) {
      const isLast = isServing(pod) && readyOf(pod) === 1;
      if (isReplicated(pod) && isLast) incidents.push({ is: 'outage', pod });
      const behind = cluster.unreadyBefore(pod);
      if (behind && isServing(pod)) incidents.push({ is: 'no-successor', pod, behind });
      const successor = cluster.evict(pod, node);
      if (successor && isServing(pod)) successors.push(successor);
    }
    if (granted.length > 0) continue;
    // A pod that is queued behind one of these gets its own turn.
    const causes = obstacles.filter((each) => each.kind !== 'surge' || each.wait.kind !== 'surge-queued');
    const held = causes.length > 0 ? causes : obstacles;
    for (const obstacle of held) {
      const reason = reasonFor(obstacle, { pod: '', more: 0 }, cluster.covered);
      incidents.push({ is: 'held', pod: obstacle.pod, obstacle, reason });
    }
    for (const { pod } of held) cluster.waive(pod);
  }

  if (!work.keepsMachine) successors.push(...cluster.terminate(node));
  const pending = successors.filter((pod) => cluster.isWaiting(pod) && !work.isExplained?.(pod));
  if (work.replacement === 'after') cluster.addReplacement(node, daemons);
  // Where one of its own Pending pods has taken the room, the workload is as Ready as before.
  const isShort = (pod: Pod) => cluster.isWaiting(pod) && readyOf(pod) < (readyBefore.get(pod.owner?.uid) ?? Infinity);
  return [...incidents, ...pending.map((pod): Incident => ({ is: isShort(pod) ? 'no-room' : 'no-room-yet', pod }))];
}

/** No time passes in the model, so every wait for a workload's next Ready pod is over before it begins. */
function factsOn(cluster: ModelCluster, node: Node, now: number): DrainFacts {
  const pods = cluster.podsOn(node.name);
  return {
    now,
    pods,
    budgets: unique(pods.flatMap(cluster.budgetsOver)),
    unreachable: node.unreachable,
    limits: { stuckPodMs: 0, unreachableMs: 0 },
    memory: { ...newMemory(now, pods), keptSince: new Map(pods.map(({ owner }) => [owner?.uid ?? '', 0])) },
    podsOf: cluster.podsOf,
    covered: cluster.covered,
    leavesFirst: () => false,
    // Work that would destroy one is refused before it begins.
    localVolumesOf: () => [],
  };
}
