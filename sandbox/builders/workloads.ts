import { annotationsFor, type PodBehaviour } from '../kubelets/behaviour';
import { CSI_DRIVER } from '../kubelets/volumes';
import { HOSTNAME_LABEL, isFinished, isHealthy, selects, ZONE_LABEL } from '../kubernetes/objects';
import type { Labels, Pod, Selector } from '../kubernetes/types';
import { until } from '../until';
import type { Systems } from '../systems';

export interface PodSpec extends PodBehaviour {
  name: string;
  /** Default `default`. */
  namespace?: string;
  /** Its pods run only on nodes labelled `role=<group>`. Default: the role of the node in `on`, or any node. */
  group?: string;
  /** Its pods go to this node for as long as it takes pods, and then elsewhere. */
  on?: string;
  /** Pod labels, beside `app=<name>`. */
  labels?: Labels;
  annotations?: Labels;
  finalizers?: string[];
  /** Default 30. */
  graceSeconds?: number;
  /** Further fields of the pod's spec, such as `tolerations` or `priorityClassName`. */
  spec?: object;
  /** Whether to wait until the pods have started, and are Ready if they ever will be. Default true. */
  wait?: boolean;
}

export interface ReplicatedSpec extends PodSpec {
  /** Default 1. */
  replicas?: number;
}

export interface DeploymentSpec extends ReplicatedSpec {
  /** The Deployment's own annotations, and further fields of its spec, such as `strategy`. */
  deployment?: { annotations?: Labels; spec?: object };
}

export interface StatefulSetSpec extends ReplicatedSpec {
  /** Gives each pod a volume that exists in one zone; the zones are those of its nodes, in turn. Default false. */
  volumes?: boolean;
}

export interface BudgetSpec {
  name: string;
  /** Default `default`. */
  namespace?: string;
  /** The workload that it covers. Default: the one of the same name. */
  app?: string;
  /** In place of `app`. */
  selector?: Selector;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
  unhealthyPodEvictionPolicy?: 'IfHealthyBudget' | 'AlwaysAllow';
}

export async function addNamespace({ kube }: Systems, name: string): Promise<string> {
  await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  return name;
}

/** A pod with no controller. */
export async function addPod(systems: Systems, spec: PodSpec): Promise<Pod> {
  const { name, namespace = 'default' } = spec;
  const template = podTemplate(systems, spec);
  const metadata = { ...template.metadata, name };
  const created = await systems.kube.create<Pod>(`/api/v1/namespaces/${namespace}/pods`, { ...template, metadata });
  const pods = await started(systems, spec, 1, (pod) => pod.metadata.uid === created.metadata.uid);
  return pods[0] ?? created;
}

export async function addDeployment(systems: Systems, spec: DeploymentSpec): Promise<Pod[]> {
  const { replicas = 1, deployment } = spec;
  await addController(systems, 'Deployment', spec, { replicas, ...deployment?.spec }, deployment?.annotations);
  return started(systems, spec, replicas);
}

export async function addStatefulSet(systems: Systems, spec: StatefulSetSpec): Promise<Pod[]> {
  const { name, replicas = 1, volumes = false } = spec;
  if (volumes) await addZonalVolumes(systems, spec, replicas);
  await addController(systems, 'StatefulSet', spec, {
    replicas,
    serviceName: name,
    podManagementPolicy: 'Parallel',
    volumeClaimTemplates: volumes ? [{ metadata: { name: 'data' }, spec: CLAIM }] : [],
  });
  return started(systems, spec, replicas);
}

/** As is usual for agents, it tolerates every taint. */
export async function addDaemonSet(systems: Systems, spec: Omit<PodSpec, 'on'>): Promise<Pod[]> {
  const tolerant = { ...spec, spec: { tolerations: [{ operator: 'Exists' }], ...spec.spec } };
  await addController(systems, 'DaemonSet', tolerant, {});
  if (spec.wait === false) return podsOf(systems, spec.namespace ?? 'default', spec.name);

  type DaemonSet = { status: { observedGeneration?: number; desiredNumberScheduled: number } };
  const path = `/apis/apps/v1/namespaces/${spec.namespace ?? 'default'}/daemonsets/${spec.name}`;
  const { desiredNumberScheduled } = await until(`DaemonSet ${spec.name} has a status`, async () => {
    const { status } = await systems.kube.get<DaemonSet>(path);
    return status.observedGeneration && status;
  });
  return started(systems, spec, desiredNumberScheduled);
}

