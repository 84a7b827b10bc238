import type { Client } from '@temporalio/client';
import { retirementId } from '../model/runtime/ids';
import { DEFAULT_CLUSTER_NAME } from '../sandbox/systems';

/**
 * Whether the instance's termination took several attempts. A later attempt cannot tell the autoscaler's decrement for
 * that instance from an earlier attempt's, so the cycle counts it as its own and has nothing to note.
 */
export async function wasTerminationRetried(temporal: Client, instanceId: string): Promise<boolean> {
  const query = `WorkflowId = '${retirementId(DEFAULT_CLUSTER_NAME, instanceId)}'`;
  for await (const { workflowId, runId } of temporal.workflow.list({ query })) {
    const events = (await temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
    const terminations = events
      .filter((event) => event.activityTaskScheduledEventAttributes?.activityType?.name === 'terminateInstance')
      .map(({ eventId }) => String(eventId));
    const starts = events.flatMap((event) => event.activityTaskStartedEventAttributes ?? []);
    if (starts.some((start) => (start.attempt ?? 0) > 1 && terminations.includes(String(start.scheduledEventId))))
      return true;
  }
  return false;
}
