import type { Progress } from '../status/progress';
import type { Step } from '../status/status';

export type { Progress };

/** The instance that a retirement is about. The rest is filled in as far as the sender knows it. */
export interface InstanceRef {
  instanceId: string;
  nodeName?: string;
  group?: string;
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
 * What a termination did to desired capacity. `unclear` is recorded as `lowered`: at worst the group is left one too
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
  /** The serial of the last termination permit that was answered, whether by terminating or not. */
  answered: number;
  /** Set once the instance is on its way out. */
  sizeEffect?: SizeEffect;
  end?: NodeEnd;
}

export interface NodeEnd {
  /** `spared`: it was to go because it was broken, and has recovered. */
  outcome: 'done' | 'withdrawn' | 'spared' | 'failed';
  message: string;
  notes: string[];
}