/** Waits until the budget's status has counted its pods: before that, it refuses every eviction. */
export async function addBudget({ kube, cluster }: Systems, spec: BudgetSpec): Promise<void> {
  const { name, namespace = 'default', app = name, selector = { matchLabels: { app } }, ...limits } = spec;
  const metadata = { name, namespace };
  await kube.apply({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { selector, ...limits } });

  const isCovered = (pod: Pod) => pod.metadata.namespace === namespace && selects(selector, pod.metadata.labels);
  await until(`budget ${namespace}/${name} has counted its pods`, () => {
    const status = cluster.budgets.get(`${namespace}/${name}`)?.status;
    const healthy = cluster.pods.all().filter((pod) => isCovered(pod) && isHealthy(pod));
    return status?.observedGeneration && status.currentHealthy === healthy.length;
  });
}

/** The pods of a namespace, or of one workload in it, by name. Terminating ones are included. */
export function podsOf({ cluster }: Systems, namespace: string, app?: string): Pod[] {
  return cluster.pods
    .all()
    .filter(({ metadata }) => metadata.namespace === namespace && (app === undefined || metadata.labels?.app === app))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
}

async function addController(systems: Systems, kind: string, spec: PodSpec, fields: object, annotations?: Labels) {
  const { name, namespace } = spec;
  await systems.kube.apply({
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, annotations },
    spec: { selector: { matchLabels: { app: name } }, template: podTemplate(systems, spec), ...fields },
  });
}

function podTemplate(systems: Systems, spec: PodSpec) {
  const { name, on, finalizers } = spec;
  const role = roleOf(systems, spec);
  const preference = { matchExpressions: [{ key: HOSTNAME_LABEL, operator: 'In', values: [on] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  return {
    metadata: {
      labels: { ...spec.labels, app: name },
      annotations: { ...annotationsFor(spec), ...spec.annotations },
      finalizers,
    },
    spec: {
      containers: [{ name: 'main', image: name }],
      terminationGracePeriodSeconds: spec.graceSeconds,
      nodeSelector: role === undefined ? undefined : { role },
      affinity: on === undefined ? undefined : { nodeAffinity },
      ...spec.spec,
    },
  };
}

function roleOf({ cluster }: Systems, { group, on }: PodSpec): string | undefined {
  if (on === undefined) return group;
  const node = cluster.nodes.get(on);
  if (!node) throw new Error(`There is no node called ${on}`);
  return group ?? node.metadata.labels?.role;
}

async function started(systems: Systems, spec: PodSpec, count: number, include: (pod: Pod) => boolean = () => true) {
  const { name, namespace = 'default', state = 'ready', wait = true } = spec;
  const pods = () => podsOf(systems, namespace, name).filter(include);
  if (!wait) return pods();

  const hasStarted = (pod: Pod) => {
    if (state === 'ready') return isHealthy(pod);
    return state === 'completed' || state === 'failed' ? isFinished(pod) : pod.status.startTime !== undefined;
  };
  await until(`${count} pods of ${namespace}/${name} are ${state}`, () => pods().filter(hasStarted).length >= count, {
    timeoutMs: 60_000 + count * 100,
    intervalMs: 25 + count / 10,
  });
  return pods();
}

const CLAIM = { accessModes: ['ReadWriteOnce'], storageClassName: '', resources: { requests: { storage: '1Gi' } } };

/** Each claim is made under the name that the StatefulSet will look for, so no provisioner is needed. */
async function addZonalVolumes(systems: Systems, spec: PodSpec, count: number): Promise<void> {
  const { name, namespace = 'default', on, group } = spec;
  const zones = systems.cluster.nodes
    .all()
    .filter(({ metadata }) => (on ? metadata.name === on : group === undefined || metadata.labels?.role === group))
    .map(({ metadata }) => metadata.labels?.[ZONE_LABEL]);

  const add = async (ordinal: number) => {
    const claim = { name: `data-${name}-${ordinal}`, namespace };
    const volumeName = `${namespace}-${claim.name}`;
    const inZone = { key: ZONE_LABEL, operator: 'In', values: [zones[ordinal % zones.length]] };
    await systems.kube.create('/api/v1/persistentvolumes', {
      metadata: { name: volumeName },
      spec: {
        accessModes: CLAIM.accessModes,
        capacity: CLAIM.resources.requests,
        claimRef: claim,
        csi: { driver: CSI_DRIVER, volumeHandle: volumeName },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [inZone] }] } },
      },
    });
    const claims = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
    await systems.kube.create(claims, { metadata: claim, spec: { ...CLAIM, volumeName } });
    await until(`claim ${namespace}/${claim.name} is bound`, async () => {
      const { status } = await systems.kube.get<{ status: { phase: string } }>(`${claims}/${claim.name}`);
      return status.phase === 'Bound';
    });
  };
  await Promise.all(Array.from({ length: count }, (_, ordinal) => add(ordinal)));
}
