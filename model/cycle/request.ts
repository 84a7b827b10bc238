import { HOUR, MINUTE, SECOND } from '../runtime/duration';
import type { GateFailureAction, HealthGate } from '../gates/health';
import type { GateOptions } from '../gates/options';
import type { CycleStep } from '../gates/steps';
import type { LabelSelector } from '../clients/label-selector';
import type { Baseline, Rollback } from '../rollback/rollback';
import type { Migration } from '../migrate/migration';
import type { Strategy } from './strategies';
import type { BrokenNodePolicy } from '../broken/policy';

/** A number of nodes, or a share of those that the cycle selected. */
export type Amount = number | `${number}%`;

export type { Strategy };

/** A request as the workflows see it: checked, with every default filled in and every duration in milliseconds. */
export interface CycleRequest extends GateOptions {
  name: string;
  /** When set, a worker of any other cluster refuses the request. */
  clusterName?: string;
  /** When empty, the groups are those of the selected nodes. */
  groups: string[];
  selector?: LabelSelector;
  nodeNames?: string[];
  skipMissingNamedNodes: boolean;
  /** What is valid in the manifest, but unlikely to mean what its author thinks. */
  warnings?: string[];
  /** Only the nodes that need an update. */
  onlyStale?: boolean;
  /** When set, only the nodes that are broken. */
  unhealthy?: BrokenNodePolicy;
  /** When set, each instance is taken out of its group, and terminated only this much later. */
  keepInstanceMs?: number;
  /** An instance older than this needs an update. */
  maxNodeAgeMs?: number;
  /** The name of a cycle that has to end Successful before this one begins. */
  after?: string;
  /** When set, no node is started outside these. */
  maintenanceWindows?: string[];
  /** No node is started while this many of the whole cluster's are NotReady or leaving. */
  clusterBudget?: Amount;
  strategy: Strategy;
  /** Set exactly when the strategy is `Migrate`. */
  migration?: Migration;
  /** How many nodes may be out of service at once. */
  concurrency: Amount;
  /** How many extra instances may run at once. It is never less than `concurrency`. */
  maxSurge?: Amount;
  /** The first nodes go alone. The rest follow after `soakMs` or, without it, after `resume`. */
  canary?: { nodes: number; soakMs?: number };
  /** Never set together with `canary`. Read both with `stepsOf`. */
  steps?: CycleStep[];
  /** Those besides the built-in one. Read them all with `healthGatesOf`. */
  gates?: HealthGate[];
  /** Default: 30 s. */
  gateIntervalMs?: number;
  /** Default: `Pause`. */
  onGateFailure?: GateFailureAction;
  order: 'AcrossZones' | 'ZoneByZone';
  /** How many nodes may fail before the cycle does. */
  failureTolerance: number;
  /** Taints that a replacement may keep although the old nodes lack them. Any other counts as a start-up taint. */
  expectedTaints: string[];
  drain: DrainPolicy;
  timeouts: Timeouts;
  /** Pods still on a node this long after its cordon are deleted, whatever their budgets say. */
  terminationGracePeriodMs?: number;
  healthChecks: HealthCheck[];
  skipInitialHealthChecks: boolean;
  /** Empty when the request skips them. */
  preTerminationChecks: PreTerminationCheck[];
  /** The template version that a rollback of this cycle goes back to. Default: the one that the old nodes ran. */
  rollbackTo?: number;
  /** Set if the cycle is a rollback. `baselines` are in the order of `groups`. */
  rollback?: Rollback;
  baselines?: Baseline[];
}

export interface DrainPolicy {
  /** Method `Wait`: the pods that must end by themselves before any is evicted. Unset for method `Drain`. */
  waitFor?: 'Annotated' | 'AllPods';
  /** Pods that `waitFor` does not await. */
  ignoreNamespaces: string[];
  ignorePodsLabels: Record<string, string[]>;
  /** What becomes of pods and nodes with a do-not-disrupt annotation. */
  doNotDisrupt: 'Await' | 'Evict';
  evictDaemonSets: boolean;
  labelsToRemove: string[];
  /** Consent to destroy the PersistentVolumes whose data is on the node's own disks. */
  acceptDataLoss?: boolean;
  /** The node is at fault: a pod that is not Ready is deleted, with its own grace period, if a budget refuses its eviction. */
  deleteUnready?: boolean;
  /** Whether pods that no annotation speaks for are surged. Default: the worker's setting. */
  podSurge?: boolean;
}

export interface Timeouts {
  /** For one node, from its cordon until it is empty. */
  nodeMs: number;
  /** For one replacement to be launched and become ready. */
  scaleUpMs: number;
  /** For every instance of the groups to be a Node, before anything is changed. */
  equilibriumMs: number;
  /** For the workloads evicted from a node to be back. */
  workloadsMs: number;
}

/** Names of environment variables of the worker, whose values are PEM text. */
export interface TlsNames {
  rootCA?: string;
  crt?: string;
  key?: string;
}

export interface HealthCheck {
  /** A URL, in which `{{ .NodeIP }}` stands for the node's address. */
  endpoint: string;
  waitPeriodMs: number;
  validStatusCodes: number[];
  regexMatch?: string;
  tls: TlsNames;
}

export interface PreTerminationCheck {
  triggerEndpoint: string;
  validStatusCodes: number[];
  tls: TlsNames;
  healthCheck: HealthCheck;
}

/** What `noderoll drain` and `noderoll retire` ask for. */
export interface NodeRequest extends GateOptions {
  /** A node's name or an instance id. */
  node: string;
  action: 'drain' | 'retire';
  /** For `retire`: lower the group's desired capacity, so that no replacement comes. */
  shrink?: boolean;
  timeoutMs?: number;
  acceptDataLoss?: boolean;
  podSurge?: boolean;
  terminationGracePeriodMs?: number;
}

export const DEFAULT_DRAIN: DrainPolicy = {
  ignoreNamespaces: [],
  ignorePodsLabels: {},
  doNotDisrupt: 'Await',
  evictDaemonSets: false,
  labelsToRemove: [],
};

export const DEFAULT_TIMEOUTS: Timeouts = {
  nodeMs: 3 * HOUR,
  scaleUpMs: 20 * MINUTE,
  equilibriumMs: 5 * MINUTE,
  workloadsMs: 15 * MINUTE,
};

/** How long `force` gives a node unless told otherwise: Kubernetes' default grace period. */
export const DEFAULT_FORCE_MS = 30 * SECOND;

export function isAmount(value: unknown): value is Amount {
  if (typeof value === 'number') return Number.isSafeInteger(value) && value >= 1;
  return typeof value === 'string' && /^([1-9]\d?|100)%$/.test(value);
}

/** A share is rounded down, but never to nothing. */
export function resolveAmount(amount: Amount, total: number): number {
  return Math.max(1, typeof amount === 'number' ? amount : Math.floor((total * parseInt(amount, 10)) / 100));
}
