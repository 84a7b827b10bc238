import type { SurgeMark } from '../pod-surge/mark';
import type { Labels, LabelSelector, Requirement } from './label-selector';

// Kubernetes objects, cut down to what decisions need. Times are epoch milliseconds.

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
}

export interface Resources {
  cpu: number;
  memory: number;
  pods: number;
}

export interface Node {
  name: string;
  uid: string;
  version: string;
  instanceId?: string;
  zone?: string;
  address?: string;
  createdAt: number;
  ready: boolean;
  /** Its kubelet has stopped reporting. */
  unreachable: boolean;
  /** `since` is when each last changed its status. */
  conditions?: { type: string; status: string; since: number }[];
  unschedulable: boolean;
  labels: Labels;
  annotations: Labels;
  finalizers: string[];
  taints: Taint[];
  allocatable: Resources;
}

/** What a pod asks of the node that it runs on. */
export interface Placement {
  nodeSelector: Labels;
  /** Required node affinity: one of these terms has to match. Empty when there is none. */
  terms: { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[];
  tolerations: Toleration[];
}

export interface Pod {
  namespace: string;
  name: string;
  uid: string;
  version?: string;
  createdAt?: number;
  nodeName?: string;
  labels: Labels;
  phase: string;
  ready: boolean;
  readySince?: number;
  /** Why it is not ready, in Kubernetes' word: `CrashLoopBackOff`, `Unschedulable`. */
  trouble?: string;
  /** What the scheduler or the kubelet adds to that word. */
  troubleMessage?: string;
  /** Of all its containers together. Unset if none has restarted. */
  restarts?: { count: number; lastAt: number };
  owner?: { kind: string; name: string; uid: string };
  static: boolean;
  critical: boolean;
  priority?: number;
  /** Pods with a higher number leave their node after those with a lower one. Default: 0. */
  drainOrder?: number;
  /** How its spec ties it to one node. With `nodeName` it passes the scheduler by, and so any cordon. */
  pinnedBy?: 'nodeName' | 'selector';
  /** Required pod anti-affinity, as far as it concerns the pod's own namespace. */
  avoids?: { topologyKey: string; selector?: LabelSelector }[];
  /** It tells the cluster autoscaler that it is not safe to evict. */
  unsafeToEvict?: boolean;
  graceMs: number;
  /** Set while it shuts down. `dueAt` includes the grace period. */
  deletion?: { requestedAt: number; dueAt: number };
  /** A do-not-disrupt annotation protects it until then; for ever is `Infinity`. */
  protectedUntil?: number;
  placement: Placement;
  /** It may not be scheduled where that would leave its kind uneven over the zones. */
  spreadsOverZones?: boolean;
  requests: Resources;
  limits?: Omit<Resources, 'pods'>;
  /** The ports of its node that it listens on. */
  hostPorts?: number[];
  claims: string[];
  /** Those of its claims that are deleted with it. */
  ephemeralClaims?: string[];
  localData: boolean;
  /** It names a block device in its own spec, with no claim. */
  inlineDisk?: boolean;
  surgeAnnotation?: string;
  /** Set while it is being surged. Once it is released, it has no `owner`. */
  surge?: SurgeMark;
}

export interface Budget {
  namespace: string;
  name: string;
  version: string;
  selector?: LabelSelector;
  allowed: number;
  healthy: number;
  needed: number;
  expected: number;
  /** Its status is of an earlier spec, and the API server grants nothing until that changes. */
  stale?: boolean;
  /** Why the disruption controller could not work out its status. */
  failure?: string;
  /** `unhealthyPodEvictionPolicy: AlwaysAllow`. */
  evictsUnready?: boolean;
  /** `maxUnavailable: 0`. */
  forbidsAll?: boolean;
  /** The custom resource that owns it, as `Kind name`. */
  operator?: string;
}

/** A PersistentVolume. */
export interface Volume {
  name: string;
  /** The claim that is bound to it, as `namespace/name`. */
  claim?: string;
  /** The nodes that can reach it. Empty when all can. */
  terms: Placement['terms'];
}

export interface DaemonSet {
  namespace: string;
  name: string;
  uid: string;
  placement: Placement;
}

/** A ReplicaSet or StatefulSet. */
export interface Controller {
  uid: string;
  replicas: number;
  /** A StatefulSet that makes a pod only while those before it are Ready. */
  ordered?: boolean;
  /** The Deployment of a ReplicaSet. */
  deployment?: { name: string; uid: string };
  /** These two are copies of the Deployment's, and may be out of date. */
  maxSurge?: number;
  surgeAnnotation?: string;
  /** Why a ReplicaSet cannot create a pod. */
  failure?: string;
}

export interface Deployment {
  namespace: string;
  name: string;
  uid: string;
  replicas: number;
  recreate: boolean;
  /** In pods. */
  maxSurge: number;
  minReadyMs: number;
  surgeAnnotation?: string;
}

export interface VolumeAttachment {
  nodeName: string;
  volume?: string;
}

export const nameOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace}/${name}`;
