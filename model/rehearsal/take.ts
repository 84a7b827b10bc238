import { uniqBy } from 'es-toolkit/array/uniqBy';
import { pickBy } from 'es-toolkit/object/pickBy';
import { nameOf } from '../clients/kubernetes';
import { selects } from '../clients/label-selector';
import { NODEROLL_API } from '../input/schema';
import { parseDuration } from '../runtime/duration';
import { groupBy, unique } from '../runtime/lists';
import { objectName } from './allowlist';
import type { Machines } from './groups';
import { controllerOf, hasFinished, type ObjectOf, type Objects } from './objects';
import { type Omission, omitted } from './omissions';
import { checkSnapshot, type Item, type Snapshot, SNAPSHOT_VERSION, workloadKey } from './snapshot';
import { workloadsOf } from './workloads';

type Pod = ObjectOf<'Pod'>;

const SYSTEM_CLASSES = ['system-cluster-critical', 'system-node-critical'];
const NODE_AUTOSCALER = /^(.*-)?(cluster-autoscaler|karpenter)$/;

/** Makes a snapshot of a cluster's objects. `source` names them in errors. */
export function toSnapshot(
  objects: Objects,
  machines: Machines,
  { takenAt, source }: { takenAt?: string; source?: string } = {},
): Snapshot {
  const { region, groups, nodes } = machines;
  const isReady = new Map(
    nodes.map(({ name, conditions = [] }) => [name, conditions.some((c) => c.type === 'Ready' && c.status === 'True')]),
  );
  const budgets = groupBy(objects.PodDisruptionBudget, ({ metadata }) => metadata.namespace);
  // Kubernetes counts a finished pod into a budget, and cannot compute some budgets because of it.
  const isUnderBudget = ({ metadata: { namespace, labels = {} } }: Pod) =>
    budgets.get(namespace)?.some(({ spec }) => selects(spec.selector, labels));
  const pods = objects.Pod.filter(
    (pod) =>
      !pod.metadata.deletionTimestamp &&
      (!pod.spec.nodeName || isReady.has(pod.spec.nodeName)) &&
      (!hasFinished(pod) || isUnderBudget(pod)),
  );
  const work = workloadsOf(objects, pods, ({ spec }) => !isReady.get(spec.nodeName ?? ''));
  const operated = pods.filter((_, at) => work.pods[at]?.owner?.operator);
  const { volumes, unknown } = volumesOf(objects, pods);
  const quotas = objects.ResourceQuota.flatMap(({ metadata: { namespace, name }, spec = {} }) =>
    Object.keys(spec.hard ?? {}).length > 0 ? { namespace, name, spec } : [],
  );
  const limits = objects.PodDisruptionBudget.map((budget) => toBudget(budget, operated));
  const used = unique([...work.pods, ...work.workloads, ...limits, ...quotas].map(({ namespace }) => namespace));
  const namespaces = new Map(objects.Namespace.map(({ metadata }) => [metadata.name, metadata]));

  const snapshot: Snapshot = {
    apiVersion: NODEROLL_API,
    kind: 'Snapshot',
    version: SNAPSHOT_VERSION,
    takenAt,
    region,
    notModelled: [...machines.notModelled, ...omissionsOf(objects, pods, work), ...omitted('unknown-volumes', unknown)],
    groups,
    nodes,
    namespaces: used.map((name) => {
      const { labels = {}, annotations } = namespaces.get(name) ?? {};
      // Pod security would refuse pods that have lost their security context.
      const kept = Object.entries(labels).filter(([key]) => !key.startsWith('pod-security.kubernetes.io/'));
      return { name, labels: Object.fromEntries(kept), annotations };
    }),
    priorityClasses: priorityClassesOf(pods, work.workloads),
    volumes,
    ...work,
    budgets: limits,
    quotas,
  };
  return checkSnapshot(snapshot, source);
}

function priorityClassesOf(pods: Pod[], workloads: Item<'workloads'>[]): Item<'priorityClasses'>[] {
  const specs: Pod['spec'][] = [...pods.map(({ spec }) => spec), ...workloads.map(({ template }) => template.spec)];
  return uniqBy(specs, ({ priorityClassName }) => priorityClassName).flatMap(
    ({ priorityClassName: name, priority: value = 0, preemptionPolicy }) =>
      name && !SYSTEM_CLASSES.includes(name) ? { name, value, preemptionPolicy } : [],
  );
}

