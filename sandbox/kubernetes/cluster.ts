import type { Kube } from './client';
import type { Mirror } from './mirror';
import { claimsOf, paths } from './objects';
import type { Budget, Node, Pod, VolumeAttachment } from './types';

/** Live copies of the collections that the kubelets, the builders and the audit follow. They lag by milliseconds. */
export interface Cluster {
  nodes: Mirror<Node>;
  pods: Mirror<Pod>;
  budgets: Mirror<Budget>;
  attachments: Mirror<VolumeAttachment>;
}

export async function watchCluster(kube: Kube): Promise<Cluster> {
  const [nodes, pods, budgets, attachments] = await Promise.all([
    kube.watch<Node>(paths.nodes),
    kube.watch<Pod>(paths.pods),
    kube.watch<Budget>(paths.budgets),
    kube.watch<VolumeAttachment>(paths.attachments),
  ]);
  return { nodes, pods, budgets, attachments };
}

/** The names of the PersistentVolumes that a pod's claims are bound to. */
export async function volumesOf(kube: Kube, pod: Pod): Promise<string[]> {
  const base = `/api/v1/namespaces/${pod.metadata.namespace ?? 'default'}/persistentvolumeclaims`;
  const claims = await Promise.all(
    claimsOf(pod).map((claim) => kube.find<{ spec: { volumeName?: string } }>(`${base}/${claim}`)),
  );
  return claims.flatMap((claim) => claim?.spec.volumeName ?? []);
}
