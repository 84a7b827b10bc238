import { HOUR, MINUTE, SECOND } from './runtime/duration';
import { DEFAULT_TIMEOUTS } from './cycle/request';
import { DEFAULT_ETCD_SETTINGS, type EtcdSettings } from './etcd/settings';

export type HookResult = 'CONTINUE' | 'ABANDON';
export type BalancerType = 'target-group' | 'classic-elb';

/** For requests that set none of their own. */
export interface TimeoutSettings {
  defaultCyclingTimeoutMs: number;
  defaultScaleUpTimeoutMs: number;
  defaultEquilibriumTimeoutMs: number;
}

/** The worker's settings that steer workflows and activities. A workflow reads them once, into its history. */
export interface Settings extends EtcdSettings, TimeoutSettings {
  cluster: string;
  /** When not empty, no other group is touched. These count as ours even without the cluster's tag. */
  groups: string[];
  /** Cyclops' custom resources are read too. */
  serveCyclops: boolean;
  /** How often AWS and HTTP checks are asked while something is awaited. */
  pollIntervalMs: number;
  /** How long AWS' reads get to catch up with a write whose outcome is in doubt. */
  settleMs: number;
  /** How long a group gets to start a launch, before healing concludes that it will not. */
  launchWaitMs: number;
  /** How long a pod is awaited past its own grace period. */
  stuckPodMs: number;
  /** How long pods are awaited on a node whose kubelet does not answer. */
  unreachableMs: number;
  volumeWaitMs: number;
  /** How long after its launch an instance with a hook or an interruption notice may yet register as a Node. */
  registrationWaitMs: number;
  /** How long a released instance may take to leave, other software's hooks included. */
  leaveTimeoutMs: number;
  /** How often cycles and the coordinator check that the workflows they wait for are alive. */
  livenessIntervalMs: number;
  /** How often an idle activity heartbeats. One goes idle after half as long without progress. */
  idleHeartbeatMs: number;
  /** False where the worker may not register them: setting an unregistered one would stall the workflow. */
  searchAttributes: boolean;
  /** A workflow continues as new at this many events. */
  historyLimit: number;
  /** How many hooks may drain at once, across all workers. */
  maxDrainConcurrency: number;
  /** Whether pods are deleted, past their budgets, when AWS' deadline is about to kill them. */
  deleteBeforeDeadline: boolean;
  /** For the drains whose requests do not say. */
  podSurge: boolean;
  failedDrainResult: HookResult;
  /** `auto` is `before` for a node that serves a load balancer only from its own pods, and `alongside` for others. */
  deregister: 'auto' | 'alongside' | 'before' | 'off';
  deregisterTargetTypes: BalancerType[];
  /** How long a network load balancer goes on sending new flows to a target that has been deregistered. */
  nlbLagMs: number;
  /** For one reading of a health gate. */
  gateTimeoutMs: number;
  /** How long an Alertmanager that has started may take to be sent its alerts again. */
  alertmanagerWarmUpMs: number;
}

export const DEFAULT_SETTINGS: Omit<Settings, 'cluster'> = {
  ...DEFAULT_ETCD_SETTINGS,
  defaultCyclingTimeoutMs: DEFAULT_TIMEOUTS.nodeMs,
  defaultScaleUpTimeoutMs: DEFAULT_TIMEOUTS.scaleUpMs,
  defaultEquilibriumTimeoutMs: DEFAULT_TIMEOUTS.equilibriumMs,
  groups: [],
  serveCyclops: false,
  pollIntervalMs: 2 * SECOND,
  settleMs: 5 * SECOND,
  launchWaitMs: 2 * MINUTE,
  stuckPodMs: MINUTE,
  unreachableMs: 30 * SECOND,
  volumeWaitMs: 5 * MINUTE,
  registrationWaitMs: 3 * MINUTE,
  leaveTimeoutMs: 2 * HOUR,
  livenessIntervalMs: MINUTE,
  idleHeartbeatMs: MINUTE,
  searchAttributes: true,
  historyLimit: 4000,
  maxDrainConcurrency: 32,
  deleteBeforeDeadline: true,
  podSurge: false,
  failedDrainResult: 'ABANDON',
  deregister: 'auto',
  deregisterTargetTypes: ['target-group', 'classic-elb'],
  nlbLagMs: 5 * MINUTE,
  gateTimeoutMs: 10 * SECOND,
  alertmanagerWarmUpMs: 2 * MINUTE,
};
