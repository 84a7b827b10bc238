import type { Budget, Pod } from '../clients/kubernetes';
import type { DrainPolicy } from '../cycle/request';
import type { SurgeAttempt, SurgeFacts } from '../pod-surge/facts';
import { SECOND } from '../runtime/duration';

export interface DrainRules {
  policy: DrainPolicy;
  /** Pods are deleted so that they are gone by then. */
  deleteBy?: number;
  /** The node goes then, whether or not pods may be deleted for it. */
  deadline?: number;
  /**
   * UIDs of the pods that the cordon does not keep off the node, and that were there before it. Any other such pod is
   * a successor that has come back, and is left: evicting it would never end.
   */
  tolerant: string[];
  /** The instance goes on running, and with it its disks and the pods that stay. */
  keepsMachine?: boolean;
  /** AWS takes the instance whatever we do, so no wait can save what is tied to it. */
  imposed?: boolean;
}

export interface DrainFacts {
  now: number;
  /** Those on the node. */
  pods: Pod[];
  budgets: Budget[];
  unreachable: boolean;
  limits: { stuckPodMs: number; unreachableMs: number };
  memory: DrainMemory;
  /** The pods of a controller, on any node. */
  podsOf: (ownerUid: string) => Pod[];
  /** The pods that a budget covers, on any node. */
  covered: (budget: Budget) => Pod[];
  /** Whether another node is being retired, and was cordoned before this one. Its pods cannot be counted on. */
  leavesFirst: (nodeName: string | undefined) => boolean;
  /** The other nodes that the same cycle has selected, and when this one was cordoned. */
  peers?: { has: (nodeName: string | undefined) => boolean; since: number };
  /** The pod's PersistentVolumes whose data is on this machine. */
  localVolumesOf: (pod: Pod) => string[];
  /** Without it no pod is surged. */
  surge?: SurgeFacts;
}

/** What one attempt at a drain has seen and done. Another attempt starts afresh, and is merely slower for it. */
export interface DrainMemory {
  startedAt: number;
  /** What it last did to each pod, by UID. */
  attempts: Map<string, EvictionRecord>;
  /** UIDs of the pods that were there at its start. */
  firstSeen: Set<string>;
  /** Since when it has kept a controller's last Ready pod, by the controller's UID. */
  keptSince: Map<string, number>;
  /** What it last changed on each pod for its surge, by UID. */
  surges?: ReadonlyMap<string, SurgeAttempt>;
}

export type EvictionRecord = {
  at: number;
  owner?: string;
  budgetVersion?: string;
  charged?: boolean;
  failures?: number;
} & (
  | { result: 'evicted' | 'deleted' }
  | { result: 'over-budget' }
  /** `denied`: an admission webhook has said no, as opposed to a call that has failed. */
  | { result: 'refused'; reason: string; denied?: boolean }
);

export function newMemory(now: number, pods: readonly Pod[]): DrainMemory {
  return { startedAt: now, attempts: new Map(), firstSeen: new Set(pods.map(({ uid }) => uid)), keptSince: new Map() };
}

/** The last moment at which the pod's own grace period fits before the deadline. */
export function lastMomentOf(pod: Pod, { deleteBy = Infinity }: DrainRules): number {
  return deleteBy - Math.max(SECOND, pod.graceMs);
}
