import { backoff, sleep } from '../../activities/runtime/time';
import { SECOND } from '../../model/runtime/duration';
import { type Notice, readMessage } from '../../model/intake/notices';
import { reasonOf, truncate } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';
import { TemporalUnreachable } from './temporal-calls';
import type { NoticeOutcome } from './outcome';
import type { Queue, Received } from './queue';

/** Beyond this, messages wait on the queue, where they are just as safe. The sweep still finds their hooks. */
const MAX_HELD_MESSAGES = 2000;

export interface Handlers {
  /** Throws if it is to be tried again. */
  take(notice: Notice): Promise<NoticeOutcome>;
  hooksChanged(group: string): Promise<unknown>;
}

/** Reads one queue. Each message is handled on its own, so that none can hold up another. */
export class Reader {
  private readonly held = new Map<string, Received>();
  private readonly log;

  constructor(
    private readonly context: ServiceContext,
    private readonly queue: Queue,
    private readonly handlers: Handlers,
  ) {
    this.log = context.log.child({ queue: queue.address });
  }

  async run(): Promise<void> {
    const { stop, config } = this.context;
    const extending = setInterval(() => this.extendAll(), config.queueVisibilityMs / 3);
    for (let failures = 0; !stop.aborted;) {
      try {
        if (this.held.size >= MAX_HELD_MESSAGES) await sleep(SECOND, stop);
        else for (const message of await this.queue.receive(stop)) void this.hold(message);
        failures = 0;
      } catch (error) {
        this.logError({ error: reasonOf(error) }, 'The queue cannot be read; trying again');
        await sleep(backoff(++failures, 500, 20 * SECOND), stop).catch(() => undefined);
      }
    }
    clearInterval(extending);
  }

  private async hold(message: Received): Promise<void> {
    intakeCounts.received += 1;
    const earlier = this.held.get(message.id);
    if (earlier) return void (earlier.handle = message.handle);
    this.held.set(message.id, message);
    intakeCounts.heldMessages += 1;
    try {
      if (await this.handle(message)) await this.queue.delete(message);
    } catch (error) {
      this.logError(
        { message: message.id, error: reasonOf(error) },
        'A message stays on the queue, and will come again',
      );
    } finally {
      this.held.delete(message.id);
      intakeCounts.heldMessages -= 1;
    }
  }

  /** Returns whether the message may be deleted. */
  private async handle(message: Received): Promise<boolean> {
    const parsed = readMessage(message.body, message.sentAt);
    if (parsed.is === 'unreadable') return this.handleUnreadable(message, parsed.why);
    if (parsed.is === 'notices') {
      const outcomes = await Promise.all(parsed.notices.map((notice) => this.takeWithRetries(notice)));
      return outcomes.every(({ is }) => is !== 'left');
    }
    intakeCounts.ignored += 1;
    if (parsed.is === 'irrelevant') this.log.debug({ message: message.id, why: parsed.why }, 'Ignored a message');
    else this.log.info({ group: parsed.group }, 'Received a test notice');
    if (parsed.is === 'test' && parsed.group !== undefined) await this.handlers.hooksChanged(parsed.group);
    return true;
  }

  private async handleUnreadable({ id, body }: Received, why: string): Promise<boolean> {
    intakeCounts.unreadable += 1;
    this.log.warn({ message: id, why }, 'A message cannot be read');
    if (await this.queue.hasDeadLetterQueue()) return false;
    this.log.warn({ message: id, body: truncate(body, 2000) }, 'Dropping it, for the queue has no dead-letter queue');
    return true;
  }

  private async takeWithRetries(notice: Notice): Promise<NoticeOutcome> {
    const about =
      notice.kind === 'hook'
        ? { notice: `${notice.transition} hook`, instance: notice.action.instanceId, hook: notice.action.name }
        : { notice: notice.kind, instance: notice.instanceId };
    for (let failures = 1; ; failures++) {
      try {
        const outcome = await this.handlers.take(notice);
        const { is, ...detail } = outcome;
        intakeCounts[is === 'left' ? 'rejected' : is] += 1;
        // EventBridge rules report on every instance of the account.
        const routine = notice.kind !== 'hook' && is !== 'accepted';
        this.log[routine ? 'debug' : 'info']({ ...about, ...detail }, `Notice ${is}`);
        return outcome;
      } catch (error) {
        const text =
          error instanceof TemporalUnreachable
            ? 'Temporal is away: hooks are kept alive, messages are held, and only nodes with a near deadline are drained'
            : 'A notice cannot be acted on yet; its message is held';
        if (Number.isInteger(Math.log2(failures))) this.logError({ ...about, error: reasonOf(error) }, text);
        await sleep(backoff(failures, 250, 5 * SECOND), this.context.stop);
      }
    }
  }

  private extendAll(): void {
    for (const message of this.held.values()) {
      this.queue.extend(message).catch((error: unknown) => {
        if (this.held.has(message.id))
          this.logError({ message: message.id, error: reasonOf(error) }, 'A message cannot be held');
      });
    }
  }

  private logError(fields: object, text: string): void {
    if (!this.context.stop.aborted) this.log.error(fields, text);
  }
}
