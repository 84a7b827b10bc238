import type {
  V1DaemonSet,
  V1Node,
  V1PersistentVolume,
  V1Pod,
  V1PodDisruptionBudget,
  V1PodSpec,
  V1PodStatus,
  V1ReplicaSet,
  V1StatefulSet,
  V1VolumeAttachment,
} from '@kubernetes/client-node';
import type {
  Budget,
  Controller,
  DaemonSet,
  Node,
  Placement,
  Pod,
  Volume,
  VolumeAttachment,
} from '../../../model/clients/kubernetes';
import { SURGE_ANNOTATION, surgeMarkOf } from '../../../model/pod-surge/mark';
import { instanceOfProviderId } from '../../../model/runtime/ids';
import { sum } from '../../../model/runtime/lists';
import { quantity } from '../../../model/runtime/quantity';
import { protectedUntil } from '../../../model/retirement/protection';
import { namesOneNode } from '../../../model/retirement/volumes';
import { truncate } from '../../../model/runtime/text';

// The client's types say Date, but the transport leaves times as text.
const timeOf = (time: Date | undefined) => (time ? new Date(time).getTime() : undefined);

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
    conditions: status.conditions?.map(({ type, status, lastTransitionTime }) => ({
      type,
      status,
      // With no time, it has lasted no time.
      since: timeOf(lastTransitionTime) ?? Date.now(),
    })),
    unschedulable: spec.unschedulable ?? false,
    labels,
    annotations: metadata.annotations ?? {},
    finalizers: metadata.finalizers ?? [],
    taints: spec.taints ?? [],
    allocatable: { cpu: quantity(cpu), memory: quantity(memory), pods: quantity(pods) },
  };
}

export function toPod({ metadata = {}, spec, status = {} }: V1Pod): Pod {
  const annotations = metadata.annotations ?? {};
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const dueAt = timeOf(metadata.deletionTimestamp);
  const requested = (resource: string, as: 'requests' | 'limits' = 'requests') =>
    sum((spec?.containers ?? []).map(({ resources }) => quantity(resources?.[as]?.[resource])));
  const readiness = status.conditions?.find((each) => each.type === 'Ready' && each.status === 'True');
  const volumes = spec?.volumes ?? [];
  const ephemeralClaims = volumes.flatMap(({ name, ephemeral }) => (ephemeral ? `${metadata.name ?? ''}-${name}` : []));
  const placement = toPlacement(spec);
  // The scheduler's binding is not recorded as a managed field, so one that is comes from the pod's creator.
  const isPreassigned = metadata.managedFields?.some(
    ({ operation, fieldsV1 }) =>
      operation === 'Update' &&
      (fieldsV1 as Record<string, Record<string, unknown>> | undefined)?.['f:spec']?.['f:nodeName'],
  );
  const trouble =
    [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])].find(({ state }) => state?.waiting)
      ?.state?.waiting ?? status.conditions?.find((each) => each.type === 'PodScheduled' && each.status === 'False');
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    version: metadata.resourceVersion,
    createdAt: timeOf(metadata.creationTimestamp),
    nodeName: spec?.nodeName,
    labels: metadata.labels ?? {},
    phase: status.phase ?? 'Pending',
    ready: readiness !== undefined,
    readySince: timeOf(readiness?.lastTransitionTime),
    trouble: trouble?.reason,
    troubleMessage: trouble?.message && truncate(trouble.message, 240),
    restarts: restartsOf(status),
    owner: owner && { kind: owner.kind, name: owner.name, uid: owner.uid },
    static: 'kubernetes.io/config.mirror' in annotations || owner?.kind === 'Node',
    critical: /^system-(cluster|node)-critical$/.test(spec?.priorityClassName ?? ''),
    priority: spec?.priority,
    drainOrder: Number(annotations['noderoll.dev/drain-order']) || undefined,
    pinnedBy: isPreassigned ? 'nodeName' : namesOneNode(placement) ? 'selector' : undefined,
    avoids: spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.map(
      ({ topologyKey, labelSelector }) => ({ topologyKey, selector: labelSelector }),
    ),
    unsafeToEvict: annotations['cluster-autoscaler.kubernetes.io/safe-to-evict'] === 'false',
    graceMs: (spec?.terminationGracePeriodSeconds ?? 30) * 1000,
    deletion:
      dueAt === undefined
        ? undefined
        : { dueAt, requestedAt: dueAt - (metadata.deletionGracePeriodSeconds ?? 0) * 1000 },
    protectedUntil: protectedUntil(annotations, timeOf(status.startTime)),
    placement,
    spreadsOverZones: spreadsOverZones(spec),
    requests: { cpu: requested('cpu'), memory: requested('memory'), pods: 1 },
    limits: { cpu: requested('cpu', 'limits'), memory: requested('memory', 'limits') },
    hostPorts: spec?.containers.flatMap(({ ports = [] }) => ports.flatMap(({ hostPort }) => hostPort ?? [])),
    claims: [
      ...volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
      ...ephemeralClaims,
    ],
    ephemeralClaims,
    localData: volumes.some(({ emptyDir }) => emptyDir),
    inlineDisk: volumes.some((each) => each.awsElasticBlockStore ?? each.iscsi ?? each.rbd ?? each.fc),
    surgeAnnotation: annotations[SURGE_ANNOTATION],
    surge: surgeMarkOf(metadata.uid ?? '', annotations, metadata.labels ?? {}),
  };
}

