import { type Budget, nameOf, type Pod } from '../clients/kubernetes';
import { RETIRING_TAINT } from './marks';
import { tolerates } from '../cycle/placement';
import type { DrainPolicy } from '../cycle/request';
import { selects } from '../clients/label-selector';
import type { UnhealthyPod } from '../status/wait-reasons';

const MOST_UNHEALTHY = 3;
const REPLICATING = new Set(['ReplicaSet', 'StatefulSet', 'ReplicationController']);
const STARTING = new Set(['ContainerCreating', 'PodInitializing']);
export const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export const isFinished = (pod: Pod) => pod.phase === 'Succeeded' || pod.phase === 'Failed';
export const isDaemon = (pod: Pod) => pod.owner?.kind === 'DaemonSet';
/** It has no successor on another node. */
export const belongsToNode = (pod: Pod) => pod.static || isDaemon(pod);
export const isServing = (pod: Pod) => pod.ready && !pod.deletion;

/** Its controller never lets it end, and makes another when it goes. */
export const isReplicated = ({ owner }: Pod) => REPLICATING.has(owner?.kind ?? '');

/** It is not Ready, and not merely starting. */
export const isTroubled = (pod: Pod) => !pod.deletion && pod.trouble !== undefined && !STARTING.has(pod.trouble);

/** Neither the cordon nor our taint keeps it off the node, so its successor may land there again. */
export function canReturn(pod: Pod): boolean {
  const { tolerations } = pod.placement;
  if (!pod.owner) return false;
  if (pod.pinnedBy === 'nodeName') return true;
  return tolerates(tolerations, RETIRING_TAINT) && (isDaemon(pod) || tolerates(tolerations, CORDON));
}

/** Whether a drain that starts now takes this pod off its node. */
export function isMovable(pod: Pod, policy: DrainPolicy): boolean {
  if (isFinished(pod) || pod.static) return false;
  return !isDaemon(pod) || (policy.evictDaemonSets && !canReturn(pod));
}

/** The first difference decides. A worker of noderoll goes after all others: it may be the one that runs this drain. */
const TIER_KEYS: ((pod: Pod) => number)[] = [
  (pod) => Number(pod.labels['app.kubernetes.io/name'] === 'noderoll'),
  (pod) => pod.drainOrder ?? 0,
  (pod) => Number(pod.critical),
  (pod) => Number(isDaemon(pod)),
  (pod) => pod.priority ?? 0,
];

/** The pods that leave next. Each tier starts when the one before has gone, so that what pods depend on outlives them. */
export function firstTierOf(pods: Pod[]): Pod[] {
  return TIER_KEYS.reduce((left, keyOf) => {
    const least = Math.min(...left.map(keyOf));
    return left.filter((pod) => keyOf(pod) === least);
  }, pods);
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

export function podsUnder({ namespace, selector }: Budget, pods: readonly Pod[]): Pod[] {
  return pods.filter((pod) => pod.namespace === namespace && selects(selector, pod.labels));
}

const rankOf = (pod: Pod) => (pod.trouble === 'Unschedulable' ? 0 : isTroubled(pod) ? 1 : 2);

/** A few of the pods that do not serve. Those that find no node come first, and last those that are likely on their way. */
export function unhealthyAmong(pods: readonly Pod[]): UnhealthyPod[] {
  return pods
    .filter((pod) => !isServing(pod) && !isFinished(pod))
    .sort((a, b) => rankOf(a) - rankOf(b) || a.name.localeCompare(b.name))
    .slice(0, MOST_UNHEALTHY)
    .map((pod) => ({
      pod: nameOf(pod),
      state: pod.deletion ? 'shutting down' : pod.phase === 'Pending' ? 'Pending' : 'not Ready',
      why: [pod.trouble, pod.troubleMessage].filter(Boolean).join(': ') || undefined,
      unschedulable: pod.trouble === 'Unschedulable' || undefined,
    }));
}
