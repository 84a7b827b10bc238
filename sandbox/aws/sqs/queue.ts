import { randomUUID } from 'node:crypto';
import type { MessageAttributeValue } from '@aws-sdk/client-sqs';
import { AwsError } from '../errors';
import { ACCOUNT_ID, arn, randomHex } from '../names';
import type { Tags } from '../tags';
import type { MessageView } from '../types';
import type { Account } from '../account';

export interface Message {
  id: string;
  body: string;
  attributes: Record<string, MessageAttributeValue> | undefined;
  sentAt: number;
  visibleAt: number;
  firstReceivedAt: number | undefined;
  receiveCount: number;
  /** From the latest receive. */
  handle: string | undefined;
}

export interface RedrivePolicy {
  deadLetterTargetArn?: string;
  maxReceiveCount?: number | string;
}

export const DEFAULT_ATTRIBUTES = {
  VisibilityTimeout: '30',
  DelaySeconds: '0',
  ReceiveMessageWaitTimeSeconds: '0',
  MessageRetentionPeriod: '345600',
  MaximumMessageSize: '1048576',
};

/** A standard queue. It happens to keep order and to deliver once; a test that wants a duplicate sends one. */
export class Queue {
  readonly url: string;
  readonly arn: string;
  readonly createdAt = Date.now();
  readonly attributes = new Map<string, string>(Object.entries(DEFAULT_ATTRIBUTES));
  readonly tags: Tags = new Map();
  readonly messages = new Map<string, Message>();

  constructor(
    private readonly account: Account,
    readonly name: string,
  ) {
    this.url = `${account.endpoint}/${ACCOUNT_ID}/${name}`;
    this.arn = arn('sqs', account.region, name);
  }

  setting(name: keyof typeof DEFAULT_ATTRIBUTES): number {
    return Number(this.attributes.get(name));
  }

  send(body: string, delaySeconds = this.setting('DelaySeconds'), attributes?: Message['attributes']): string {
    const id = randomUUID();
    const sentAt = Date.now();
    const visibleAt = sentAt + delaySeconds * 1000;
    this.messages.set(id, {
      id,
      body,
      attributes,
      sentAt,
      visibleAt,
      firstReceivedAt: undefined,
      receiveCount: 0,
      handle: undefined,
    });
    return id;
  }

  /** A message moves to the dead-letter queue at the receive that would pass its limit, and not before. */
  receive(max: number, visibilitySeconds: number): Message[] {
    const now = Date.now();
    const redrive = JSON.parse(this.attributes.get('RedrivePolicy') ?? '{}') as RedrivePolicy;
    const deadLetters = queueByArn(this.account, redrive.deadLetterTargetArn);
    const received: Message[] = [];
    for (const message of this.messages.values()) {
      if (received.length === max) break;
      if (message.visibleAt > now) continue;
      if (now - message.sentAt > this.setting('MessageRetentionPeriod') * 1000) {
        this.messages.delete(message.id);
      } else if (deadLetters && message.receiveCount >= Number(redrive.maxReceiveCount)) {
        this.messages.delete(message.id);
        deadLetters.messages.set(message.id, { ...message, handle: undefined });
      } else {
        message.receiveCount += 1;
        message.firstReceivedAt ??= now;
        message.visibleAt = now + visibilitySeconds * 1000;
        message.handle = Buffer.from(`${this.name} ${message.id} ${randomHex(16)}`).toString('base64');
        received.push(message);
      }
    }
    return received;
  }

  /** With the handle of an earlier receive it succeeds, and leaves the message. */
  delete(handle: string): void {
    const message = this.heldBy(handle);
    if (message) this.messages.delete(message.id);
  }

  changeVisibility(handle: string, seconds: number): void {
    const message = this.heldBy(handle);
    if (!message) {
      const reason = 'Message does not exist or is not available for visibility timeout change.';
      throw new AwsError(
        'InvalidParameterValue',
        `Value ${handle} for parameter ReceiptHandle is invalid. Reason: ${reason}`,
      );
    }
    if (!isInFlight(message)) throw new AwsError('MessageNotInflight', "The message referred to isn't in flight.");
    message.visibleAt = Date.now() + seconds * 1000;
  }

  view(): MessageView[] {
    return [...this.messages.values()].map((message) => {
      const { id, body, receiveCount, handle } = message;
      return { id, body, receiveCount, handle, inFlight: isInFlight(message) };
    });
  }

  private heldBy(handle: string): Message | undefined {
    const [queue, id = ''] = Buffer.from(handle, 'base64').toString().split(' ');
    if (queue !== this.name) {
      throw new AwsError(
        'ReceiptHandleIsInvalid',
        `The input receipt handle "${handle}" is not a valid receipt handle.`,
        404,
      );
    }
    const message = this.messages.get(id);
    return message?.handle === handle ? message : undefined;
  }
}

export function isInFlight(message: Message): boolean {
  return message.handle !== undefined && message.visibleAt > Date.now();
}

export function queueByArn(account: Account, queueArn: string | undefined): Queue | undefined {
  const queue = account.queues.get(queueArn?.split(':').at(-1) ?? '');
  return queue?.arn === queueArn ? queue : undefined;
}

export function findQueue(account: Account, nameOrUrl: string | undefined): Queue {
  const queue = account.queues.get(nameOrUrl?.split('/').at(-1) ?? '');
  if (!queue) throw new AwsError('QueueDoesNotExist', 'The specified queue does not exist.');
  return queue;
}
