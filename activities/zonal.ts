import type { V1PersistentVolume } from '@kubernetes/client-node';
import { nameOf, type Pod } from '../model/cluster';
import { homeless } from '../model/placement';
import { isDaemon, isFinished } from '../model/pods';
import type { Selected } from '../model/selection';
import { volumesOf } from './drain';
import type { Task } from './task';

/** For each target that has them: the pods that a volume ties to its zone, and that fit on no other node there. */
export async function findStrandedPods(task: Task, targets: Selected[]): Promise<Record<string, string[]>> {
  const [nodes, pods] = await Promise.all([task.cluster.nodes.view(), task.cluster.pods.view()]);
  const running = (nodeName: string) => pods.at(nodeName).filter((pod) => !isFinished(pod));
  const leaving = new Set(targets.map(({ name }) => name));
  const stranded: Record<string, string[]> = {};
  for (const { instanceId, name, zone } of targets) {
    const candidates = running(name).filter((pod) => pod.claims.length > 0 && !isDaemon(pod));
    const tied = await Promise.all(candidates.map((pod) => hasZonalVolume(task, pod)));
    const hosts = nodes.all().filter((node) => node.zone === zone && !leaving.has(node.name));
    const left = homeless(
      candidates.filter((_, at) => tied[at]),
      hosts,
      (node) => running(node.name),
    );
    if (left.length > 0) stranded[instanceId] = left.map(nameOf);
  }
  return stranded;
}

async function hasZonalVolume(task: Task, pod: Pod): Promise<boolean> {
  const names = await volumesOf(task, [pod]);
  const volumes = await Promise.all(
    names.map((name) => task.cluster.api.find<V1PersistentVolume>(`/api/v1/persistentvolumes/${name}`)),
  );
  const terms = volumes.flatMap((volume) => volume?.spec?.nodeAffinity?.required?.nodeSelectorTerms ?? []);
  return terms.some(({ matchExpressions = [] }) => matchExpressions.some(({ key }) => key.endsWith('/zone')));
}
