import type { Step } from './status';

/** The instance that a retirement is about. The rest is filled in as far as the sender knows it. */
export interface InstanceRef {
  instanceId: string;
  nodeName?: string;
  group?: string;
}

/** What a long activity is waiting for. */
export interface Progress {
  waitingFor: string[];
  blocked: boolean;
}

/** A ReplicaSet or StatefulSet with pods on a node, as it stood when the node was cordoned. */
export interface Workload {
  uid: string;
  /** `ReplicaSet shop/checkout-7d9f` */
  title: string;
  ready: number;
  readyHere: number;
}

/**
 * What a termination did to desired capacity. `unclear` is booked as `lowered`: at worst the group is left one too
 * large.
 */
export type SizeEffect = 'lowered' | 'kept' | 'unclear';

/** What a retirement tells the cycle that started it. Each report replaces the one before. */
export interface NodeReport extends Progress {
  instanceId: string;
  step: Step;
  since: number;
  timesOutAt?: number;
  deadline?: number;
  /** No eviction is under way on the cycle's account. */
  paused: boolean;
  /** Sent once, when the node has been cordoned. */
  workloads?: Workload[];
  /** The last release that was answered, whether by terminating or not. */
  answered: number;
  /** Set once the instance is on its way out. */
  sizeEffect?: SizeEffect;
  end?: NodeEnd;
}

export interface NodeEnd {
  outcome: 'done' | 'withdrawn' | 'failed';
  message: string;
  notes: string[];
}
