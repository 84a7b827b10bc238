import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { progress } from '../../model/messages';
import type { Step } from '../../model/status/status';
import { type LongWait, splitArguments } from '../../model/runtime/long-wait';
import { reasonOf, truncate } from '../../model/runtime/text';
import { type Progress, waiting } from '../../model/status/progress';
import { isRejection } from '../clients/aws/clients';
import { failedWith } from '../clients/kubernetes/transport';
import { onBehalfOf } from './attempts';
import { Heartbeats, type Idling } from './heartbeats';
import { Denial, Refusal } from './refusal';
import { sleep, untilNextTick } from './time';
import type { Clients } from '../clients';

const FIRST_REPORT_MS = 500;
const SLOWEST_REPORT_MS = 60_000;
const PERMANENT = new Set(['Refusal', 'CheckRefused']);

type Report = Progress & { step?: Step };

/** One attempt of an activity, with the clients that it acts on. */
export interface Task extends Clients, Idling {
  /** Fires on cancellation, and when this attempt may have been superseded. Check it before every write. */
  signal: AbortSignal;
  attempt: number;
  /** When the first attempt was scheduled. Bounded waits count from here, so that a retry does not renew them. */
  scheduledAt: number;
  workflowId: string;
  temporal: Client;
  /** Tells the workflow what the activity waits for. */
  report(progress: Report): void;
  /** Waits until AWS may be asked again. */
  nextPoll(): Promise<void>;
}

/** Makes an activity of a function: it heartbeats, reports its progress and its errors, and does not retry a refusal. */
export function asActivity<Args extends unknown[], Result>(
  clients: Clients,
  work: (task: Task, ...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  const activity = async (...all: unknown[]): Promise<Result | LongWait> => {
    const { args, longWait } = splitArguments(all);
    const context = Context.current();
    const { attempt, scheduledTimestampMs, workflowExecution } = context.info;
    const heartbeats = new Heartbeats(context, longWait, clients.settings.idleHeartbeatMs);
    const reporter = new Reporter(context, heartbeats);
    const task: Task = {
      ...clients,
      signal: heartbeats.signal,
      attempt: longWait?.since === undefined ? attempt : attempt + 1,
      scheduledAt: longWait?.since ?? scheduledTimestampMs,
      workflowId: workflowExecution?.workflowId ?? '',
      temporal: context.client,
      report: (latest) => reporter.offer(latest),
      nextPoll: () => sleep(untilNextTick(clients.settings.pollIntervalMs), heartbeats.signal),
      keepActive: () => heartbeats.keepActive(),
      keepActiveFrom: (time) => heartbeats.keepActiveFrom(time),
      ifStillWanted: (write) => heartbeats.ifStillWanted(write),
    };
    try {
      const result = await retryingDenials(task, (each) =>
        onBehalfOf([heartbeats], () => work(each, ...(args as Args))),
      );
      // Work that was interrupted may have taken that for a failed check.
      return heartbeats.handover ?? result;
    } catch (error) {
      // The SDK fails the attempt, for another worker to retry, if the cancellation came of a shutdown.
      if (context.cancellationSignal.aborted) throw context.cancellationSignal.reason;
      if (heartbeats.handover) return heartbeats.handover;
      const name = error instanceof Error ? error.name : '';
      if (name === 'InputError') throw ApplicationFailure.nonRetryable(reasonOf(error), 'InvalidRequest');
      if (PERMANENT.has(name)) throw ApplicationFailure.nonRetryable(reasonOf(error), 'Refusal');
      // Ever more rarely, so that a long outage does not fill the history.
      if (attempt > 1 && Number.isInteger(Math.log2(attempt))) {
        await reporter.send(waiting({ kind: 'retry', message: truncate(reasonOf(error), 300) }));
      }
      throw error;
    } finally {
      heartbeats.stop();
      reporter.stop();
    }
  };
  // The workflow's proxy adds the last argument and takes the handover, so no caller sees either.
  return activity as (...args: Args) => Promise<Result>;
}

/**
 * Tries again after an answer of "no", twice, and then gives up: retrying that for ever would hang the workflow.
 * It does not count Temporal's attempts, which crashes and outages use up too.
 */
async function retryingDenials<T>(task: Task, work: (task: Task) => Promise<T>): Promise<T> {
  for (let repeats = 0; ; repeats++) {
    try {
      return await work({ ...task, attempt: task.attempt + repeats });
    } catch (error) {
      if (!(error instanceof Denial || isRejection(error) || failedWith(error, 400, 403, 422))) throw error;
      if (repeats === 2) throw error instanceof Denial ? error : new Refusal(reasonOf(error), { cause: error });
      await sleep(task.settings.settleMs, task.signal);
    }
  }
}

/** Each report is a history event, so only changes are sent, and ever less often. A short wait sends none. */
class Reporter {
  private delay = FIRST_REPORT_MS;
  private timer?: NodeJS.Timeout;
  private latest?: Report;
  private sent?: string;

  constructor(
    private readonly context: Context,
    private readonly idling: Idling,
  ) {}

  offer(latest: Report): void {
    this.latest = latest;
    if (this.timer || JSON.stringify(latest) === this.sent) return;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.delay = Math.min(SLOWEST_REPORT_MS, this.delay * 1.3);
      if (this.latest && JSON.stringify(this.latest) !== this.sent) void this.send(this.latest);
    }, this.delay);
  }

  async send(latest: Report): Promise<void> {
    const { workflowExecution, activityType } = this.context.info;
    if (!workflowExecution) return;
    this.sent = JSON.stringify(latest);
    try {
      const workflow = this.context.client.workflow.getHandle(workflowExecution.workflowId, workflowExecution.runId);
      await this.idling.ifStillWanted(() => workflow.signal(progress, { ...latest, activity: activityType }));
    } catch {
      this.sent = undefined;
    }
  }

  stop(): void {
    clearTimeout(this.timer);
  }
}
