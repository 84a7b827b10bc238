import type { WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import { ATTRIBUTES } from '../../model/status/search-attributes';
import { SECOND } from '../../model/runtime/duration';
import { splitArguments } from '../../model/runtime/long-wait';
import type { Run } from '../status/find';
import { GRPC, grpcStatusOf, type Link } from '../runtime/connection';

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type Event = NonNullable<History['events']>[number];

/** A history event that a report has a use for. */
export type HistoryEntry = { at: number } & (
  | { is: 'started'; input: unknown; sender?: string }
  | { is: 'signal'; name: string; input: unknown; sender?: string }
  | { is: 'activity'; name: string; input: unknown }
  | { is: 'result'; name: string; result: unknown }
  | { is: 'phase'; phase: string }
  | { is: 'cancelled' | 'terminated'; reason?: string; sender?: string }
  /** `result` is what it returned, or recorded with its failure. */
  | { is: 'closed'; result: unknown; failure?: string }
);

/** The activities whose results say what instances were launched from. */
const RECORDING = new Set(['survey', 'shieldReplacements', 'unshieldReplacements']);

/** Oldest first, through every continue-as-new. `whole` is false if Temporal has forgotten the earliest runs. */
export async function readHistory(link: Link, { workflowId, runId }: Run) {
  const runs: HistoryEntry[][] = [];
  let earlier: string | null | undefined = runId;
  try {
    while (earlier) {
      const events = await readRun(link, workflowId, earlier);
      runs.unshift(events.flatMap((event) => entryOf(event, events) ?? []));
      earlier = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
    }
  } catch (error) {
    if (runs.length === 0 || grpcStatusOf(error)?.code !== GRPC.notFound) throw error;
  }
  return { entries: runs.flat(), whole: !earlier };
}

async function readRun(link: Link, workflowId: string, runId: string): Promise<Event[]> {
  const request = { namespace: link.settings.namespace, execution: { workflowId, runId } };
  const events: Event[] = [];
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await link.call((client) =>
      client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken }),
    );
    events.push(...(page.history?.events ?? []));
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return events;
}

/** Anybody may send a signal, in any encoding. */
function valueOf(payload: Payload | undefined): unknown {
  try {
    return payload && defaultPayloadConverter.fromPayload(payload);
  } catch {
    return undefined;
  }
}

const firstOf = (list?: { payloads?: Payload[] | null } | null) => valueOf(list?.payloads?.[0]);

function entryOf(event: Event, all: Event[]): HistoryEntry | undefined {
  const at = Number(event.eventTime?.seconds) * SECOND + Math.floor((event.eventTime?.nanos ?? 0) / 1e6);
  const {
    workflowExecutionStartedEventAttributes: started,
    workflowExecutionSignaledEventAttributes: signal,
    activityTaskScheduledEventAttributes: activity,
    activityTaskCompletedEventAttributes: done,
    upsertWorkflowSearchAttributesEventAttributes: upsert,
    workflowExecutionCancelRequestedEventAttributes: cancelled,
    workflowExecutionTerminatedEventAttributes: terminated,
    workflowExecutionCompletedEventAttributes: completed,
    workflowExecutionFailedEventAttributes: failed,
  } = event;
  const sender = (started ?? signal ?? cancelled ?? terminated)?.identity || undefined;
  if (started) return { at, is: 'started', input: firstOf(started.input), sender };
  if (done) {
    // Events are numbered from 1.
    const name = all[Number(done.scheduledEventId) - 1]?.activityTaskScheduledEventAttributes?.activityType?.name ?? '';
    return RECORDING.has(name) ? { at, is: 'result', name, result: firstOf(done.result) } : undefined;
  }
  if (signal) return { at, is: 'signal', name: signal.signalName ?? '', input: firstOf(signal.input), sender };
  // An activity that goes on with a wait is no new step.
  if (splitArguments([valueOf(activity?.input?.payloads?.at(-1))]).longWait?.since !== undefined) return undefined;
  if (activity) return { at, is: 'activity', name: activity.activityType?.name ?? '', input: firstOf(activity.input) };
  if (cancelled) return { at, is: 'cancelled', reason: cancelled.cause || undefined, sender };
  if (terminated) return { at, is: 'terminated', reason: terminated.reason || undefined, sender };
  if (completed) return { at, is: 'closed', result: firstOf(completed.result) };
  if (failed) {
    const result = firstOf(failed.failure?.applicationFailureInfo?.details);
    return { at, is: 'closed', result, failure: failed.failure?.message ?? undefined };
  }
  const phase = valueOf(upsert?.searchAttributes?.indexedFields?.[ATTRIBUTES.phase.name]);
  return typeof phase === 'string' ? { at, is: 'phase', phase } : undefined;
}
