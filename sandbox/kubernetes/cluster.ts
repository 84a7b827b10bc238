import type { Kube } from './client';
import type { Informer } from './informer';
import { claimsOf, paths } from './objects';
import type { Budget, EndpointSlice, Node, Pod, VolumeAttachment } from './types';

/** Live copies of the collections that the kubelets, the builders and the audit follow. They lag by milliseconds. */
export interface Cluster {
  nodes: Informer<Node>;
  pods: Informer<Pod>;
  budgets: Informer<Budget>;
  attachments: Informer<VolumeAttachment>;
  endpointSlices: Informer<EndpointSlice>;
}

export async function watchCluster(kube: Kube): Promise<Cluster> {
  const [nodes, pods, budgets, attachments, endpointSlices] = await Promise.all([
    kube.watch<Node>(paths.nodes),
    kube.watch<Pod>(paths.pods),
    kube.watch<Budget>(paths.budgets),
    kube.watch<VolumeAttachment>(paths.attachments),
    kube.watch<EndpointSlice>(paths.endpointSlices),
  ]);
  return { nodes, pods, budgets, attachments, endpointSlices };
}

/** The names of the PersistentVolumes that a pod's claims are bound to, but for those that nodes can share. */
export async function volumesOf(kube: Kube, pod: Pod): Promise<string[]> {
  const base = `/api/v1/namespaces/${pod.metadata.namespace ?? 'default'}/persistentvolumeclaims`;
  const claims = await Promise.all(
    claimsOf(pod).map((claim) =>
      kube.find<{ spec: { volumeName?: string; accessModes?: string[] } }>(`${base}/${claim}`),
    ),
  );
  return claims.flatMap((claim) =>
    claim?.spec.accessModes?.includes('ReadWriteMany') ? [] : (claim?.spec.volumeName ?? []),
  );
}
