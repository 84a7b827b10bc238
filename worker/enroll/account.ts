import { EventBridge } from '@aws-sdk/client-eventbridge';
import { IAM } from '@aws-sdk/client-iam';
import { SQS } from '@aws-sdk/client-sqs';
import { createAwsClients, rateLimitMiddleware } from '../../activities/clients/aws/clients';
import { Fleet } from '../../activities/clients/aws/fleet';
import { ConfigError } from '../config';

/** On everything that `enroll` makes: a tag, or a hook's metadata. `unenroll` removes nothing without it. */
export const ENROLLED = 'noderoll.dev/enrolled';
export const ENROLLED_TAGS = [{ Key: ENROLLED, Value: 'true' }];
export const isTagged = (tags: { Key?: string }[] = []) => tags.some(({ Key }) => Key === ENROLLED);

/** One thing to do, or to know. All are worked out before the first is applied, so bad input changes nothing. */
export interface Change {
  action: 'create' | 'update' | 'delete' | 'keep';
  what: string;
  apply?: (say: (line: string) => void) => Promise<unknown>;
}

export type Account = Awaited<ReturnType<typeof openAccount>>;

export async function openAccount(wanted: string | undefined) {
  const options = { region: wanted, rate: 10 };
  const aws = createAwsClients(options);
  const region = await aws.autoScaling.config.region().catch(() => {
    throw new ConfigError(['No valid AWS region is named: pass --region, or set AWS_REGION']);
  });
  const requestHandler = { connectionTimeout: 5000, requestTimeout: 20_000, throwOnRequestTimeout: true };
  const config = { region, maxAttempts: 1, requestHandler };
  const sqs = new SQS({ ...config, useQueueUrlAsEndpoint: false });
  const iam = new IAM(config);
  const events = new EventBridge(config);
  sqs.middlewareStack.add(rateLimitMiddleware('sqs', options), { step: 'initialize' });
  iam.middlewareStack.add(rateLimitMiddleware('iam', options), { step: 'initialize' });
  events.middlewareStack.add(rateLimitMiddleware('events', options), { step: 'initialize' });
  return { region, autoScaling: aws.autoScaling, fleet: new Fleet(aws), sqs, iam, events };
}

export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof Error && /^(QueueDoesNotExist|NoSuchEntity|ResourceNotFound)/.test(error.name))
      return undefined;
    throw error;
  }
}

export const policyOf = (...statements: object[]) => JSON.stringify({ Version: '2012-10-17', Statement: statements });
