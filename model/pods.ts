import type { Budget, Pod } from './cluster';
import { RETIRING_TAINT } from './marks';
import { tolerates } from './placement';
import type { DrainPolicy } from './request';
import { selects } from './selector';

const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export const isFinished = (pod: Pod) => pod.phase === 'Succeeded' || pod.phase === 'Failed';
export const isDaemon = (pod: Pod) => pod.owner?.kind === 'DaemonSet';
export const isServing = (pod: Pod) => pod.ready && !pod.deletion;

/** Neither the cordon nor our taint keeps it off the node, so its successor may land there again. */
export function canReturn({ placement: { tolerations }, owner }: Pod): boolean {
  return tolerates(tolerations, RETIRING_TAINT) && (owner?.kind === 'DaemonSet' || tolerates(tolerations, CORDON));
}

/** Whether a drain that starts now takes this pod off its node. */
export function isMovable(pod: Pod, policy: DrainPolicy): boolean {
  if (isFinished(pod) || pod.static) return false;
  return !isDaemon(pod) || (policy.evictDaemonSets && !canReturn(pod));
}

/**
 * Each tier starts when the one before has gone, so that what applications depend on outlives them. A worker of
 * noderoll goes after all others: it may be the one that runs this drain.
 */
export function tierOf(pod: Pod): number {
  if (pod.labels['app.kubernetes.io/name'] === 'noderoll') return 4;
  return (pod.critical ? 2 : 0) + (isDaemon(pod) ? 1 : 0);
}

const isProtected = (pod: Pod, now: number) => now < (pod.protectedUntil ?? 0);

function isIgnored(pod: Pod, policy: DrainPolicy): boolean {
  return (
    policy.ignoreNamespaces.includes(pod.namespace) ||
    Object.entries(policy.ignorePodsLabels).some(([key, values]) => values.some((value) => pod.labels[key] === value))
  );
}

/** Method `Wait`: no pod is evicted until this one has ended by itself. */
export function isAwaited(pod: Pod, policy: DrainPolicy, now: number): boolean {
  if (!policy.waitFor || isDaemon(pod) || pod.deletion || isIgnored(pod, policy)) return false;
  return policy.waitFor === 'AllPods' || isProtected(pod, now);
}

/** Method `Drain`: this pod is not evicted, though the others are. */
export function isSpared(pod: Pod, policy: DrainPolicy, now: number): boolean {
  return !policy.waitFor && policy.doNotDisrupt === 'Await' && isProtected(pod, now);
}

export function budgetsOver(pod: Pod, budgets: readonly Budget[]): Budget[] {
  return budgets.filter((budget) => budget.namespace === pod.namespace && selects(budget.selector, pod.labels));
}
