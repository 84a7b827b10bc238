import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';

// A query that has waited for a worker comes with the history as it is by then, which may end in events that no workflow
// task has completed. The SDK applies those and keeps the result in its cache, though the task that records them will have
// another time, and may have more events. If that task went on from the cache, it would record commands that no replay
// repeats, and the workflow would stall for good.

/** Temporal refuses it and fails the task. The worker then drops its cached state, and the task is repeated from the history. */
const REFUSED_COMMAND = { startTimer: { seq: 2 ** 32 - 1, startToFireTimeout: { nanos: -1 } } };

/** Keeps the commands that such events lead to out of the history. A worker cannot be told to drop a workflow otherwise. */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let last = { length: 0, task: '' };
  /** The history's length when a replay last issued commands. */
  let replayedCommandsAt: number | undefined;
  let hasReplayedOpenTask = false;
  let isReplay = false;
  let isRefused = false;
  return {
    internals: [
      {
        activate(input, next) {
          const { historyLength, historySizeBytes, timestamp, isReplaying, jobs } = input.activation;
          // Only the start of a workflow task changes these two.
          const now = { length: historyLength ?? 0, task: JSON.stringify([historySizeBytes, timestamp]) };
          if (jobs?.every(({ queryWorkflow }) => queryWorkflow) ?? true) {
            // Had their task been completed, the query would come after the events of those commands.
            hasReplayedOpenTask ||= now.length === replayedCommandsAt;
            [isReplay, isRefused] = [false, false];
          } else {
            const isBeforeItsTask = now.length > last.length && now.task === last.task;
            isReplay = isReplaying === true;
            isRefused = isReplay ? isBeforeItsTask : hasReplayedOpenTask;
            last = now;
          }
          next(input);
        },
        concludeActivation({ commands }, next) {
          if (isReplay && commands.length > 0) replayedCommandsAt = last.length;
          return next({ commands: isRefused ? [REFUSED_COMMAND, ...commands] : commands });
        },
      },
    ],
  };
};
