import type { Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import type { LongWait } from '../../model/runtime/long-wait';
import { type Attempt, Superseded } from './attempts';
import { unlessAborted } from './time';

const BEATS_PER_TIMEOUT = 6;
/** One may be lost. */
const IDLE_BEATS_PER_TIMEOUT = 2.5;
const ANSWER_MS = 3000;

/**
 * What an activity that may go idle has to say about its writes. A workflow does not wait for an idle activity to stop,
 * and that activity hears of a cancellation late. For any other activity these change nothing.
 */
export interface Idling {
  /** Call it before a write that has an undo, and after progress. An idle activity ends here, to run again as active. */
  keepActive(): Promise<void>;
  /** Something is due at this time, and a dead worker must be noticed soon. `undefined` takes that back. */
  keepActiveFrom(time: number | undefined): void;
  /** For a write that has no undo. An idle activity first asks Temporal whether it has been cancelled. */
  ifStillWanted<T>(write: () => Promise<T>): Promise<T>;
}

/** Heartbeats for one attempt, and ends it when it should go on as idle, or as active again. */
export class Heartbeats implements Idling, Attempt {
  /** Set once the attempt is to end with this result, whatever its work gives. */
  handover?: LongWait;
  private readonly controller = new AbortController();
  private readonly timer: NodeJS.Timeout;
  private readonly timeoutMs: number;
  private readonly isIdle: boolean;
  private beatAt = Date.now();
  private progressAt?: number;
  private readonly startedAt = Date.now();
  private dueAt = Infinity;
  private writes = 0;
  private stall?: Superseded;
  private switching?: Promise<void>;

  constructor(
    private readonly context: Context,
    private readonly wait: LongWait['longWait'] | undefined,
    private readonly idleHeartbeatMs: number,
  ) {
    this.timeoutMs = context.info.heartbeatTimeoutMs ?? Infinity;
    this.isIdle = wait?.idleTimeoutMs !== undefined;
    const { cancellationSignal } = context;
    cancellationSignal.addEventListener('abort', () => this.controller.abort(cancellationSignal.reason));
    const tickMs = Math.min(this.timeoutMs / BEATS_PER_TIMEOUT, this.isIdle ? 1000 : 10_000);
    this.timer = setInterval(() => this.tick(), tickMs);
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  async keepActive(): Promise<void> {
    this.progressAt = Date.now();
    await this.switchIfDue();
    this.signal.throwIfAborted();
  }

  keepActiveFrom(time = Infinity): void {
    this.dueAt = time;
  }

  async ifStillWanted<T>(write: () => Promise<T>): Promise<T> {
    this.writes += 1;
    try {
      if (this.isIdle) {
        await this.ask();
        this.signal.throwIfAborted();
      }
      return await write();
    } finally {
      this.writes -= 1;
    }
  }

  stop(): void {
    clearInterval(this.timer);
  }

  throwIfSuperseded(): void {
    // After a stall, this can be reached before the next tick.
    this.noticeStall();
    if (this.stall) throw this.stall;
    const { notFound, timedOut } = this.context.cancellationDetails ?? {};
    if (notFound || timedOut) throw new Superseded('Temporal no longer waits for this attempt');
  }

  /** The process stood still for so long that Temporal may have given the work to another worker. */
  private noticeStall(): void {
    if (Date.now() - this.beatAt <= this.timeoutMs) return;
    this.stall ??= new Superseded('The worker stalled past its heartbeat timeout');
    this.controller.abort(this.stall);
  }

  private tick(): void {
    this.noticeStall();
    if (!this.isIdle || Date.now() - this.beatAt >= this.timeoutMs / IDLE_BEATS_PER_TIMEOUT) {
      this.beatAt = Date.now();
      this.context.heartbeat();
    }
    void this.switchIfDue();
  }

  private get idleTimeoutMs(): number {
    return this.wait?.idleTimeoutMs ?? Math.ceil(IDLE_BEATS_PER_TIMEOUT * this.idleHeartbeatMs);
  }

  private shouldSwitch(): boolean {
    if (!this.wait || this.signal.aborted) return false;
    const isDueSoon = Date.now() >= this.dueAt - this.idleTimeoutMs;
    if (this.isIdle) return isDueSoon || this.progressAt !== undefined;
    const quietMs = Date.now() - (this.progressAt ?? this.startedAt);
    return !isDueSoon && this.writes === 0 && quietMs >= this.idleHeartbeatMs / 2;
  }

  /** While Temporal is away nobody would schedule the next activity, so this one carries on. */
  private async switchIfDue(): Promise<void> {
    if (!this.shouldSwitch()) return;
    await (this.switching ??= this.ask().then((answered) => {
      this.switching = undefined;
      if (answered && this.shouldSwitch()) this.handOver();
    }));
  }

  private handOver(): void {
    const since = this.wait?.since ?? this.context.info.scheduledTimestampMs;
    this.handover = { longWait: { since, idleTimeoutMs: this.isIdle ? undefined : this.idleTimeoutMs } };
    this.controller.abort(new Error('Another activity goes on with this wait'));
  }

  /** A heartbeat whose answer is awaited, which the SDK's own is not. Returns whether Temporal has answered. */
  private async ask(): Promise<boolean> {
    try {
      const { client, info } = this.context;
      await unlessAborted(client.activity.heartbeat(info.taskToken), AbortSignal.timeout(ANSWER_MS));
      this.noticeStall();
      this.beatAt = Date.now();
      return true;
    } catch (error) {
      if (!(error instanceof ActivityCancelledError || error instanceof ActivityNotFoundError)) return false;
      // The workflow has stopped waiting for this result. It only ends the attempt without a failure.
      this.handOver();
      return true;
    }
  }
}
