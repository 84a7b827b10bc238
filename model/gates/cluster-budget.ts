import type { Node } from '../clients/kubernetes';
import { RETIREMENT } from '../retirement/marks';
import { type Amount, resolveAmount } from '../cycle/request';
import { count } from '../runtime/text';
import { isKept } from '../broken/kept';

const LEAVING_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];

/** How many of a cluster's nodes may be out of service, and which are: by instance id, where they have one. */
export interface ClusterBudget {
  limit: number;
  out: string[];
}

export const isRemovedByAutoscaler = ({ taints }: Node) => taints.some(({ key }) => LEAVING_TAINTS.includes(key));
export const isLeaving = (node: Node) => RETIREMENT in node.annotations || isRemovedByAutoscaler(node);

export function budgetOf(amount: Amount, all: Node[]): ClusterBudget {
  const nodes = all.filter((node) => !isKept(node));
  const isOut = (node: Node) => !node.ready || isLeaving(node);
  return {
    limit: resolveAmount(amount, nodes.length),
    out: nodes.filter(isOut).map(({ instanceId, name }) => instanceId ?? name),
  };
}

/** Those of `wanted` that fit. One that is out already costs nothing, or a NotReady node would bar its own replacement. */
export function admit({ limit, out }: ClusterBudget, wanted: string[]): string[] {
  const used = new Set(out);
  return wanted.filter((id) => used.has(id) || (used.size < limit && used.add(id)));
}

export function describeBudget({ limit, out }: ClusterBudget): string {
  return `the cluster's budget is ${count(limit, 'node')}, with ${new Set(out).size} NotReady or leaving`;
}
