import type { V1Pod } from '@kubernetes/client-node';
import type { Budget, Pod } from '../../model/clients/kubernetes';
import type { EvictionRecord } from '../../model/retirement/drain-facts';
import { truncate } from '../../model/runtime/text';
import type { Task } from '../runtime/task';
import { toPod } from '../clients/kubernetes/convert';
import { failedWith, KubernetesError } from '../clients/kubernetes/transport';

export const podPath = ({ namespace, name }: Pod) => `/api/v1/namespaces/${namespace}/pods/${name}`;

/**
 * Every call names the pod's UID: a StatefulSet's next pod has the same name. 404 and 409 both mean that it has gone.
 * With `resourceVersion`, a pod that has changed since that version stays.
 */
export async function evict(
  task: Task,
  pod: Pod,
  budget: Budget | undefined,
  last?: EvictionRecord,
  resourceVersion?: string,
): Promise<EvictionRecord> {
  const attempt = { at: Date.now(), owner: pod.owner?.uid, budgetVersion: budget?.version };
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name: pod.name, namespace: pod.namespace },
    deleteOptions: { preconditions: { uid: pod.uid, resourceVersion } },
  };
  try {
    await task.cluster.api.send('POST', `${podPath(pod)}/eviction`, eviction, task.signal);
    return { ...attempt, result: 'evicted' };
  } catch (error) {
    if (!(error instanceof KubernetesError) || error.code === 401) throw error;
    const denied = /admission webhook .* denied/.test(error.message);
    // A 409 is also what the API server says when it keeps losing the race to update the budget.
    const isGone = error.code === 404 || (error.code === 409 && /UID/.test(error.message));
    if (isGone && !denied) return { ...attempt, result: 'evicted' };
    const failures = (last?.failures ?? -1) + 1;
    const overBudget = error.status.details?.causes?.some(({ reason }) => reason === 'DisruptionBudget');
    if (overBudget && budget && !denied) return { ...attempt, result: 'over-budget', failures };
    const reason = truncate(denied ? (error.status.message ?? '') : error.message, 400);
    return { ...attempt, result: 'refused', reason, denied, failures };
  }
}

export async function deletePod(task: Task, pod: Pod, gracePeriodSeconds: number): Promise<EvictionRecord> {
  const options = { gracePeriodSeconds, preconditions: { uid: pod.uid } };
  await unlessGone(task.cluster.api.send('DELETE', podPath(pod), options, task.signal));
  return { at: Date.now(), result: 'deleted' };
}

/** It names the version that it has read, so a pod that has become Ready since, and counts for its budget, stays. */
export async function deleteIfUnready({ cluster, signal }: Task, pod: Pod): Promise<EvictionRecord | undefined> {
  const path = `/api/v1/namespaces/${pod.namespace}/pods`;
  const listed = await cluster.api.list(path, (raw: V1Pod) => raw, { fieldSelector: `metadata.name=${pod.name}` });
  const [current] = listed.items;
  if (!current || toPod(current).ready) return undefined;
  const preconditions = { uid: pod.uid, resourceVersion: current.metadata?.resourceVersion };
  try {
    await cluster.api.send('DELETE', podPath(pod), { preconditions }, signal);
    return { at: Date.now(), result: 'deleted' };
  } catch (error) {
    if (!failedWith(error, 404, 409)) throw error;
    return undefined;
  }
}

export async function removeLabels(task: Task, pod: Pod, keys: readonly string[]): Promise<void> {
  const present = keys.filter((key) => key in pod.labels);
  if (present.length === 0) return;
  const metadata = { uid: pod.uid, labels: Object.fromEntries(present.map((key) => [key, null])) };
  await unlessGone(task.cluster.api.send('PATCH', podPath(pod), { metadata }, task.signal));
}

/** A patch that names another pod's UID is answered 422. */
async function unlessGone(call: Promise<unknown>): Promise<void> {
  try {
    await call;
  } catch (error) {
    if (!failedWith(error, 404, 409, 422)) throw error;
  }
}
