import type { Group } from '../clients/aws';
import type { Node, Pod, Taint } from '../clients/kubernetes';
import { admits, isSchedulable, repels, tolerates } from '../cycle/placement';
import { lastingTaints } from '../cycle/readiness';
import type { DrainPolicy } from '../cycle/request';
import { isAwaited, isDaemon, isMovable, isSpared } from '../retirement/pods';
import { some } from '../runtime/text';

// What the destination's nodes are like, and which pods they would not take.

/** The tags from which the cluster autoscaler learns what the nodes of an empty group would be like. */
export const TEMPLATE_TAG = 'k8s.io/cluster-autoscaler/node-template/';

function templateOf({ tags }: Pick<Group, 'tags'>, part: 'label' | 'taint'): [key: string, value: string][] {
  const prefix = `${TEMPLATE_TAG}${part}/`;
  return Object.entries(tags).flatMap(([key, value]) =>
    key.startsWith(prefix) ? [[key.slice(prefix.length), value] as const] : [],
  );
}

export const templateLabels = (group: Pick<Group, 'tags'>) => Object.fromEntries(templateOf(group, 'label'));

export function templateTaints(group: Pick<Group, 'tags'>): Taint[] {
  return templateOf(group, 'taint').map(([key, text]) => {
    const [value, effect = 'NoSchedule'] = text.split(':');
    return { key, value, effect };
  });
}

/** For a destination that has no node to go by: an old node, changed as far as the group's tags say. */
export function guessedNode(group: Pick<Group, 'tags'>, old: Node): Node {
  return { ...old, labels: { ...old.labels, ...templateLabels(group) }, taints: templateTaints(group) };
}

const isZoneKey = (key: string) => key.endsWith('/zone');

/** A new node like this one, in that zone. */
export function likeIn(zone: string, node: Node, name = `a node like ${node.name}`): Node {
  const lasting = lastingTaints([node]);
  const labels = Object.entries(node.labels).map(([key, value]) => {
    return [key, isZoneKey(key) ? zone : key === 'kubernetes.io/hostname' ? name : value] as const;
  });
  return {
    ...node,
    ...{ name, zone, ready: true, unschedulable: false },
    labels: Object.fromEntries(labels),
    taints: node.taints.filter(({ key }) => lasting.includes(key)),
  };
}

/** The label keys by which a pod chooses its node, but for those that every Linux node of its zone shares. */
export function selectedKeys({ placement: { nodeSelector, terms } }: Pod): string[] {
  const required = terms.flatMap(({ matchExpressions = [] }) => matchExpressions.map(({ key }) => key));
  return [...Object.keys(nodeSelector), ...required].filter((key) => !isZoneKey(key) && !/\/(os|region)$/.test(key));
}

/** Why the node would not take the pod even if it were empty. It completes "the pod …". */
export function whyCannotRun(pod: Pod, node: Node): string | undefined {
  const { nodeSelector, tolerations } = pod.placement;
  const unmet = Object.entries(nodeSelector).filter(([key, value]) => node.labels[key] !== value);
  if (unmet.length > 0) return `selects nodes with ${some(unmet.map((pair) => pair.join('=')))}`;
  const taints = node.taints.filter((taint) => repels(taint) && !tolerates(tolerations, taint));
  if (taints.length > 0) return `does not tolerate the taint ${some(taints.map(({ key }) => key))}`;
  if (!admits(node, pod.placement)) return 'has a node affinity that is not met there';
  if (pod.requests.cpu > node.allocatable.cpu) return 'requests more CPU than a node there has';
  return pod.requests.memory > node.allocatable.memory ? 'requests more memory than a node there has' : undefined;
}

/** The pods that a drain would evict. One that is awaited ends by itself, and a DaemonSet's does not move. */
export const toBeEvicted = (pods: readonly Pod[], policy: DrainPolicy, now: number) =>
  pods.filter(
    (pod) =>
      isMovable(pod, policy) &&
      !isDaemon(pod) &&
      !pod.deletion &&
      !isAwaited(pod, policy, now) &&
      !isSpared(pod, policy, now),
  );

export interface Homeless {
  pod: Pod;
  why: string;
}

/**
 * The pods that could run neither on a node like `model`, in their own zone or any of `zones`, nor on any node that
 * stays. Those that are tied to their very node, or that nothing would make again, are the business of any cycle's plan.
 */
export function homelessAmong(pods: Pod[], zone: string, model: Node, zones: string[], staying: Node[]): Homeless[] {
  const [here, ...elsewhere] = [likeIn(zone, model), ...zones.map((each) => likeIn(each, model))];
  return pods.flatMap((pod) => {
    const why = pod.owner && !pod.pinnedBy ? whyCannotRun(pod, here) : undefined;
    const takesIt = (node: Node) => isSchedulable(node) && whyCannotRun(pod, node) === undefined;
    return why === undefined || elsewhere.some(takesIt) || staying.some(takesIt) ? [] : { pod, why };
  });
}
