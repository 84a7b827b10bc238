import { maxBy } from 'es-toolkit/array/maxBy';
import { omit } from 'es-toolkit/object/omit';
import { isEqual } from 'es-toolkit/predicate/isEqual';
import { REVISION_LABEL } from '../schedule/drift';
import { groupBy } from '../runtime/lists';
import { MINUTE, SECOND } from '../runtime/duration';
import { objectName, type PodSpec, podSpec } from './allowlist';
import { controllerOf, hasFinished, KINDS, type ObjectOf, type Objects } from './objects';
import { type Item, type Snapshot, workloadKey } from './snapshot';

type Pod = ObjectOf<'Pod'>;
type Workload = Item<'workloads'>;

const WORKLOAD_KINDS = ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'] as const;
/** A pod that became Ready later than this after its creation has most likely been Ready before. */
const LONGEST_START_MS = 15 * MINUTE;

/** The pods with the workloads that they belong to. `onBrokenNode` tells the pods whose state is not their own doing. */
export function workloadsOf(
  objects: Objects,
  pods: Pod[],
  onBrokenNode: (pod: Pod) => boolean,
): Pick<Snapshot, 'deployments' | 'workloads' | 'pods'> {
  const podsByOwner = groupBy(pods, ownerKeyOf);
  const deployments = new Map(
    objects.Deployment.map((each) => [`${each.metadata.namespace}/${each.metadata.name}`, each]),
  );
  const workloads = WORKLOAD_KINDS.flatMap((kind) =>
    objects[kind].flatMap((object): Workload[] => {
      const { namespace, name } = object.metadata;
      const own = podsByOwner.get(workloadKey(namespace, { kind, name })) ?? [];
      const isIdle = kind === 'Job' || (kind !== 'DaemonSet' && object.spec.replicas === 0);
      if (own.length === 0 && isIdle) return [];
      const owner = controllerOf(object);
      const deployment = owner?.kind === 'Deployment' && deployments.has(`${namespace}/${owner.name}`);
      const workload = toWorkload(kind, object, own, onBrokenNode);
      return [
        deployment ? { ...workload, deployment: owner.name, revision: Number(object.metadata.noted) || 0 } : workload,
      ];
    }),
  );
  const byKey = new Map<string | undefined, Workload>(
    workloads.map((each) => [workloadKey(each.namespace, each), each]),
  );
  const inUse = new Set(workloads.map(({ namespace, deployment = '' }) => `${namespace}/${deployment}`));
  return {
    deployments: [...deployments].flatMap(([key, { metadata, spec }]) => {
      const { namespace, name, annotations } = metadata;
      return inUse.has(key) ? { namespace, name, annotations, ...spec, replicas: spec.replicas ?? 1 } : [];
    }),
    workloads,
    pods: pods.map((pod) => toPod(pod, byKey.get(ownerKeyOf(pod)))),
  };
}

/** Unset for a controller that is not Kubernetes' own, although its kind may have the same name. */
export function ownerKeyOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  const isBuiltIn = WORKLOAD_KINDS.some((kind) => kind === owner?.kind && KINDS[kind].apiVersion === owner.apiVersion);
  return owner && isBuiltIn ? workloadKey(pod.metadata.namespace, owner) : undefined;
}

function toWorkload(
  kind: Workload['kind'],
  { metadata, spec, status }: ObjectOf<'ReplicaSet'>,
  pods: Pod[],
  onBrokenNode: (pod: Pod) => boolean,
): Workload {
  const live = pods.filter((pod) => !hasFinished(pod));
  const states = live.filter((pod) => pod.spec.nodeName && !onBrokenNode(pod)).map(stateOf);
  const claimTemplates = spec.volumeClaimTemplates?.map((each) => each.metadata.name);
  const newest = maxBy(live, (pod) => Date.parse(pod.metadata.creationTimestamp ?? '') || 0);
  const written = spec.template.spec;
  // A running pod shows what admission has added to the template: sidecars, default requests, tolerations.
  const admitted = newest ? specOf(newest) : written;
  const volumes = admitted.volumes?.filter(({ name }) => !claimTemplates?.includes(name));
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    annotations: metadata.annotations,
    replicas: kind === 'DaemonSet' ? undefined : kind === 'Job' ? live.length : (spec.replicas ?? 1),
    selector: spec.selector,
    podManagementPolicy: spec.podManagementPolicy,
    firstOrdinal: spec.ordinals?.start,
    claimTemplates,
    backoffLimit: kind === 'Job' ? Math.max(0, (spec.backoffLimit ?? 6) - (status?.failed ?? 0)) : undefined,
    template: {
      ...spec.template.metadata,
      state: states.every(Boolean) ? states[0] : undefined,
      spec: {
        ...admitted,
        nodeName: written.nodeName,
        volumes,
        ...(kind === 'DaemonSet' && { affinity: written.affinity }),
      },
    },
  };
}

/** The copy has no RuntimeClass, so a pod's overhead becomes a container. */
function specOf({ spec }: Pod): PodSpec {
  const { overhead: requests } = spec;
  const overhead = requests ? [{ name: 'runtime-overhead', resources: { requests, limits: requests } }] : [];
  return podSpec.parse({ ...spec, nodeName: undefined, containers: [...spec.containers, ...overhead] });
}

function toPod(pod: Pod, workload: Workload | undefined): Item<'pods'> {
  const { namespace, name, annotations = {} } = pod.metadata;
  const controller = controllerOf(pod);
  const owner = controller && {
    kind: controller.kind,
    name: objectName.safeParse(controller.name).data ?? name,
    operator: !workload && controller.kind !== 'Node' ? true : undefined,
  };
  const template = workload?.template;
  // The copy computes other revisions, and would take the pod for out of date.
  const labels = omit(pod.metadata.labels ?? {}, [REVISION_LABEL]);
  const spec = { ...specOf(pod), nodeName: template?.spec.nodeName };
  // All that a DaemonSet adds is an affinity for the pod's node.
  if (workload?.kind === 'DaemonSet' && pod.spec.nodeName) spec.affinity = template?.spec.affinity;
  const unlessInherited = <T>(own: T, inherited: T | undefined) => (isSame(own, inherited ?? {}) ? undefined : own);
  return {
    namespace,
    name,
    node: pod.spec.nodeName || undefined,
    owner,
    state: pod.spec.nodeName || hasFinished(pod) ? stateOf(pod) : template?.state,
    startSeconds: startSecondsOf(pod),
    labels: unlessInherited(labels, template?.labels),
    annotations: unlessInherited(annotations, template?.annotations),
    spec: unlessInherited(spec, template?.spec),
  };
}

/** A field that is undefined counts as absent. */
const isSame = (a: unknown, b: unknown) => isEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));

const readinessOf = ({ status }: Pod) =>
  status?.conditions?.find((each) => each.type === 'Ready' && each.status === 'True');

function stateOf(pod: Pod): Item<'pods'>['state'] {
  const { phase, containerStatuses = [] } = pod.status ?? {};
  if (hasFinished(pod)) return phase === 'Succeeded' ? 'completed' : 'failed';
  if (readinessOf(pod)) return undefined;
  if (phase !== 'Running') return 'pending';
  return containerStatuses.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff') ? 'crashing' : 'unready';
}

function startSecondsOf(pod: Pod): number | undefined {
  const ms = Date.parse(readinessOf(pod)?.lastTransitionTime ?? '') - Date.parse(pod.metadata.creationTimestamp ?? '');
  return ms >= 0 && ms <= LONGEST_START_MS ? Math.round(ms / SECOND) : undefined;
}
