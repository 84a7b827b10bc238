import type { KubeObject, Labels, Node, Pod, Selector } from './types';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

export const paths = {
  nodes: '/api/v1/nodes',
  pods: '/api/v1/pods',
  budgets: '/apis/policy/v1/poddisruptionbudgets',
  attachments: '/apis/storage.k8s.io/v1/volumeattachments',
  endpointSlices: '/apis/discovery.k8s.io/v1/endpointslices',
  node: (name: string) => `/api/v1/nodes/${name}`,
  podsOn: (node: string) => `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`,
  pod: ({ metadata }: Pod) => `/api/v1/namespaces/${metadata.namespace ?? 'default'}/pods/${metadata.name}`,
};

/** `namespace/name`, or the name alone for an object of the whole cluster. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function isReady({ status }: Node | Pod): boolean {
  return status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/** As a disruption budget counts it. */
export function isHealthy(pod: Pod): boolean {
  return isReady(pod) && !pod.metadata.deletionTimestamp;
}

export function isFinished({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

export function instanceIdOf(node: Node): string | undefined {
  return node.spec.providerID?.split('/').at(-1);
}

export function claimsOf(pod: Pod): string[] {
  return (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
}

/** An empty selector matches everything, and an absent one nothing. */
export function selects(selector: Selector | undefined, labels: Labels = {}): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const found = value !== undefined && (values?.includes(value) ?? true);
      return operator === 'In' || operator === 'Exists' ? found : !found;
    })
  );
}
