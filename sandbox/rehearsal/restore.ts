import { groupBy, maxBy } from 'es-toolkit';
import type { Kubelets } from '../kubelets';
import type { Background } from '../kubelets/background';
import { hasStatus, type Kube } from '../kubernetes/client';
import { isReady } from '../kubernetes/objects';
import type { KubeObject } from '../kubernetes/types';
import { ScenarioError } from '../scenario';
import type { Systems } from '../systems';
import { until } from '../until';
import { restoreConditions, restoreMachines } from './machines';
import * as manifests from './manifests';
import { hasStarted, isSettled } from './settled';
import type { Item, Snapshot } from './snapshot';
import { nodeAsOwner, startStandIns } from './stand-ins';

const PATIENCE = { timeoutMs: 600_000, intervalMs: 100 };

const API_VERSIONS = {
  ...{ Namespace: 'v1', PersistentVolume: 'v1', PersistentVolumeClaim: 'v1', ResourceQuota: 'v1', Pod: 'v1' },
  ...{ Deployment: 'apps/v1', ReplicaSet: 'apps/v1', StatefulSet: 'apps/v1', DaemonSet: 'apps/v1', Job: 'batch/v1' },
  PodDisruptionBudget: 'policy/v1',
  PriorityClass: 'scheduling.k8s.io/v1',
};

export interface Restoring {
  kubelets: Kubelets;
  background: Background;
  /** Starts the controller manager and the scheduler, which would otherwise make and place pods of their own. */
  startControllers(): Promise<void>;
}

/** Makes the snapshot's cluster, with each pod on the node that it was on, and waits until that has settled. */
export async function restoreSnapshot(snapshot: Snapshot, systems: Systems, parts: Restoring): Promise<void> {
  const { kube, cluster } = systems;
  await restoreMachines(systems, parts.kubelets, snapshot).catch((cause: unknown) => {
    throw new ScenarioError(`The snapshot's groups and nodes were refused: ${(cause as Error).message}`, { cause });
  });
  await Promise.all([
    ...snapshot.namespaces.map((metadata) => write(kube, 'Namespace', { metadata })),
    ...snapshot.priorityClasses.map(({ name, ...rest }) =>
      write(kube, 'PriorityClass', { metadata: { name }, ...rest }),
    ),
  ]);
  await Promise.all(
    snapshot.volumes
      .map(manifests.volumeManifests)
      .flatMap(({ volume, claim }) => [
        write(kube, 'PersistentVolume', volume),
        write(kube, 'PersistentVolumeClaim', claim),
      ]),
  );
  await restorePods(systems, snapshot, await restoreWorkloads(kube, snapshot));
  await cluster.pods.catchUp();
  await until(
    "the snapshot's pods run",
    () => cluster.pods.all().every((pod) => !pod.spec.nodeName || hasStarted(pod)),
    PATIENCE,
  );
  await restoreConditions(systems, parts.kubelets, snapshot);

  // A quota that has no status yet would have refused the pods.
  await Promise.all([
    ...snapshot.quotas.map(({ spec, ...metadata }) => write(kube, 'ResourceQuota', { metadata, spec })),
    ...snapshot.budgets.map(({ spec, operator, ...metadata }) => {
      const ownerReferences = operator && [manifests.operatorOf(metadata.namespace, operator)];
      return write(kube, 'PodDisruptionBudget', { metadata: { ...metadata, ownerReferences }, spec });
    }),
  ]);
  await parts.startControllers();
  await until('the controllers have taken up the snapshot', () => hasBeenTakenUp(systems), PATIENCE);
  await Promise.all([cluster.pods.catchUp(), cluster.budgets.catchUp()]);
  await until("the snapshot's cluster has settled", () => isSettled(cluster), PATIENCE);
  startStandIns(systems, parts.background, snapshot);
}

const keyOf = (kind: string, namespace: string, name: string | undefined) => `${kind} ${namespace}/${name ?? ''}`;

type Owners = Map<string, { workload: Item<'workloads'>; owner: manifests.Owner }>;

