import { type Account, type Change, ENROLLED, unlessMissing } from './account';

export interface FoundQueue {
  url: string;
  arn: string;
  policy?: string;
}

export async function findQueue({ sqs }: Account, name: string): Promise<FoundQueue | undefined> {
  const url = (await unlessMissing(sqs.getQueueUrl({ QueueName: name })))?.QueueUrl;
  if (url === undefined) return undefined;
  const { Attributes } = await sqs.getQueueAttributes({ QueueUrl: url, AttributeNames: ['QueueArn', 'Policy'] });
  return { url, arn: Attributes?.QueueArn ?? '', policy: Attributes?.Policy };
}

/** For a change that is applied after the queue has been made. */
export async function requireQueue(account: Account, name: string): Promise<FoundQueue> {
  const queue = await findQueue(account, name);
  if (!queue) throw new Error(`SQS does not list queue ${name} yet. Run the command again.`);
  return queue;
}

export function addQueue({ sqs }: Account, name: string, found: FoundQueue | undefined): Change {
  const what = `queue ${name}`;
  if (found) return { action: 'keep', what };
  return { action: 'create', what, apply: () => sqs.createQueue({ QueueName: name, tags: { [ENROLLED]: 'true' } }) };
}

export async function removeQueue({ sqs }: Account, name: string, { url }: FoundQueue): Promise<Change> {
  const { Tags = {} } = await sqs.listQueueTags({ QueueUrl: url });
  if (!(ENROLLED in Tags)) return { action: 'keep', what: `queue ${name}, which enroll did not make` };
  return { action: 'delete', what: `queue ${name}`, apply: () => sqs.deleteQueue({ QueueUrl: url }) };
}
