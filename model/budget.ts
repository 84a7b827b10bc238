import type { Node } from './cluster';
import { RETIREMENT } from './marks';
import { type Amount, resolveAmount } from './request';
import { count } from './text';

const LEAVING_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];

/** How many of a cluster's nodes may be out of service, and which are: by instance id, where they have one. */
export interface ClusterBudget {
  limit: number;
  out: string[];
}

export function budgetOf(amount: Amount, nodes: Node[]): ClusterBudget {
  const isOut = ({ ready, annotations, taints }: Node) =>
    !ready || RETIREMENT in annotations || taints.some(({ key }) => LEAVING_TAINTS.includes(key));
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