async function restoreWorkloads(kube: Kube, { deployments, workloads }: Snapshot): Promise<Owners> {
  const revisions = groupBy(workloads, ({ namespace, deployment }) => keyOf('Deployment', namespace, deployment));
  const parents = new Map<string, { deployment: Item<'deployments'>; owner: manifests.Owner }>();
  await Promise.all(
    deployments.map(async (deployment) => {
      const key = keyOf('Deployment', deployment.namespace, deployment.name);
      const newest = maxBy(revisions[key] ?? [], ({ revision = 0 }) => revision);
      const owner = newest && (await write(kube, 'Deployment', manifests.deploymentManifest(deployment, newest)));
      if (owner) parents.set(key, { deployment, owner });
    }),
  );
  const restore = async (workload: Item<'workloads'>) => {
    const { kind, namespace, name } = workload;
    const parent = parents.get(keyOf('Deployment', namespace, workload.deployment));
    const notes = parent && manifests.scalingNotes(parent.deployment, workload);
    const owner = await write(kube, kind, manifests.workloadManifest(workload, parent?.owner, notes));
    return [keyOf(kind, namespace, name), { workload, owner }] as const;
  };
  return new Map(await Promise.all(workloads.map(restore)));
}

async function restorePods({ kube, cluster }: Systems, { pods }: Snapshot, owners: Owners): Promise<void> {
  const restore = (pod: Item<'pods'>) => {
    const { namespace, owner: named } = pod;
    if (named?.operator)
      return write(kube, 'Pod', manifests.podManifest(pod, undefined, manifests.operatorOf(namespace, named)));
    const node = named?.kind === 'Node' ? cluster.nodes.get(pod.node ?? '') : undefined;
    const { workload, owner = node && nodeAsOwner(node) } =
      owners.get(keyOf(named?.kind ?? '', namespace, named?.name)) ?? {};
    // A pod's managed fields tell a node that its creator chose from one that the scheduler did, unless it was applied.
    return write(
      kube,
      'Pod',
      manifests.podManifest(pod, workload, owner),
      workload?.template.spec.nodeName ? 'create' : 'apply',
    );
  };
  await Promise.all(pods.map(restore));
}

async function write(
  kube: Kube,
  kind: keyof typeof API_VERSIONS,
  manifest: { metadata: { namespace?: string; name: string; [field: string]: unknown }; [field: string]: unknown },
  how: 'create' | 'apply' = 'apply',
): Promise<manifests.Owner> {
  const apiVersion = API_VERSIONS[kind];
  const { namespace, name } = manifest.metadata;
  const path = pathOf(kind, namespace);
  const body = { apiVersion, kind, ...manifest };
  try {
    const { metadata } = await (how === 'apply'
      ? kube.patch(`${path}/${name}?fieldManager=snapshot&force=true`, body, 'apply')
      : kube.create(path, body));
    return { apiVersion, kind, name, uid: metadata.uid, controller: true };
  } catch (cause) {
    if (!hasStatus(cause, 400, 403, 404, 409, 422)) throw cause;
    const what = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
    throw new ScenarioError(`The snapshot's ${what} was refused: ${(cause as Error).message}`, { cause });
  }
}

function pathOf(kind: keyof typeof API_VERSIONS, namespace?: string): string {
  const base = API_VERSIONS[kind] === 'v1' ? '/api/v1' : `/apis/${API_VERSIONS[kind]}`;
  return `${base}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
}

/** The controllers start one after the other, and each has to have been through its objects once. */
async function hasBeenTakenUp({ kube, cluster }: Systems): Promise<boolean> {
  type Tracked = KubeObject & { status?: { observedGeneration?: number; phase?: string; used?: object } };
  const isTainted = ({ key }: { key: string }) => key === 'node.kubernetes.io/not-ready';
  if (cluster.nodes.all().some((node) => isReady(node) && node.spec.taints?.some(isTainted))) return false;
  const kinds = [
    'PodDisruptionBudget',
    'ResourceQuota',
    'PersistentVolumeClaim',
    'StatefulSet',
    'DaemonSet',
    'Deployment',
    'ReplicaSet',
  ] as const;
  for (const kind of kinds) {
    const isSeen = ({ status = {} }: Tracked & { status?: { conditions?: unknown } }) =>
      status.observedGeneration ??
      status.used ??
      (kind === 'PodDisruptionBudget' ? status.conditions : status.phase === 'Bound');
    if (!(await kube.list<Tracked>(pathOf(kind))).every(isSeen)) return false;
  }
  return true;
}
