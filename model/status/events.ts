import type { Status } from './status';

/** Something that happened to a node, for `kubectl describe node`. The reasons are lifecycle-manager's. */
export interface NodeEvent {
  reason:
    | `LifecycleHook${'Received' | 'Processed' | 'Failed'}`
    | `${'NodeDrain' | 'NodeDelete' | 'TargetDeregister' | 'InstanceDeregister'}${'Succeeded' | 'Failed'}`;
  message: string;
  instanceId: string;
  node?: { name: string; uid?: string };
}

/** A cycle or retirement has come to a new phase. */
export interface PhaseChange {
  kind: Status['kind'];
  phase: Status['phase'];
  message: string;
  /** Unset for a run's first phase. */
  left?: { phase: Status['phase']; afterMs: number };
  startedAt: string;
  /** A retirement's one node. */
  node?: { name: string; instanceId: string };
}

/** The way out of a workflow for what needs no history, and must neither delay nor fail the work. */
export type EventSinks = { events: { record(event: NodeEvent): void; phase(change: PhaseChange): void } };
