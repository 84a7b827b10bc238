/** Something that happened to a node, for `kubectl describe node`. The reasons are lifecycle-manager's. */
export interface NodeEvent {
  reason:
    | `LifecycleHook${'Received' | 'Processed' | 'Failed'}`
    | `${'NodeDrain' | 'NodeDelete' | 'TargetDeregister' | 'InstanceDeregister'}${'Succeeded' | 'Failed'}`;
  message: string;
  instanceId: string;
  node?: { name: string; uid?: string };
}

/** The way out of a workflow for what needs no history, and must neither delay nor fail the work. */
export type EventSinks = { events: { record(event: NodeEvent): void } };
