/** What a kubelet writes to the API server. */
import type { InstanceView } from '../aws';
import { HOSTNAME_LABEL, MIRROR_ANNOTATION, ZONE_LABEL } from '../kubernetes/objects';
import type { Labels, Node, Pod, Taint } from '../kubernetes/types';
import type { PodState } from './behaviour';

export interface StaticPod {
  /** Each copy is called `<name>-<node>`. */
  name: string;
  /** Default `kube-system`. */
  namespace?: string;
  labels?: Labels;
}

/** All that a Node says of itself, in the place of what its instance and user data would make of it. */
export interface NodeShape {
  name: string;
  labels: Labels;
  annotations?: Labels;
  taints?: Taint[];
  unschedulable?: boolean;
  allocatable: Labels;
}

export function shapedNodeManifest(
  { taints = [], unschedulable, allocatable, ...shape }: NodeShape,
  instance: InstanceView,
) {
  const { name, labels, annotations } = shape;
  const { spec, status } = nodeManifest(name, instance, labels, taints);
  return {
    metadata: { name, labels, annotations },
    spec: { ...spec, unschedulable },
    status: { ...status, capacity: allocatable },
  };
}

export function nodeManifest(name: string, instance: InstanceView, labels: Labels, taints: Taint[]) {
  return {
    metadata: {
      name,
      labels: {
        [HOSTNAME_LABEL]: name,
        [ZONE_LABEL]: instance.zone,
        'topology.kubernetes.io/region': instance.zone.slice(0, -1),
        'node.kubernetes.io/instance-type': instance.instanceType,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': 'amd64',
        'beta.kubernetes.io/os': 'linux',
        'beta.kubernetes.io/arch': 'amd64',
        ...labels,
      },
    },
    spec: { providerID: `aws:///${instance.zone}/${instance.id}`, taints },
    status: {
      capacity: { cpu: '16', memory: '64Gi', pods: '110' },
      addresses: [
        { type: 'InternalIP', address: instance.privateIp },
        { type: 'InternalDNS', address: instance.privateDnsName },
        { type: 'Hostname', address: name },
      ],
      nodeInfo: { kubeletVersion: 'v1.34.3', operatingSystem: 'linux', architecture: 'amd64', osImage: instance.image },
      conditions: [nodeCondition(true)],
    },
  };
}

/** A silent kubelet's Node gets the condition that the node controller would give it after its grace period. */
export function nodeCondition(responsive: boolean) {
  const now = new Date().toISOString();
  const state = responsive
    ? { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' }
    : { status: 'Unknown', reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
  return { type: 'Ready', ...state, lastHeartbeatTime: now, lastTransitionTime: now };
}

export function mirrorPodManifest({ name, labels }: StaticPod, { metadata: node }: Node) {
  return {
    metadata: {
      name: `${name}-${node.name}`,
      labels,
      annotations: { [MIRROR_ANNOTATION]: node.uid, 'kubernetes.io/config.source': 'file' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid, controller: true }],
    },
    spec: {
      nodeName: node.name,
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
      containers: [{ name, image: name }],
    },
  };
}

const PHASES = {
  ready: 'Running',
  unready: 'Running',
  crashing: 'Running',
  pending: 'Pending',
  completed: 'Succeeded',
  failed: 'Failed',
} as const;

/** A strategic merge patch: it keeps others' conditions, and fails on another pod of the same name. */
export function podStatusPatch(pod: Pod, state: PodState, addresses: { hostIP: string; podIP: string }, restarts = 0) {
  const now = new Date().toISOString();
  const ready = state === 'ready';
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
  });
  const containerStatuses = pod.spec.containers.map(({ name, image }) => ({
    name,
    image,
    imageID: image,
    ready,
    started: ready || state === 'unready',
    restartCount: restarts + (state === 'crashing' ? 5 : 0),
    state: containerState(state, now),
  }));
  return {
    metadata: { uid: pod.metadata.uid },
    status: {
      phase: PHASES[state],
      startTime: pod.status.startTime ?? now,
      ...addresses,
      conditions: [condition('Initialized', true), condition('ContainersReady', ready), condition('Ready', ready)],
      containerStatuses,
    },
  };
}

function containerState(state: PodState, now: string) {
  switch (state) {
    case 'ready':
    case 'unready':
      return { running: { startedAt: now } };
    case 'crashing':
      return { waiting: { reason: 'CrashLoopBackOff' } };
    case 'pending':
      return { waiting: { reason: 'ContainerCreating' } };
    case 'completed':
      return { terminated: { exitCode: 0, reason: 'Completed', finishedAt: now } };
    case 'failed':
      return { terminated: { exitCode: 1, reason: 'Error', finishedAt: now } };
  }
}
