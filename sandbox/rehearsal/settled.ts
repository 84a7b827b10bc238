import { groupBy } from 'es-toolkit';
import type { Cluster } from '../kubernetes/cluster';
import { isHealthy, isReady, selects } from '../kubernetes/objects';
import type { Pod } from '../kubernetes/types';

export const hasStarted = (pod: Pod) => pod.status.startTime !== undefined;

/** Whether the scheduler, the kubelets and the disruption controller have each done all that they can. */
export function isSettled({ nodes, pods, budgets }: Cluster): boolean {
  const hasSettled = (pod: Pod) => {
    if (!pod.spec.nodeName) return pod.status.conditions?.some(({ type }) => type === 'PodScheduled');
    const node = nodes.get(pod.spec.nodeName);
    return (node && !isReady(node)) === true || (hasStarted(pod) && !pod.metadata.deletionTimestamp);
  };
  const all = pods.all();
  if (!all.every(hasSettled)) return false;
  const healthy = groupBy(all.filter(isHealthy), ({ metadata }) => `/${metadata.namespace ?? ''}`);
  return budgets.all().every(({ metadata, spec, status }) => {
    if (status.conditions?.some(({ reason }) => reason === 'SyncFailed')) return true;
    const covered = healthy[`/${metadata.namespace ?? ''}`]?.filter((pod) =>
      selects(spec.selector, pod.metadata.labels),
    );
    return status.currentHealthy === (covered?.length ?? 0);
  });
}
