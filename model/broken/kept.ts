import type { Node, Taint } from '../clients/kubernetes';
import { type NodeEdit, RETIREMENT, RETIRING_TAINT } from '../retirement/marks';

/** On an instance that is kept for inspection, and on its Node: when it is terminated. */
export const KEPT_UNTIL = 'noderoll.dev/kept-until';
/** Beside it on the instance: its group. */
export const KEPT_FROM = 'noderoll.dev/kept-from';

export const DEFAULT_KEEP_FOR = '24h';

export const keptInstanceId = (cluster: string, instanceId: string) => `kept/${cluster}/${instanceId}`;

/** It has left the cluster in all but name, so it counts toward no budget and no brake. */
export const isKept = ({ annotations }: Node) => KEPT_UNTIL in annotations;

/** The cordon and the labels that keep it out of load balancers stay, with no retirement left to undo them. */
export function keptNode({ taints }: Node, until: string): NodeEdit {
  return {
    annotations: { [RETIREMENT]: null, [KEPT_UNTIL]: until },
    taints: taints.filter(({ key }) => key !== RETIRING_TAINT.key),
    unschedulable: true,
  };
}

/** Tells Kubernetes that the machine is off, so that it detaches volumes without waiting for the kubelet. */
const OUT_OF_SERVICE: Taint = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

export function outOfService({ taints }: Node): NodeEdit | undefined {
  return taints.some(({ key }) => key === OUT_OF_SERVICE.key) ? undefined : { taints: [...taints, OUT_OF_SERVICE] };
}