function restartsOf({ initContainerStatuses = [], containerStatuses = [] }: V1PodStatus): Pod['restarts'] {
  const restarted = [...initContainerStatuses, ...containerStatuses].filter(({ restartCount }) => restartCount > 0);
  if (restarted.length === 0) return undefined;
  const times = restarted.map(
    ({ lastState, state }) => timeOf(lastState?.terminated?.finishedAt ?? state?.running?.startedAt) ?? 0,
  );
  return { count: sum(restarted.map(({ restartCount }) => restartCount)), lastAt: Math.max(...times) };
}

function spreadsOverZones(spec: V1PodSpec | undefined): boolean {
  const spreads = spec?.topologySpreadConstraints?.filter((each) => each.whenUnsatisfiable === 'DoNotSchedule') ?? [];
  const apart = spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return [...spreads, ...apart].some(({ topologyKey }) => topologyKey.endsWith('/zone'));
}

function toPlacement(spec: V1PodSpec | undefined): Placement {
  return {
    nodeSelector: spec?.nodeSelector ?? {},
    terms: spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [],
    tolerations: spec?.tolerations ?? [],
  };
}

export function toBudget({ metadata = {}, spec, status }: V1PodDisruptionBudget): Budget {
  const failed = status?.conditions?.find(({ reason }) => reason === 'SyncFailed');
  const operator = metadata.ownerReferences?.find(({ apiVersion }) => apiVersion.includes('.'));
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    version: metadata.resourceVersion ?? '',
    selector: spec?.selector,
    allowed: status?.disruptionsAllowed ?? 0,
    healthy: status?.currentHealthy ?? 0,
    needed: status?.desiredHealthy ?? 0,
    expected: status?.expectedPods ?? 0,
    stale: (status?.observedGeneration ?? 0) < (metadata.generation ?? 0),
    failure: failed && truncate(failed.message, 240),
    evictsUnready: spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow',
    forbidsAll: spec?.maxUnavailable === 0 || spec?.maxUnavailable === '0%',
    operator: operator && `${operator.kind} ${operator.name}`,
  };
}

export function toVolume({ metadata, spec, status }: V1PersistentVolume): Volume {
  const claim = status?.phase === 'Bound' ? spec?.claimRef : undefined;
  return {
    name: metadata?.name ?? '',
    claim: claim && `${claim.namespace ?? ''}/${claim.name ?? ''}`,
    terms: spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [],
  };
}

export function toDaemonSet({ metadata = {}, spec }: V1DaemonSet): DaemonSet {
  const { namespace = '', name = '', uid = '' } = metadata;
  return { namespace, name, uid, placement: toPlacement(spec?.template.spec) };
}

export function toController({ metadata, spec }: V1ReplicaSet | V1StatefulSet): Controller {
  return {
    uid: metadata?.uid ?? '',
    replicas: metadata?.deletionTimestamp ? 0 : (spec?.replicas ?? 1),
    ordered: spec && 'podManagementPolicy' in spec && spec.podManagementPolicy === 'OrderedReady',
  };
}

export function toReplicaSet(raw: V1ReplicaSet): Controller {
  const { annotations = {}, ownerReferences = [] } = raw.metadata ?? {};
  const owner = ownerReferences.find(
    ({ controller, kind, apiVersion }) => controller && kind === 'Deployment' && apiVersion === 'apps/v1',
  );
  const noted = (key: string) => Number(annotations[`deployment.kubernetes.io/${key}-replicas`]);
  const failure = raw.status?.conditions?.find(({ reason }) => reason === 'FailedCreate')?.message;
  return {
    ...toController(raw),
    deployment: owner && { name: owner.name, uid: owner.uid },
    maxSurge: noted('max') - noted('desired') || 0,
    surgeAnnotation: annotations[SURGE_ANNOTATION],
    failure: failure && truncate(failure, 300),
  };
}

export function toAttachment({ spec }: V1VolumeAttachment): VolumeAttachment {
  return { nodeName: spec.nodeName, volume: spec.source.persistentVolumeName };
}
