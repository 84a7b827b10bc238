/** The fields of Kubernetes' objects that the sandbox reads, as they are on the wire. */

export type Labels = Record<string, string>;

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  labels?: Labels;
  annotations?: Labels;
  finalizers?: string[];
  ownerReferences?: { kind: string; name: string; uid: string; controller?: boolean }[];
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
}

export interface KubeObject {
  metadata: Metadata;
}

/** An object that is yet to be created. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string | undefined; [field: string]: unknown };
  [field: string]: unknown;
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node extends KubeObject {
  spec: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status: {
    conditions?: Condition[];
    addresses?: { type: string; address: string }[];
    nodeInfo?: { osImage?: string };
  };
}

export interface Pod extends KubeObject {
  spec: {
    nodeName?: string;
    hostNetwork?: boolean;
    containers: { name: string; image: string }[];
    tolerations?: { key?: string; operator?: string; effect?: string }[];
    volumes?: { name: string; persistentVolumeClaim?: { claimName: string } }[];
  };
  status: {
    phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed' | 'Unknown';
    conditions?: Condition[];
    startTime?: string;
    podIP?: string;
    containerStatuses?: { restartCount: number; state?: { waiting?: { reason?: string } } }[];
  };
}

export interface Selector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist'; values?: string[] }[];
}

export interface Budget extends KubeObject {
  spec: { selector?: Selector; minAvailable?: number | string; maxUnavailable?: number | string };
  status: {
    observedGeneration?: number;
    desiredHealthy: number;
    currentHealthy: number;
    disruptionsAllowed: number;
    conditions?: Condition[];
  };
}

export interface EndpointSlice extends KubeObject {
  endpoints: { conditions: { ready?: boolean; terminating?: boolean }; targetRef?: { uid: string } }[] | null;
}

export interface VolumeAttachment extends KubeObject {
  spec: { nodeName: string; source: { persistentVolumeName?: string } };
}
