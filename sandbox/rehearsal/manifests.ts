import { omit } from 'es-toolkit';
import { annotationsFor } from '../kubelets/behaviour';
import { CSI_DRIVER } from '../kubelets/volumes';
import { MIRROR_ANNOTATION } from '../kubernetes/objects';
import type { Item } from './snapshot';

type Workload = Item<'workloads'>;
type Template = Workload['template'];

export interface Owner {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller: true;
}

/** No such API is served, so the garbage collector leaves alone what its objects own. */
export const OPERATOR_API = 'operator.sandbox.test/v1';
const STORAGE = { storage: '1Gi' };

export const operatorOf = (namespace: string, { kind, name }: { kind: string; name: string }): Owner => ({
  apiVersion: OPERATOR_API,
  kind,
  name,
  uid: `${kind}.${namespace}.${name}`,
  controller: true,
});

/** A snapshot holds no images. Giving each workload its own keeps the revisions of a Deployment apart. */
function templateOf({ labels, annotations, state, spec }: Template, image: string) {
  const withImage = (container: object) => ({ ...container, image });
  return {
    metadata: { labels, annotations: { ...annotations, ...annotationsFor({ state }) } },
    spec: { ...spec, containers: spec.containers.map(withImage), initContainers: spec.initContainers?.map(withImage) },
  };
}

export function volumeManifests({ namespace, name, claim, labels, shared, nodeAffinity }: Item<'volumes'>) {
  const common = { accessModes: [shared ? 'ReadWriteMany' : 'ReadWriteOnce'], storageClassName: '' };
  return {
    volume: {
      metadata: { name, labels },
      spec: {
        ...common,
        capacity: STORAGE,
        claimRef: { namespace, name: claim },
        csi: { driver: CSI_DRIVER, volumeHandle: name },
        nodeAffinity: nodeAffinity && { required: nodeAffinity },
      },
    },
    claim: {
      metadata: { namespace, name: claim },
      spec: { ...common, resources: { requests: STORAGE }, volumeName: name },
    },
  };
}

/** `newest` is the ReplicaSet whose template the Deployment has. */
export function deploymentManifest({ namespace, name, annotations, ...spec }: Item<'deployments'>, newest: Workload) {
  const labels = omit(newest.template.labels ?? {}, ['pod-template-hash']);
  return {
    metadata: { namespace, name, annotations },
    spec: { ...spec, template: templateOf({ ...newest.template, labels }, newest.name) },
  };
}

/** What the Deployment controller notes on a ReplicaSet when it scales it. */
export function scalingNotes({ replicas, strategy }: Item<'deployments'>, { revision = 1 }: Workload) {
  const surge = strategy?.type === 'Recreate' ? 0 : (strategy?.rollingUpdate?.maxSurge ?? '25%');
  const extra = typeof surge === 'number' ? surge : Math.ceil((replicas * parseInt(surge, 10)) / 100);
  return {
    'deployment.kubernetes.io/revision': String(revision),
    'deployment.kubernetes.io/desired-replicas': String(replicas),
    'deployment.kubernetes.io/max-replicas': String(replicas + extra),
  };
}

export function workloadManifest(workload: Workload, owner?: Owner, notes?: object) {
  const { kind, namespace, name, annotations, replicas, selector, template } = workload;
  // The pods that are put back bear no revision, and must not be updated for that.
  const updateStrategy = { type: 'OnDelete' };
  const own = {
    ReplicaSet: { replicas },
    DaemonSet: { updateStrategy },
    Job: { parallelism: replicas, manualSelector: true, backoffLimit: workload.backoffLimit },
    StatefulSet: {
      replicas,
      updateStrategy,
      serviceName: name.replaceAll('.', '-'),
      podManagementPolicy: workload.podManagementPolicy,
      ordinals: { start: workload.firstOrdinal },
      volumeClaimTemplates: workload.claimTemplates?.map((claim) => ({
        metadata: { name: claim },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: STORAGE } },
      })),
    },
  }[kind];
  return {
    metadata: {
      namespace,
      name,
      labels: template.labels,
      annotations: { ...annotations, ...notes },
      ownerReferences: owner && [owner],
    },
    spec: { ...own, selector, template: templateOf(template, name) },
  };
}

export function podManifest(pod: Item<'pods'>, workload?: Workload, owner?: Owner) {
  const { namespace, name, state, node } = pod;
  const inherited = workload?.template;
  const { labels = inherited?.labels, annotations = inherited?.annotations } = pod;
  const spec = { ...(pod.spec ?? inherited?.spec ?? { containers: [] }), nodeName: node };
  const template = templateOf({ labels, annotations, state, spec }, workload?.name ?? name);
  const isTracked = workload?.kind === 'Job' && state !== 'completed' && state !== 'failed';
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      name,
      labels,
      annotations: {
        ...template.metadata.annotations,
        ...(owner?.kind === 'Node' && { [MIRROR_ANNOTATION]: owner.uid }),
      },
      ownerReferences: owner && [owner],
      finalizers: isTracked ? ['batch.kubernetes.io/job-tracking'] : undefined,
    },
    spec: template.spec,
  };
}
