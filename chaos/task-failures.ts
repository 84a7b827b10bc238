import type { Client } from '@temporalio/client';
import { tsToMs } from '@temporalio/common/lib/time';

/** Why workflow tasks of the cycle's latest run have failed or timed out: a cycle that stalls leaves no other trace. */
export async function taskFailuresOf(temporal: Client, cycleId: string): Promise<{ time: number; line: string }[]> {
  const history = await temporal.workflow
    .getHandle(cycleId)
    .fetchHistory()
    .catch(() => undefined);
  return (history?.events ?? []).flatMap(({ eventTime, ...event }) => {
    const failed = event.workflowTaskFailedEventAttributes;
    if (!failed && !event.workflowTaskTimedOutEventAttributes) return [];
    const why = [failed?.failure?.message, failed?.failure?.stackTrace].filter(Boolean).join('\n');
    return { time: tsToMs(eventTime), line: `  Temporal: a workflow task ${failed ? `failed: ${why}` : 'timed out'}` };
  });
}
