import type { Node, Placement, Pod, Taint, Toleration } from '../clients/kubernetes';
import { sum } from '../runtime/lists';
import { meets, selects } from '../clients/label-selector';

export function tolerates(tolerations: Toleration[], taint: Taint): boolean {
  return tolerations.some(({ key, operator, value, effect }) => {
    if (effect && effect !== taint.effect) return false;
    if (operator === 'Exists') return !key || key === taint.key;
    return key === taint.key && (value ?? '') === (taint.value ?? '');
  });
}

export const isSchedulable = (node: Node) => node.ready && !node.unschedulable;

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

/** Whether the pod's own rules may keep it out of another zone. */
export function mindsZone({ spreadsOverZones, placement: { nodeSelector, terms } }: Pod): boolean {
  const required = terms.flatMap(({ matchExpressions = [] }) => matchExpressions.map(({ key }) => key));
  return spreadsOverZones === true || [...Object.keys(nodeSelector), ...required].some((key) => key.endsWith('/zone'));
}

/** The pods that fit on none of the nodes, placed first fit. It leaves out the scheduler's finer rules. */
export function unplaceable(pods: Pod[], nodes: Node[], podsOn: (node: Node) => Pod[]): Pod[] {
  const hosts = nodes.filter(isSchedulable).map((node) => ({ node, held: [...podsOn(node)] }));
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
