import type { Budget, Pod } from '../../model/cluster';
import type { Attempt } from '../../model/drain';
import { truncate } from '../../model/text';
import type { Task } from '../task';
import { failedWith, KubernetesError } from './transport';

const podPath = ({ namespace, name }: Pod) => `/api/v1/namespaces/${namespace}/pods/${name}`;

/** Every call names the pod's UID: a StatefulSet's next pod has the same name. 404 and 409 both mean that it has gone. */
export async function evict(task: Task, pod: Pod, budget: Budget | undefined, last?: Attempt): Promise<Attempt> {
  const attempt = { at: Date.now(), budgetVersion: budget?.version };
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name: pod.name, namespace: pod.namespace },
    deleteOptions: { preconditions: { uid: pod.uid } },
  };
  try {
    await task.cluster.api.send('POST', `${podPath(pod)}/eviction`, eviction, task.signal);
    return { ...attempt, result: 'evicted' };
  } catch (error) {
    if (!(error instanceof KubernetesError) || error.code === 401) throw error;
    // A 409 is also what the API server says when it keeps losing the race to update the budget.
    if (error.code === 404 || (error.code === 409 && /UID/.test(error.message)))
      return { ...attempt, result: 'evicted' };
    const overBudget = error.status.details?.causes?.some(({ reason }) => reason === 'DisruptionBudget');
    if (overBudget && budget) return { ...attempt, result: 'over-budget' };
    const failures = last?.result === 'refused' ? last.failures + 1 : 0;
    return { ...attempt, result: 'refused', reason: truncate(error.message, 200), failures };
  }
}

export async function deletePod(task: Task, pod: Pod, gracePeriodSeconds: number): Promise<Attempt> {
  const options = { gracePeriodSeconds, preconditions: { uid: pod.uid } };
  await unlessGone(task.cluster.api.send('DELETE', podPath(pod), options, task.signal));
  return { at: Date.now(), result: 'deleted' };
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
