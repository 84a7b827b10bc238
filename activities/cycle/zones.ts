import type { V1PersistentVolume } from '@kubernetes/client-node';
import { nameOf, type Pod } from '../../model/clients/kubernetes';
import { mindsZone, unplaceable } from '../../model/cycle/placement';
import { isDaemon, isFinished } from '../../model/retirement/pods';
import type { Selected } from '../../model/cycle/selection';
import { volumesOf } from '../retirement/volumes';
import type { Task } from '../runtime/task';

/** For each target that has them: the pods that are tied to its zone, and that fit on no other node there. */
export async function findStrandedPods(task: Task, targets: Selected[]): Promise<Record<string, string[]>> {
  const [nodes, pods] = await Promise.all([task.cluster.nodes.view(), task.cluster.pods.view()]);
  const running = (nodeName: string) => pods.at(nodeName).filter((pod) => !isFinished(pod));
  const leaving = new Set(targets.map(({ name }) => name));
  const stranded: Record<string, string[]> = {};
  for (const { instanceId, name, zone } of targets) {
    const hosts = nodes.all().filter((node) => node.zone === zone && !leaving.has(node.name));
    const left = unplaceable(await tiedToZone(task, running(name)), hosts, (node) => running(node.name));
    if (left.length > 0) stranded[instanceId] = left.map(nameOf);
  }
  return stranded;
}

export async function hasPodsTiedToZone(task: Task, targets: Selected[]): Promise<boolean> {
  const pods = await task.cluster.pods.view();
  for (const { name } of targets) if ((await tiedToZone(task, pods.at(name))).length > 0) return true;
  return false;
}

async function tiedToZone(task: Task, pods: Pod[]): Promise<Pod[]> {
  const movable = pods.filter((pod) => !isFinished(pod) && !isDaemon(pod));
  const isTied = async (pod: Pod) => mindsZone(pod) || (pod.claims.length > 0 && (await hasZonalVolume(task, pod)));
  const tied = await Promise.all(movable.map(isTied));
  return movable.filter((_, at) => tied[at]);
}

async function hasZonalVolume(task: Task, pod: Pod): Promise<boolean> {
  const names = await volumesOf(task, [pod]);
  const volumes = await Promise.all(
    names.map((name) => task.cluster.api.find<V1PersistentVolume>(`/api/v1/persistentvolumes/${name}`)),
  );
  const terms = volumes.flatMap((volume) => volume?.spec?.nodeAffinity?.required?.nodeSelectorTerms ?? []);
  return terms.some(({ matchExpressions = [] }) => matchExpressions.some(({ key }) => key.endsWith('/zone')));
}
