import type { Node, Placement, Pod, Taint, Toleration } from './cluster';
import { sum } from './lists';
import { meets, selects } from './selector';

export function tolerates(tolerations: Toleration[], taint: Taint): boolean {
  return tolerations.some(({ key, operator, value, effect }) => {
    if (effect && effect !== taint.effect) return false;
    if (operator === 'Exists') return !key || key === taint.key;
    return key === taint.key && (value ?? '') === (taint.value ?? '');
  });
}

export const repels = (taint: Taint) => taint.effect !== 'PreferNoSchedule';

/** Whether selectors, affinity and taints let a pod onto a node. */
export function admits(node: Node, { nodeSelector, terms, tolerations }: Placement): boolean {
  const matches = ({ matchExpressions = [], matchFields = [] }: Placement['terms'][number]) =>
    matchExpressions.every((requirement) => meets(requirement, node.labels)) &&
    matchFields.every((requirement) => meets(requirement, { 'metadata.name': node.name }));
  return (
    selects({ matchLabels: nodeSelector }, node.labels) &&
    (terms.length === 0 || terms.some(matches)) &&
    node.taints.filter(repels).every((taint) => tolerates(tolerations, taint))
  );
}

/** The pods that fit on none of the nodes, placed first fit. It leaves out the scheduler's finer rules. */
export function homeless(pods: Pod[], nodes: Node[], podsOn: (node: Node) => Pod[]): Pod[] {
  const hosts = nodes
    .filter((node) => node.ready && !node.unschedulable)
    .map((node) => ({ node, held: [...podsOn(node)] }));
  return pods.filter((pod) => {
    const host = hosts.find(({ node, held }) => admits(node, pod.placement) && hasRoom(node, [...held, pod]));
    host?.held.push(pod);
    return !host;
  });
}

function hasRoom(node: Node, pods: Pod[]): boolean {
  return (['cpu', 'memory', 'pods'] as const).every(
    (resource) => sum(pods.map((pod) => pod.requests[resource])) <= node.allocatable[resource],
  );
}
