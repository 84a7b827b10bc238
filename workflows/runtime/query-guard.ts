import type { ConcludeActivationInput, WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { ASKED_AGAIN, EARLY_QUERY } from '../../model/runtime/early-query';

// A query that has waited for a worker comes with the history as it is by then, which may end in events that no workflow
// task has completed. The SDK applies those and keeps the result in its cache, though the task that records them will have
// another time, and may have more events. If that task went on from the cache, it would record commands that no replay
// repeats, and the workflow would stall for good.

/** Temporal refuses it and fails the task. The worker then drops its cached state, and the task is repeated from the history. */
const REFUSED_COMMAND = { startTimer: { seq: 2 ** 32 - 1, startToFireTimeout: { nanos: -1 } } };

/** Whether the commands are sure to leave an event. What is cancelled in the task that starts it leaves none. */
const leaveAnEvent = (commands: ConcludeActivationInput['commands']) =>
  commands.some(
    ({ startTimer, scheduleActivity }) =>
      (startTimer && !commands.some(({ cancelTimer }) => cancelTimer?.seq === startTimer.seq)) ??
      (scheduleActivity && !commands.some((other) => other.requestCancelActivity?.seq === scheduleActivity.seq)),
  );

/**
 * Keeps the commands that such events lead to out of the history. A worker drops a workflow only when a task or a query
 * fails. It is better that the task does, since not every client asks again.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let last = { length: 0, task: '' };
  /** The history's length when a replay last issued commands that were not refused. */
  let replayed: { at: number; leftAnEvent: boolean } | undefined;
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
            hasReplayedOpenTask ||= now.length === replayed?.at;
            // A task that brings nothing new would send them without running this code, so the query has to fail.
            const isRepeat = jobs?.some(({ queryWorkflow }) => queryWorkflow?.headers?.[ASKED_AGAIN]);
            if (now.length === replayed?.at && replayed.leftAnEvent && !isRepeat) throw new Error(EARLY_QUERY);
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
          if (isRefused) return next({ commands: [REFUSED_COMMAND, ...commands] });
          if (isReplay && commands.length > 0) replayed = { at: last.length, leftAnEvent: leaveAnEvent(commands) };
          return next({ commands });
        },
      },
    ],
  };
};
