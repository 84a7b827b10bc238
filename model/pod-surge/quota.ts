import type { Pod } from '../clients/kubernetes';

/** A ResourceQuota that counts every pod of its namespace. */
export interface Quota {
  namespace: string;
  name: string;
  /** By the quota's own name for a resource. */
  left: Record<string, number>;
}

const SLACK = 1e-6;

/** Why a quota would admit no second pod like this one. */
export function quotaAgainst({ namespace, requests, limits }: Pod, quotas: readonly Quota[]): string | undefined {
  const needs = Object.entries({
    ...{ pods: 1, 'count/pods': 1 },
    ...{ cpu: requests.cpu, 'requests.cpu': requests.cpu, 'limits.cpu': limits?.cpu ?? 0 },
    ...{ memory: requests.memory, 'requests.memory': requests.memory, 'limits.memory': limits?.memory ?? 0 },
  });
  for (const { name, left } of quotas.filter((quota) => quota.namespace === namespace)) {
    const short = needs.find(([resource, need]) => need > 0 && need > (left[resource] ?? Infinity) + SLACK);
    if (short) return `quota ${namespace}/${name} has no room under ${short[0]}`;
  }
  return undefined;
}
