import type { Task } from '../../activities/runtime/task';
import { inParallel } from '../../activities/runtime/time';
import type { Check } from '../../model/doctor/checks';
import { KUBERNETES_RULES } from '../../model/doctor/permissions';
import { SURGE_ANNOTATION } from '../../model/pod-surge/mark';
import { GRANT_RIGHTS } from '../../model/pod-surge/waits';
import { unique } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import { may } from '../doctor/kubernetes';

const RULES = KUBERNETES_RULES.filter(({ feature }) => feature === 'podSurge');

/** Whether the worker may surge the pods whose annotations ask for it. Its own default is checked with its other rights. */
export async function checkPodSurge({ cluster, settings }: Task): Promise<Check[]> {
  const maySurgeIn = async (namespace?: string) => {
    const asked = RULES.flatMap((rule) => rule.verbs.map((verb) => may(cluster.api, verb, { ...rule, namespace })));
    return (await Promise.all(asked)).every(Boolean);
  };
  if (settings.podSurge || (await maySurgeIn())) return [];

  const [pods, replicaSets] = await Promise.all([cluster.pods.view(), cluster.replicaSets.view()]);
  const asking = pods.all().filter(({ surgeAnnotation, owner }) => {
    const replicaSet = replicaSets.at(owner?.uid ?? '')[0];
    return replicaSet?.deployment && (surgeAnnotation ?? replicaSet.surgeAnnotation)?.toLowerCase() === 'true';
  });
  const denied: string[] = [];
  await inParallel(unique(asking.map(({ namespace }) => namespace)), 4, async (namespace) => {
    if (!(await maySurgeIn(namespace))) denied.push(namespace);
  });
  if (denied.length > 0) {
    const message = `Pods in ${some(denied)} ask for pod surge, and their drains would wait for the worker's rights`;
    return [{ area: 'Kubernetes', result: 'fault', message, mend: GRANT_RIGHTS }];
  }
  const message = `Outside the namespaces that rbac.podSurge grants, a namespace's ${SURGE_ANNOTATION} is not read`;
  return [{ area: 'Kubernetes', result: 'ok', message }];
}
