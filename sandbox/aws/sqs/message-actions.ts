import { createHash } from 'node:crypto';
import type * as Sqs from '@aws-sdk/client-sqs';
import { AwsError, refuse } from '../errors';
import { ACCOUNT_ID, matchesWildcard } from '../names';
import type { Actions } from '../account';
import { findQueue, type Message, type Queue } from './queue';

/** How often a long poll looks at its queue. */
const POLL_MS = 20;

export const messageActions = {
  SendMessage(account, input: Sqs.SendMessageRequest): Sqs.SendMessageResult {
    return send(findQueue(account, input.QueueUrl), input);
  },

  SendMessageBatch(account, input: Sqs.SendMessageBatchRequest): Sqs.SendMessageBatchResult {
    const queue = findQueue(account, input.QueueUrl);
    return batch(input.Entries, (entry) => send(queue, entry));
  },

  /** A long poll whose client has gone away takes no message. */
  async ReceiveMessage(account, input: Sqs.ReceiveMessageRequest, { signal }): Promise<Sqs.ReceiveMessageResult> {
    const queue = findQueue(account, input.QueueUrl);
    const max = within(input.MaxNumberOfMessages ?? 1, 'MaxNumberOfMessages', 1, 10);
    const wait = within(
      input.WaitTimeSeconds ?? queue.setting('ReceiveMessageWaitTimeSeconds'),
      'WaitTimeSeconds',
      0,
      20,
    );
    const visibility = within(
      input.VisibilityTimeout ?? queue.setting('VisibilityTimeout'),
      'VisibilityTimeout',
      0,
      43_200,
    );
    const deadline = Date.now() + wait * 1000;
    while (!signal?.aborted) {
      const messages = queue.receive(max, visibility);
      if (messages.length > 0) return { Messages: messages.map((message) => describeMessage(message, input)) };
      if (Date.now() >= deadline) break;
      await account.clock.sleep(POLL_MS);
    }
    return {};
  },

  DeleteMessage(account, input: Sqs.DeleteMessageRequest): void {
    findQueue(account, input.QueueUrl).delete(given(input.ReceiptHandle, 'ReceiptHandle'));
  },

  DeleteMessageBatch(account, input: Sqs.DeleteMessageBatchRequest): Sqs.DeleteMessageBatchResult {
    const queue = findQueue(account, input.QueueUrl);
    return batch(input.Entries, (entry) => {
      queue.delete(given(entry.ReceiptHandle, 'ReceiptHandle'));
      return {};
    });
  },

  ChangeMessageVisibility(account, input: Sqs.ChangeMessageVisibilityRequest): object {
    return changeVisibility(findQueue(account, input.QueueUrl), input);
  },

  ChangeMessageVisibilityBatch(
    account,
    input: Sqs.ChangeMessageVisibilityBatchRequest,
  ): Sqs.ChangeMessageVisibilityBatchResult {
    const queue = findQueue(account, input.QueueUrl);
    return batch(input.Entries, (entry) => changeVisibility(queue, entry));
  },
} satisfies Actions;

function send(queue: Queue, input: Omit<Sqs.SendMessageRequest, 'QueueUrl'>) {
  const body = given(input.MessageBody === '' ? undefined : input.MessageBody, 'MessageBody');
  const limit = queue.setting('MaximumMessageSize');
  if (Buffer.byteLength(body) > limit) {
    throw new AwsError(
      'InvalidParameterValue',
      `One or more parameters are invalid. Reason: Message must be shorter than ${limit} bytes.`,
    );
  }
  const delay = within(input.DelaySeconds ?? queue.setting('DelaySeconds'), 'DelaySeconds', 0, 900);
  return { MessageId: queue.send(body, delay, input.MessageAttributes), MD5OfMessageBody: md5(body) };
}

function changeVisibility(queue: Queue, input: { ReceiptHandle?: string; VisibilityTimeout?: number }): object {
  const seconds = within(given(input.VisibilityTimeout, 'VisibilityTimeout'), 'VisibilityTimeout', 0, 43_200);
  queue.changeVisibility(given(input.ReceiptHandle, 'ReceiptHandle'), seconds);
  return {};
}

/** Entries fail one by one, inside a reply that succeeds. */
function batch<Entry extends { Id: string | undefined }, Result extends object>(
  entries: Entry[] | undefined,
  apply: (entry: Entry) => Result,
) {
  if (!entries?.length) throw new AwsError('EmptyBatchRequest', 'There should be at least one entry in the request.');
  if (entries.length > 10) {
    throw new AwsError(
      'TooManyEntriesInBatchRequest',
      `Maximum number of entries per request are 10. You have sent ${entries.length}.`,
    );
  }
  if (new Set(entries.map(({ Id }) => Id)).size < entries.length) {
    throw new AwsError('BatchEntryIdsNotDistinct', 'Two or more batch entries in the request have the same Id.');
  }
  const Successful: (Result & { Id: string | undefined })[] = [];
  const Failed: Sqs.BatchResultErrorEntry[] = [];
  for (const entry of entries) {
    try {
      Successful.push({ ...apply(entry), Id: entry.Id });
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      Failed.push({ Id: entry.Id, SenderFault: true, Code: error.code, Message: error.message });
    }
  }
  return { Successful, Failed };
}

/** `AttributeNames` is the older name of `MessageSystemAttributeNames`. */
type Wanted = Partial<Record<'AttributeNames' | 'MessageSystemAttributeNames' | 'MessageAttributeNames', string[]>>;

function describeMessage(message: Message, wanted: Wanted): Sqs.Message {
  const system = {
    SenderId: ACCOUNT_ID,
    SentTimestamp: String(message.sentAt),
    ApproximateReceiveCount: String(message.receiveCount),
    ApproximateFirstReceiveTimestamp: String(message.firstReceivedAt),
  };
  return {
    MessageId: message.id,
    ReceiptHandle: message.handle,
    Body: message.body,
    MD5OfBody: md5(message.body),
    Attributes: pick(system, wanted.MessageSystemAttributeNames ?? wanted.AttributeNames),
    MessageAttributes: pick(message.attributes ?? {}, wanted.MessageAttributeNames),
  };
}

function pick<T>(all: Record<string, T>, names: string[] = []): Record<string, T> | undefined {
  const isWanted = (key: string) => names.some((name) => name === 'All' || name === '.*' || matchesWildcard(name, key));
  const chosen = Object.entries(all).filter(([key]) => isWanted(key));
  return chosen.length > 0 ? Object.fromEntries(chosen) : undefined;
}

function given<T>(value: T | undefined, parameter: string): T {
  return value ?? refuse(new AwsError('MissingParameter', `The request must contain the parameter ${parameter}.`));
}

function within(value: number, parameter: string, min: number, max: number): number {
  if (value >= min && value <= max) return value;
  const message = `Value ${value} for parameter ${parameter} is invalid. Reason: Must be between ${min} and ${max}, if provided.`;
  throw new AwsError('InvalidParameterValue', message);
}

function md5(text: string): string {
  return createHash('md5').update(text).digest('hex');
}
