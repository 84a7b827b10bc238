import type { Systems } from '../systems';

export interface QueueSpec {
  /** Default 30. */
  visibilitySeconds?: number;
  /** Where a message goes once it has been received this many times. Default: nowhere. */
  deadLetter?: { queueUrl: string; maxReceives: number };
}

export interface HookSpec {
  /** Default `terminate`. */
  transition?: 'terminate' | 'launch';
  /** Where its notices go. Default: only to EventBridge. */
  queueUrl?: string;
  /** Default `noderoll-<transition>`. */
  name?: string;
  /** Default 300. It may be below AWS's minimum of 30. */
  heartbeatSeconds?: number;
  /** Default `ABANDON`, as in AWS. */
  defaultResult?: 'CONTINUE' | 'ABANDON';
}

const SHORTEST_HEARTBEAT_SECONDS = 30;

/** Returns the queue's URL. */
export async function addQueue(systems: Systems, name: string, spec: QueueSpec = {}): Promise<string> {
  const { visibilitySeconds = 30, deadLetter } = spec;
  const redrive = deadLetter && {
    deadLetterTargetArn: await queueArn(systems, deadLetter.queueUrl),
    maxReceiveCount: deadLetter.maxReceives,
  };
  const { QueueUrl } = await systems.aws.call('sqs', 'CreateQueue', {
    QueueName: name,
    Attributes: {
      VisibilityTimeout: String(visibilitySeconds),
      ...(redrive && { RedrivePolicy: JSON.stringify(redrive) }),
    },
  });
  return QueueUrl as string;
}

/** Returns the hook's name. As in AWS, its queue gets a test notice. */
export async function addHook(systems: Systems, group: string, spec: HookSpec = {}): Promise<string> {
  const { transition = 'terminate', name = `noderoll-${transition}`, heartbeatSeconds = 300, queueUrl } = spec;
  const target = queueUrl === undefined ? undefined : await queueArn(systems, queueUrl);
  await systems.aws.call('autoscaling', 'PutLifecycleHook', {
    AutoScalingGroupName: group,
    LifecycleHookName: name,
    LifecycleTransition: `autoscaling:EC2_INSTANCE_${transition === 'launch' ? 'LAUNCHING' : 'TERMINATING'}`,
    HeartbeatTimeout: Math.max(heartbeatSeconds, SHORTEST_HEARTBEAT_SECONDS),
    DefaultResult: spec.defaultResult ?? 'ABANDON',
    ...(target && { NotificationTargetARN: target, RoleARN: `arn:aws:iam::${systems.aws.account}:role/hooks` }),
  });
  if (heartbeatSeconds < SHORTEST_HEARTBEAT_SECONDS) systems.aws.shortenHook(group, name, heartbeatSeconds);
  return name;
}

async function queueArn({ aws }: Systems, queueUrl: string): Promise<string> {
  const answer = await aws.call('sqs', 'GetQueueAttributes', { QueueUrl: queueUrl, AttributeNames: ['QueueArn'] });
  return (answer.Attributes as { QueueArn: string }).QueueArn;
}
