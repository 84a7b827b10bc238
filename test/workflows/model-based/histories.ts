import { defaultPayloadConverter } from '@temporalio/common';
import { Worker } from '@temporalio/worker';
import { taskQueueOf } from '../../../model/runtime/ids';
import { BUNDLE, type Stage } from '../harness/stage';

/** The history of every run of every workflow on the stage. */
export async function historiesOf({ temporal, name }: Stage) {
  const histories = [];
  for await (const each of temporal.workflow.list({ query: `TaskQueue = '${taskQueueOf(name)}'` }).intoHistories()) {
    histories.push(each);
  }
  return histories;
}

/** The final statuses of the cycles and retirements, of which a node may have had several. */
export function resultsIn(histories) {
  return histories
    .filter(({ workflowId }) => /^(cycle|node)\//.test(workflowId))
    .flatMap(({ history: { events } }) => {
      const { workflowExecutionCompletedEventAttributes: completed, workflowExecutionFailedEventAttributes: failed } =
        events.at(-1);
      const payloads = (completed?.result ?? failed?.failure.applicationFailureInfo?.details)?.payloads ?? [];
      return payloads.map((payload) => defaultPayloadConverter.fromPayload(payload));
    });
}

/** A workflow task fails when workflow code throws, or departs from its history. Temporal also fails some to make way for a signal. */
export function failedTasksIn(histories): string[] {
  return histories.flatMap(({ workflowId, history: { events } }) =>
    events.flatMap(({ workflowTaskFailedEventAttributes: task }) =>
      task?.failure?.source === 'TypeScriptSDK' || /nondeterminism/i.test(task?.failure?.message ?? '')
        ? `${workflowId}: ${task.failure.message}`
        : [],
    ),
  );
}

export async function replayFailuresOf(histories): Promise<string[]> {
  const failures = [];
  const ignore = { fn: () => undefined };
  const options = { workflowBundle: { codePath: BUNDLE }, sinks: { events: { record: ignore, phase: ignore } } };
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
    if (error) failures.push(`${workflowId} does not replay: ${error.message}`);
  }
  return failures;
}
