import { backoff, sleep } from '../../activities/time';
import { SECOND } from '../../model/duration';
import { type Notice, readMessage } from '../../model/notices';
import { reasonOf, truncate } from '../../model/text';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';
import { TemporalAway, type Verdict } from './handover';
import type { Queue, Received } from './queue';

/** Beyond this, messages wait on the queue, where they are just as safe. The sweep still finds their hooks. */
const MOST_HELD = 2000;

export interface Handlers {
  /** Throws if it is to be tried again. */
  take(notice: Notice): Promise<Verdict>;
  hooksChanged(group: string): Promise<unknown>;
}

/** Reads one queue. Each message is settled on its own, so that none can hold up another. */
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
        if (this.held.size >= MOST_HELD) await sleep(SECOND, stop);
        else for (const message of await this.queue.receive(stop)) void this.hold(message);
        failures = 0;
      } catch (error) {
        this.complain({ error: reasonOf(error) }, 'The queue cannot be read; trying again');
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
      if (await this.settle(message)) await this.queue.delete(message);
    } catch (error) {
      this.complain(
        { message: message.id, error: reasonOf(error) },
        'A message stays on the queue, and will come again',
      );
    } finally {
      this.held.delete(message.id);
      intakeCounts.heldMessages -= 1;
    }
  }

  /** Returns whether the message may be deleted. */
  private async settle(message: Received): Promise<boolean> {
    const reading = readMessage(message.body, message.sentAt);
    if (reading.is === 'unreadable') return this.setAside(message, reading.why);
    if (reading.is === 'notices') {
      const verdicts = await Promise.all(reading.notices.map((notice) => this.insist(notice)));
      return verdicts.every(({ is }) => is !== 'left');
    }
    intakeCounts.ignored += 1;
    if (reading.is === 'irrelevant') this.log.debug({ message: message.id, why: reading.why }, 'Ignored a message');
    else this.log.info({ group: reading.group }, 'Received a test notice');
    if (reading.is === 'test' && reading.group !== undefined) await this.handlers.hooksChanged(reading.group);
    return true;
  }

  private async setAside({ id, body }: Received, why: string): Promise<boolean> {
    intakeCounts.setAside += 1;
    this.log.warn({ message: id, why }, 'A message cannot be read');
    if (await this.queue.hasDeadLetterQueue()) return false;
    this.log.warn({ message: id, body: truncate(body, 2000) }, 'Dropping it, for the queue has no dead-letter queue');
    return true;
  }

  private async insist(notice: Notice): Promise<Verdict> {
    const about =
      notice.kind === 'hook'
        ? { notice: `${notice.transition} hook`, instance: notice.action.instanceId, hook: notice.action.name }
        : { notice: notice.kind, instance: notice.instanceId };
    for (let failures = 1; ; failures++) {
      try {
        const verdict = await this.handlers.take(notice);
        const { is, ...detail } = verdict;
        intakeCounts[is === 'left' ? 'rejected' : is] += 1;
        // EventBridge rules report on every instance of the account.
        const routine = notice.kind !== 'hook' && is !== 'accepted';
        this.log[routine ? 'debug' : 'info']({ ...about, ...detail }, `Notice ${is}`);
        return verdict;
      } catch (error) {
        const text =
          error instanceof TemporalAway
            ? 'Temporal is away: no node can be drained. Hooks are kept alive, and messages held, until it is back'
            : 'A notice cannot be acted on yet; its message is held';
        if (Number.isInteger(Math.log2(failures))) this.complain({ ...about, error: reasonOf(error) }, text);
        await sleep(backoff(failures, 250, 5 * SECOND), this.context.stop);
      }
    }
  }

  private extendAll(): void {
    for (const message of this.held.values()) {
      this.queue.extend(message).catch((error: unknown) => {
        if (this.held.has(message.id))
          this.complain({ message: message.id, error: reasonOf(error) }, 'A message cannot be held');
      });
    }
  }

  private complain(fields: object, text: string): void {
    if (!this.context.stop.aborted) this.log.error(fields, text);
  }
}
