import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { progress } from '../model/messages';
import type { Progress } from '../model/reports';
import type { Step } from '../model/status';
import { reasonOf, truncate } from '../model/text';
import { isRejection } from './aws/clients';
import { failedWith } from './kubernetes/transport';
import { Denial, Refusal } from './refusal';
import { sleep, untilNextTick } from './time';
import type { World } from './world';

const BEATS_PER_TIMEOUT = 6;
const FIRST_REPORT_MS = 500;
const SLOWEST_REPORT_MS = 60_000;
const PERMANENT = new Set(['Refusal', 'CheckRefused']);

type Report = Progress & { step?: Step };

/** One attempt of an activity, with the world that it acts on. */
export interface Task extends World {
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
  world: World,
  work: (task: Task, ...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    const context = Context.current();
    const { attempt, scheduledTimestampMs, workflowExecution } = context.info;
    const pulse = keepBeating(context);
    const reporter = new Reporter(context);
    const task: Task = {
      ...world,
      signal: pulse.signal,
      attempt,
      scheduledAt: scheduledTimestampMs,
      workflowId: workflowExecution?.workflowId ?? '',
      temporal: context.client,
      report: (latest) => reporter.offer(latest),
      nextPoll: () => sleep(untilNextTick(world.settings.pollIntervalMs), pulse.signal),
    };
    try {
      return await persistently(task, (each) => work(each, ...args));
    } catch (error) {
      // The SDK fails the attempt, for another worker to retry, if the cancellation came of a shutdown.
      if (context.cancellationSignal.aborted) throw context.cancellationSignal.reason;
      const name = error instanceof Error ? error.name : '';
      if (name === 'InputError') throw ApplicationFailure.nonRetryable(reasonOf(error), 'InvalidRequest');
      if (PERMANENT.has(name)) throw ApplicationFailure.nonRetryable(reasonOf(error), 'Refusal');
      // Ever more rarely, so that a long outage does not fill the history.
      if (attempt > 1 && Number.isInteger(Math.log2(attempt))) {
        await reporter.send({ waitingFor: [`retrying: ${truncate(reasonOf(error), 300)}`], blocked: false });
      }
      throw error;
    } finally {
      pulse.stop();
      reporter.stop();
    }
  };
}

/**
 * Tries again after an answer of "no", twice, and then gives up: retrying that for ever would hang the workflow.
 * It does not count Temporal's attempts, which crashes and outages use up too.
 */
async function persistently<T>(task: Task, work: (task: Task) => Promise<T>): Promise<T> {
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

function keepBeating(context: Context): { signal: AbortSignal; stop(): void } {
  const timeout = context.info.heartbeatTimeoutMs ?? Infinity;
  const controller = new AbortController();
  context.cancellationSignal.addEventListener('abort', () => controller.abort(context.cancellationSignal.reason));
  let lastBeat = Date.now();
  const beat = () => {
    // The process stood still for so long that Temporal may have given the work to another worker.
    if (Date.now() - lastBeat > timeout) controller.abort(new Error('The worker stalled past its heartbeat timeout'));
    lastBeat = Date.now();
    context.heartbeat();
  };
  const timer = setInterval(beat, Math.min(timeout / BEATS_PER_TIMEOUT, 10_000));
  return { signal: controller.signal, stop: () => clearInterval(timer) };
}

/** Each report is a history event, so only changes are sent, and ever less often. A short wait sends none. */
class Reporter {
  private delay = FIRST_REPORT_MS;
  private timer?: NodeJS.Timeout;
  private latest?: Report;
  private sent?: string;

  constructor(private readonly context: Context) {}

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
      await workflow.signal(progress, { ...latest, activity: activityType });
    } catch {
      this.sent = undefined;
    }
  }

  stop(): void {
    clearTimeout(this.timer);
  }
}
