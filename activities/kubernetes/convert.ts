import type {
  V1DaemonSet,
  V1Node,
  V1Pod,
  V1PodDisruptionBudget,
  V1PodSpec,
  V1ReplicaSet,
  V1StatefulSet,
  V1VolumeAttachment,
} from '@kubernetes/client-node';
import type { Budget, Controller, DaemonSet, Node, Placement, Pod, VolumeAttachment } from '../../model/cluster';
import { instanceOfProviderId } from '../../model/ids';
import { sum } from '../../model/lists';
import { protectedUntil } from '../../model/protection';

// The client's types say Date, but the transport leaves times as text.
const timeOf = (time: Date | undefined) => (time ? new Date(time).getTime() : undefined);

const SUFFIXES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
};
const quantity = (text = '0') => parseFloat(text) * (SUFFIXES[/[a-z]*$/i.exec(text)?.[0] ?? ''] ?? 1);

export function toNode({ metadata = {}, spec = {}, status = {} }: V1Node): Node {
  const labels = metadata.labels ?? {};
  const readiness = status.conditions?.find(({ type }) => type === 'Ready')?.status ?? 'Unknown';
  const { cpu, memory, pods } = status.allocatable ?? {};
  return {
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    version: metadata.resourceVersion ?? '',
    instanceId: instanceOfProviderId(spec.providerID),
    zone: labels['topology.kubernetes.io/zone'],
    address: status.addresses?.findLast(({ type }) => type === 'InternalIP')?.address,
    createdAt: timeOf(metadata.creationTimestamp) ?? 0,
    ready: readiness === 'True',
    unreachable: readiness === 'Unknown',
    unschedulable: spec.unschedulable ?? false,
    labels,
    annotations: metadata.annotations ?? {},
    taints: spec.taints ?? [],
    allocatable: { cpu: quantity(cpu), memory: quantity(memory), pods: quantity(pods) },
  };
}

export function toPod({ metadata = {}, spec, status = {} }: V1Pod): Pod {
  const annotations = metadata.annotations ?? {};
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const dueAt = timeOf(metadata.deletionTimestamp);
  const requested = (resource: string) =>
    sum((spec?.containers ?? []).map(({ resources }) => quantity(resources?.requests?.[resource])));
  const volumes = spec?.volumes ?? [];
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    nodeName: spec?.nodeName,
    labels: metadata.labels ?? {},
    phase: status.phase ?? 'Pending',
    ready: status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') ?? false,
    trouble:
      status.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting?.reason ??
      status.conditions?.find((each) => each.type === 'PodScheduled' && each.status === 'False')?.reason,
    owner: owner && { kind: owner.kind, name: owner.name, uid: owner.uid },
    static: 'kubernetes.io/config.mirror' in annotations || owner?.kind === 'Node',
    critical: /^system-(cluster|node)-critical$/.test(spec?.priorityClassName ?? ''),
    graceMs: (spec?.terminationGracePeriodSeconds ?? 30) * 1000,
    deletion:
      dueAt === undefined
        ? undefined
        : { dueAt, requestedAt: dueAt - (metadata.deletionGracePeriodSeconds ?? 0) * 1000 },
    protectedUntil: protectedUntil(annotations, timeOf(status.startTime)),
    placement: toPlacement(spec),
    requests: { cpu: requested('cpu'), memory: requested('memory'), pods: 1 },
    claims: volumes.flatMap(({ name, persistentVolumeClaim, ephemeral }) =>
      ephemeral ? `${metadata.name ?? ''}-${name}` : (persistentVolumeClaim?.claimName ?? []),
    ),
    localData: volumes.some(({ emptyDir }) => emptyDir),
  };
}

function toPlacement(spec: V1PodSpec | undefined): Placement {
  return {
    nodeSelector: spec?.nodeSelector ?? {},
    terms: spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [],
    tolerations: spec?.tolerations ?? [],
  };
}

export function toBudget({ metadata = {}, spec, status }: V1PodDisruptionBudget): Budget {
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    version: metadata.resourceVersion ?? '',
    selector: spec?.selector,
    allowed: status?.disruptionsAllowed ?? 0,
    healthy: status?.currentHealthy ?? 0,
    needed: status?.desiredHealthy ?? 0,
    expected: status?.expectedPods ?? 0,
  };
}

export function toDaemonSet({ metadata = {}, spec }: V1DaemonSet): DaemonSet {
  const { namespace = '', name = '', uid = '' } = metadata;
  return { namespace, name, uid, placement: toPlacement(spec?.template.spec) };
}

export function toController({ metadata, spec }: V1ReplicaSet | V1StatefulSet): Controller {
  return { uid: metadata?.uid ?? '', replicas: metadata?.deletionTimestamp ? 0 : (spec?.replicas ?? 1) };
}

export function toAttachment({ spec }: V1VolumeAttachment): VolumeAttachment {
  return { nodeName: spec.nodeName, volume: spec.source.persistentVolumeName };
}