function volumesOf(objects: Objects, pods: Pod[]) {
  const bound = new Map(
    objects.PersistentVolume.filter(({ status }) => status?.phase !== 'Released').map((volume) => {
      const { namespace = '', name = '' } = volume.spec.claimRef ?? {};
      return [nameOf({ namespace, name }), volume];
    }),
  );
  const uses = pods.flatMap(({ metadata: { namespace }, spec }) =>
    (spec.volumes ?? []).flatMap(({ persistentVolumeClaim: claim }) =>
      claim ? { namespace, name: claim.claimName, node: spec.nodeName } : [],
    ),
  );
  const claims = groupBy(uses, nameOf);
  const volumes = uniqBy(uses, nameOf).map((use, at): Item<'volumes'> => {
    const { metadata, spec } = bound.get(nameOf(use)) ?? {};
    const hosts = unique(claims.get(nameOf(use))?.flatMap(({ node }) => node ?? []) ?? []);
    return {
      namespace: use.namespace,
      claim: use.name,
      name: metadata?.name ?? `unknown-volume-${at}`,
      // The scheduler reads the zone of an old volume from its labels.
      labels:
        metadata?.labels &&
        (pickBy(metadata.labels, (_, key) => /\/(zone|region)$/.test(key)) as Record<string, string>),
      shared: hosts.length > 1 || spec?.accessModes?.some((mode) => mode.endsWith('Many')) || undefined,
      nodeAffinity: spec?.nodeAffinity?.required,
    };
  });
  return { volumes, unknown: [...claims.keys()].filter((claim) => !bound.has(claim)) };
}

function toBudget({ metadata, spec, status }: ObjectOf<'PodDisruptionBudget'>, operated: Pod[]): Item<'budgets'> {
  const { namespace, name, ownerReferences } = metadata;
  const owner = ownerReferences?.find(({ apiVersion }) => apiVersion.includes('.'));
  const isComputed =
    Boolean(status?.expectedPods) && !status?.conditions?.some(({ reason }) => reason === 'SyncFailed');
  const coversOperated = operated.some(
    (pod) => pod.metadata.namespace === namespace && selects(spec.selector, pod.metadata.labels ?? {}),
  );
  // Kubernetes works out any limit but a whole minAvailable from the scale of the pods' owner, which the copy lacks.
  const asNumber = { ...spec, minAvailable: status?.desiredHealthy ?? 0, maxUnavailable: undefined };
  return {
    namespace,
    name,
    spec: isComputed && coversOperated ? asNumber : spec,
    operator: owner && { kind: owner.kind, name: objectName.safeParse(owner.name).data ?? name },
    allowed: status?.disruptionsAllowed,
  };
}

function omissionsOf(objects: Objects, pods: Pod[], work: Pick<Snapshot, 'pods' | 'workloads'>): Omission[] {
  const titleOf = (pod: Pod) =>
    workloadKey(pod.metadata.namespace, controllerOf(pod) ?? { kind: 'Pod', name: pod.metadata.name });
  const titlesOf = (matches: (pod: Pod, at: number) => unknown) => pods.filter(matches).map(titleOf);
  const webhooks = [...objects.ValidatingWebhookConfiguration, ...objects.MutatingWebhookConfiguration].filter(
    ({ webhooks: own = [] }) =>
      own.some(({ rules = [] }) =>
        rules.some(({ resources = [] }) => resources.some((r) => /^(pods|nodes|\*)(\/|$)/.test(r))),
      ),
  );
  const isAutoscaler = ({ metadata: { labels = {} } }: Pod) =>
    ['app.kubernetes.io/name', 'app', 'k8s-app'].some((key) => NODE_AUTOSCALER.test(labels[key] ?? ''));
  const found = {
    webhooks: webhooks.map(({ metadata }) => metadata.name),
    operators: titlesOf((_, at) => work.pods[at]?.owner?.operator),
    autoscalers: titlesOf(isAutoscaler),
    schedulers: titlesOf(({ spec }) => (spec.schedulerName ?? 'default-scheduler') !== 'default-scheduler'),
    devices: titlesOf(({ spec }) => spec.resourceClaims?.length),
    'timed-protection': titlesOf(({ metadata }) => parseDuration(metadata.noted ?? '')),
    unready: titlesOf((pod, at) => pod.spec.nodeName && !hasFinished(pod) && work.pods[at]?.state),
  };
  return Object.entries(found).flatMap(([kind, names]) => omitted(kind as keyof typeof found, names));
}
