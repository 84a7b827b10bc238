import type { Amount } from '../cycle/request';
import { MINUTE } from '../runtime/duration';

/** A Node whose condition has had this status for this long is broken. */
export interface ConditionRule {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  afterMs: number;
}

/** What counts as broken, and when to stop replacing it. */
export interface BrokenNodePolicy {
  conditions: ConditionRule[];
  /** How long an instance gets to become a Ready Node. */
  joinMs: number;
  /** How many nodes may look broken before a brake holds. A share is rounded up. */
  limits: Record<'group' | 'zone' | 'cluster', Amount>;
  /** The least time between two replacements in the cluster, and after a brake has lifted. */
  paceMs: number;
  ignoreBrakes?: boolean;
}

/** The wait of a condition that names none. */
export const DEFAULT_WAIT_MS = 10 * MINUTE;

const rules = (status: ConditionRule['status'], afterMs: number, ...types: string[]): ConditionRule[] =>
  types.map((type) => ({ type, status, afterMs }));

export const DEFAULT_POLICY: BrokenNodePolicy = {
  conditions: [
    rules('Unknown', DEFAULT_WAIT_MS, 'Ready'),
    rules('False', DEFAULT_WAIT_MS, 'Ready'),
    // EKS' node monitoring agent reports a fault as False. The waits are those of EKS' own repair.
    rules('False', 30 * MINUTE, 'KernelReady', 'NetworkingReady', 'StorageReady', 'ContainerRuntimeReady'),
    rules('False', DEFAULT_WAIT_MS, 'AcceleratedHardwareReady'),
    // node-problem-detector reports one as True.
    rules('True', DEFAULT_WAIT_MS, 'KernelDeadlock', 'ReadonlyFilesystem', 'XfsShutdown', 'CperHardwareErrorFatal'),
    rules('True', DEFAULT_WAIT_MS, 'CorruptDockerOverlay2', 'KubeletUnhealthy', 'ContainerRuntimeUnhealthy'),
  ].flat(),
  joinMs: 20 * MINUTE,
  limits: { group: '20%', zone: '30%', cluster: '20%' },
  paceMs: 5 * MINUTE,
};

/** The default conditions, each with this wait. */
export const conditionsAfter = (afterMs: number | undefined): ConditionRule[] =>
  DEFAULT_POLICY.conditions.map((rule) => ({ ...rule, afterMs: afterMs ?? rule.afterMs }));
