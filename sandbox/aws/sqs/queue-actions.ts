import type * as Sqs from '@aws-sdk/client-sqs';
import { AwsError } from '../errors';
import { page } from '../paging';
import { addTags } from '../tags';
import type { Actions, Account } from '../account';
import { findQueue, isInFlight, Queue, queueByArn, type RedrivePolicy } from './queue';

const RANGES: Record<string, [min: number, max: number]> = {
  VisibilityTimeout: [0, 43_200],
  DelaySeconds: [0, 900],
  ReceiveMessageWaitTimeSeconds: [0, 20],
  MessageRetentionPeriod: [60, 1_209_600],
  MaximumMessageSize: [1024, 1_048_576],
  KmsDataKeyReusePeriodSeconds: [60, 86_400],
};
const TEXTS = [
  'Policy',
  'RedrivePolicy',
  'RedriveAllowPolicy',
  'KmsMasterKeyId',
  'SqsManagedSseEnabled',
  'FifoQueue',
  'ContentBasedDeduplication',
];

export const queueActions = {
  /** Safe to repeat, as long as the attributes that it gives are those that the queue has. */
  CreateQueue(
    account,
    { QueueName: name = '', Attributes = {}, tags = {} }: Sqs.CreateQueueRequest,
  ): Sqs.CreateQueueResult {
    if (name.length > 80 || !(Attributes.FifoQueue === 'true' ? /^[\w-]+\.fifo$/ : /^[\w-]+$/).test(name)) {
      const message = 'Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length';
      throw new AwsError('InvalidParameterValue', message);
    }
    const existing = account.queues.get(name);
    if (existing) {
      const [different] =
        Object.entries(Attributes).find(([key, value]) => existing.attributes.get(key) !== value) ?? [];
      if (different === undefined) return { QueueUrl: existing.url };
      const message = `A queue already exists with the same name and a different value for attribute ${different}`;
      throw new AwsError('QueueNameExists', message);
    }
    const queue = new Queue(account, name);
    setAttributes(account, queue, Attributes);
    addTags(queue.tags, Object.entries(tags));
    account.queues.set(name, queue);
    return { QueueUrl: queue.url };
  },

  GetQueueUrl(account, input: Sqs.GetQueueUrlRequest): Sqs.GetQueueUrlResult {
    return { QueueUrl: findQueue(account, input.QueueName).url };
  },

  ListQueues(
    account,
    { QueueNamePrefix = '', MaxResults = 1000, NextToken: token }: Sqs.ListQueuesRequest,
  ): Sqs.ListQueuesResult {
    const found = [...account.queues.values()].filter(({ name }) => name.startsWith(QueueNamePrefix));
    const [queues, NextToken] = page(found, MaxResults, token, 'InvalidParameterValue');
    return { QueueUrls: queues.length > 0 ? queues.map(({ url }) => url) : undefined, NextToken };
  },

  DeleteQueue(account, input: Sqs.DeleteQueueRequest): void {
    account.queues.delete(findQueue(account, input.QueueUrl).name);
  },

  PurgeQueue(account, input: Sqs.PurgeQueueRequest): void {
    findQueue(account, input.QueueUrl).messages.clear();
  },

  GetQueueAttributes(account, input: Sqs.GetQueueAttributesRequest): Sqs.GetQueueAttributesResult {
    const queue = findQueue(account, input.QueueUrl);
    const messages = [...queue.messages.values()];
    const visible = messages.filter(({ visibleAt }) => visibleAt <= Date.now()).length;
    const inFlight = messages.filter(isInFlight).length;
    const all = {
      ...Object.fromEntries(queue.attributes),
      QueueArn: queue.arn,
      CreatedTimestamp: String(Math.floor(queue.createdAt / 1000)),
      LastModifiedTimestamp: String(Math.floor(queue.createdAt / 1000)),
      ApproximateNumberOfMessages: String(visible),
      ApproximateNumberOfMessagesNotVisible: String(inFlight),
      ApproximateNumberOfMessagesDelayed: String(messages.length - visible - inFlight),
    };
    const names: string[] = input.AttributeNames ?? [];
    for (const name of names) if (name !== 'All' && !(name in all)) checkName(name);
    const chosen = Object.entries(all).filter(([name]) => names.includes('All') || names.includes(name));
    return { Attributes: chosen.length > 0 ? Object.fromEntries(chosen) : undefined };
  },

  SetQueueAttributes(account, input: Sqs.SetQueueAttributesRequest): void {
    setAttributes(account, findQueue(account, input.QueueUrl), input.Attributes ?? {});
  },

  TagQueue(account, input: Sqs.TagQueueRequest): void {
    addTags(findQueue(account, input.QueueUrl).tags, Object.entries(input.Tags ?? {}));
  },

  UntagQueue(account, input: Sqs.UntagQueueRequest): void {
    const { tags } = findQueue(account, input.QueueUrl);
    for (const key of input.TagKeys ?? []) tags.delete(key);
  },

  ListQueueTags(account, input: Sqs.ListQueueTagsRequest): Sqs.ListQueueTagsResult {
    const { tags } = findQueue(account, input.QueueUrl);
    return { Tags: tags.size > 0 ? Object.fromEntries(tags) : undefined };
  },
} satisfies Actions;

/** An empty value removes a policy. */
function setAttributes(account: Account, queue: Queue, attributes: Record<string, string>): void {
  for (const [name, value] of Object.entries(attributes)) {
    checkName(name);
    if (!isValid(account, name, value))
      throw new AwsError('InvalidAttributeValue', `Invalid value for the parameter ${name}.`);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (value === '') queue.attributes.delete(name);
    else queue.attributes.set(name, value);
  }
}

function checkName(name: string): void {
  if (!(name in RANGES) && !TEXTS.includes(name))
    throw new AwsError('InvalidAttributeName', `Unknown Attribute ${name}.`);
}

function isValid(account: Account, name: string, value: string): boolean {
  const range = RANGES[name];
  if (range) return /^\d+$/.test(value) && Number(value) >= range[0] && Number(value) <= range[1];
  if (value === '' || !name.endsWith('Policy')) return true;
  try {
    const { deadLetterTargetArn, maxReceiveCount } = JSON.parse(value) as RedrivePolicy;
    return (
      name !== 'RedrivePolicy' ||
      (queueByArn(account, deadLetterTargetArn) !== undefined && Number(maxReceiveCount) >= 1)
    );
  } catch {
    return false;
  }
}
