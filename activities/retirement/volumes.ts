import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import type { Node, Pod, Volume } from '../../model/clients/kubernetes';
import { isFinished } from '../../model/retirement/pods';
import { isLocalTo } from '../../model/retirement/volumes';
import { waiting } from '../../model/status/progress';
import type { Clients } from '../clients';
import { Recheck } from '../clients/kubernetes/cluster';
import { toVolume } from '../clients/kubernetes/convert';
import type { Task } from '../runtime/task';

type Reader = Pick<Clients, 'cluster'>;

/** Waits for the volumes of the pods that left to be detached. Returns those still attached at the time limit. */
export async function waitForVolumes(task: Task, nodeName: string): Promise<string[]> {
  const { cluster } = task;
  const limit = task.scheduledAt + task.settings.volumeWaitMs;
  return cluster.until(task.signal, async () => {
    const attached = (await cluster.attachments.view()).at(nodeName).flatMap(({ volume }) => volume ?? []);
    if (attached.length === 0) return [];
    const staying = (await cluster.pods.view()).at(nodeName).filter((pod) => !isFinished(pod) && !pod.deletion);
    const inUse = await volumesOf(task, staying);
    const awaited = attached.filter((volume) => !inUse.includes(volume));
    if (awaited.length === 0 || Date.now() >= limit) return awaited;
    task.report({ step: 'DetachingVolumes', ...waiting({ kind: 'volumes', volumes: awaited }) });
    return new Recheck([nodeName], limit);
  });
}

/** The names of the PersistentVolumes that the pods' claims are bound to. */
export async function volumesOf({ cluster }: Reader, pods: Pod[]): Promise<string[]> {
  const paths = pods.flatMap(({ namespace, claims }) =>
    claims.map((claim) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${claim}`),
  );
  const claims = await Promise.all(paths.map((path) => cluster.api.find<V1PersistentVolumeClaim>(path)));
  return claims.flatMap((claim) => claim?.spec?.volumeName ?? []);
}

/** The pod's volumes that outlive it. */
export async function readVolumesOf(reader: Reader, pod: Pod): Promise<Volume[]> {
  const claims = pod.claims.filter((claim) => !pod.ephemeralClaims?.includes(claim));
  const names = await volumesOf(reader, [{ ...pod, claims }]);
  const volumes = await Promise.all(
    names.map((name) => reader.cluster.api.find<V1PersistentVolume>(`/api/v1/persistentvolumes/${name}`)),
  );
  return volumes.flatMap((volume) => (volume ? toVolume(volume) : []));
}

export async function readLocalVolumesOf(reader: Reader, pod: Pod, node: Node): Promise<string[]> {
  return (await readVolumesOf(reader, pod)).filter((volume) => isLocalTo(volume, node)).map(({ name }) => name);
}
