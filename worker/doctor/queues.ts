import type { SQS } from '@aws-sdk/client-sqs';
import type { Check } from '../../model/doctor/checks';
import { queueAddressOf } from '../../model/intake/hooks';
import { count, reasonOf } from '../../model/runtime/text';

export async function locate(sqs: SQS, queue: string): Promise<string | undefined> {
  return queueAddressOf(queue)?.account ? queue : (await sqs.getQueueUrl({ QueueName: queue })).QueueUrl;
}

export async function checkQueues(sqs: SQS, queues: string[], hookNames: string[]): Promise<Check[]> {
  if (queues.length > 0) return Promise.all(queues.map((queue) => checkQueue(sqs, queue)));
  const missed = hookNames.length > 0 ? 'interruptions' : 'lifecycle hooks and interruptions';
  const mend = 'Run noderoll enroll, and give the worker its --queue-url';
  return [{ area: 'Queue', result: 'warning', message: `No queue is set, so ${missed} are not handled`, mend }];
}

async function checkQueue(sqs: SQS, queue: string): Promise<Check> {
  const name = queueAddressOf(queue)?.name ?? queue;
  try {
    const { Attributes = {} } = await sqs.getQueueAttributes({
      QueueUrl: await locate(sqs, queue),
      AttributeNames: ['ApproximateNumberOfMessages', 'RedrivePolicy'],
    });
    const waiting = count(Number(Attributes.ApproximateNumberOfMessages ?? 0), 'message');
    const spare = Attributes.RedrivePolicy ? 'a' : 'no';
    return { area: 'Queue', result: 'ok', message: `${name} has ${waiting} waiting, and ${spare} dead-letter queue` };
  } catch (error) {
    const mend = "Correct the worker's --queue-url or its IAM policy, or make the queue with noderoll enroll";
    return { area: 'Queue', result: 'fault', message: `${name} cannot be read: ${reasonOf(error)}`, mend };
  }
}
