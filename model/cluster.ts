import type { Labels, LabelSelector, Requirement } from './selector';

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
  unschedulable: boolean;
  labels: Labels;
  annotations: Labels;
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
  nodeName?: string;
  labels: Labels;
  phase: string;
  ready: boolean;
  /** Why it is not ready, in Kubernetes' word: `CrashLoopBackOff`, `Unschedulable`. */
  trouble?: string;
  owner?: { kind: string; name: string; uid: string };
  static: boolean;
  critical: boolean;
  graceMs: number;
  /** Set while it shuts down. `dueAt` includes the grace period. */
  deletion?: { requestedAt: number; dueAt: number };
  /** A do-not-disrupt annotation protects it until then; for ever is `Infinity`. */
  protectedUntil?: number;
  placement: Placement;
  requests: Resources;
  claims: string[];
  localData: boolean;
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
}

export interface VolumeAttachment {
  nodeName: string;
  volume?: string;
}

export const nameOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace}/${name}`;
