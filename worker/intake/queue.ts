import type { Message, SQS } from '@aws-sdk/client-sqs';
import { Batcher } from '../../activities/runtime/batcher';
import { SECOND } from '../../model/runtime/duration';
import { queueAddressOf } from '../../model/intake/hooks';

export interface Received {
  id: string;
  body: string;
  sentAt: number;
  /** That of the latest receive: an older one may delete nothing. */
  handle: string;
}

interface BatchAnswer {
  Failed?: { Id?: string; Code?: string }[];
}

/** One SQS queue. Concurrent deletions share calls, as do extensions. */
export class Queue {
  private url?: string;
  private readonly batches = new Batcher<Received, BatchAnswer>({ size: 10 });

  /** @param address its name or URL */
  constructor(
    private readonly sqs: SQS,
    readonly address: string,
    private readonly timing: { pollingIntervalMs: number; queueVisibilityMs: number },
  ) {
    if (queueAddressOf(address)?.account !== undefined) this.url = address;
  }

  async receive(abortSignal: AbortSignal): Promise<Received[]> {
    const { Messages = [] } = await this.sqs.receiveMessage(
      {
        QueueUrl: await this.locate(),
        MaxNumberOfMessages: 10,
        WaitTimeSeconds: Math.floor(this.timing.pollingIntervalMs / SECOND),
        VisibilityTimeout: this.visibility,
        MessageSystemAttributeNames: ['SentTimestamp'],
      },
      { abortSignal },
    );
    return Messages.map(toReceived);
  }

  delete(message: Received): Promise<void> {
    return this.inBatch('delete', message, (QueueUrl, Entries) => this.sqs.deleteMessageBatch({ QueueUrl, Entries }));
  }

  /** Keeps the message from being received again, which would bring it closer to the dead-letter queue. */
  extend(message: Received): Promise<void> {
    return this.inBatch('extend', message, (QueueUrl, entries) =>
      this.sqs.changeMessageVisibilityBatch({
        QueueUrl,
        Entries: entries.map((entry) => ({ ...entry, VisibilityTimeout: this.visibility })),
      }),
    );
  }

  async hasDeadLetterQueue(): Promise<boolean> {
    const QueueUrl = await this.locate();
    const { Attributes } = await this.sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['RedrivePolicy'] });
    return Boolean(Attributes?.RedrivePolicy);
  }

  private get visibility(): number {
    return Math.ceil(this.timing.queueVisibilityMs / SECOND);
  }

  private async locate(): Promise<string | undefined> {
    return (this.url ??= (await this.sqs.getQueueUrl({ QueueName: this.address })).QueueUrl);
  }

  /** An entry can fail inside a call that succeeds. */
  private async inBatch(
    key: string,
    message: Received,
    call: (url: string | undefined, entries: { Id: string; ReceiptHandle: string }[]) => Promise<BatchAnswer>,
  ): Promise<void> {
    const { Failed = [] } = await this.batches.ask(key, message, (messages) =>
      call(
        this.url,
        messages.map(({ id, handle }) => ({ Id: id, ReceiptHandle: handle })),
      ),
    );
    const failure = Failed.find(({ Id }) => Id === message.id);
    if (failure) throw new Error(`SQS could not ${key} the message: ${failure.Code ?? 'no reason given'}`);
  }
}

function toReceived({ MessageId = '', Body = '', ReceiptHandle = '', Attributes }: Message): Received {
  return { id: MessageId, body: Body, handle: ReceiptHandle, sentAt: Number(Attributes?.SentTimestamp) || Date.now() };
}
