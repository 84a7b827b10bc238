import { startAws } from '../../../sandbox/aws';

// These run in process on a fake clock, so that AWS's real timeouts pass in no time.

const hook = { AutoScalingGroupName: 'workers', LifecycleHookName: 'drain' };
const seconds = (count) => jest.advanceTimersByTimeAsync(count * 1000);
let aws;

beforeEach(async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  aws = await startAws();
});

afterEach(async () => {
  await aws.close();
  jest.useRealTimers();
});

describe('a hook', () => {
  let InstanceId;
  let expiries;

  beforeEach(async () => {
    await aws.call('ec2', 'CreateLaunchTemplate', {
      LaunchTemplateName: 'workers',
      LaunchTemplateData: { ImageId: 'ami-1' },
    });
    await aws.call('autoscaling', 'CreateAutoScalingGroup', {
      AutoScalingGroupName: 'workers',
      LaunchTemplate: { LaunchTemplateName: 'workers' },
      MinSize: 0,
      MaxSize: 1,
      DesiredCapacity: 1,
      AvailabilityZones: aws.zones,
      LifecycleHookSpecificationList: [
        {
          LifecycleHookName: 'drain',
          LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
          HeartbeatTimeout: 30,
        },
      ],
    });
    await seconds(1);
    InstanceId = aws.instances()[0].id;
    expiries = [];
    aws.events.on('hook-expired', (expiry) => expiries.push(expiry));
    await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
      InstanceId,
      ShouldDecrementDesiredCapacity: true,
    });
  });

  const heartbeat = () => aws.call('autoscaling', 'RecordLifecycleActionHeartbeat', { ...hook, InstanceId });

  test('expires one heartbeat timeout after its last heartbeat', async () => {
    await seconds(29);
    await heartbeat();
    await seconds(29);
    expect(aws.instance(InstanceId).lifecycleState).toBe('Terminating:Wait');
    await seconds(2);
    expect(expiries).toMatchObject([{ instanceId: InstanceId, hook: 'drain', timeout: 'heartbeat', heartbeats: 1 }]);
    expect(aws.instance(InstanceId).state).toBe('terminated');
  });

  test('expires after a hundred heartbeat timeouts, heartbeats or not', async () => {
    aws.shortenHook('workers', 'drain', 1);
    await aws.call('autoscaling', 'CompleteLifecycleAction', {
      ...hook,
      InstanceId,
      LifecycleActionResult: 'CONTINUE',
    });
    await aws.call('autoscaling', 'SetDesiredCapacity', { AutoScalingGroupName: 'workers', DesiredCapacity: 1 });
    await seconds(1);
    InstanceId = aws.instances()[1].id;
    await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
      InstanceId,
      ShouldDecrementDesiredCapacity: true,
    });
    for (let beat = 0; beat < 111; beat++) {
      await seconds(0.9);
      await heartbeat();
    }
    expect(expiries).toEqual([]);
    await seconds(0.2);
    expect(expiries).toMatchObject([{ timeout: 'global' }]);
  });

  test('lets its instance go when it is deleted', async () => {
    await aws.call('autoscaling', 'DeleteLifecycleHook', hook);
    await seconds(1);
    expect([aws.instance(InstanceId).state, expiries]).toEqual(['terminated', []]);
  });
});

test('a message comes back after its visibility timeout, and is dead-lettered at its limit', async () => {
  await aws.call('sqs', 'CreateQueue', { QueueName: 'dead' });
  const RedrivePolicy = JSON.stringify({
    deadLetterTargetArn: 'arn:aws:sqs:us-east-1:123456789012:dead',
    maxReceiveCount: 2,
  });
  const { QueueUrl } = await aws.call('sqs', 'CreateQueue', { QueueName: 'live', Attributes: { RedrivePolicy } });
  const receive = async () =>
    (await aws.call('sqs', 'ReceiveMessage', { QueueUrl, AttributeNames: ['All'] })).Messages?.[0];
  await aws.call('sqs', 'SendMessage', { QueueUrl, MessageBody: 'hello' });

  const first = await receive();
  await seconds(29);
  expect(await receive()).toBeUndefined();
  await seconds(1);
  const second = await receive();
  expect(second.Attributes.ApproximateReceiveCount).toBe('2');

  await aws.call('sqs', 'DeleteMessage', { QueueUrl, ReceiptHandle: first.ReceiptHandle });
  expect(aws.messages('live')).toMatchObject([{ inFlight: true }]);
  await seconds(30);
  const extend = { QueueUrl, ReceiptHandle: second.ReceiptHandle, VisibilityTimeout: 5 };
  await expect(aws.call('sqs', 'ChangeMessageVisibility', extend)).rejects.toMatchObject({
    name: 'MessageNotInflight',
  });
  expect(await receive()).toBeUndefined();
  expect([aws.messages('live'), aws.messages('dead')]).toMatchObject([[], [{ body: 'hello' }]]);
});

test('a long poll returns when a message comes, or empty when its time is up', async () => {
  const { QueueUrl } = await aws.call('sqs', 'CreateQueue', { QueueName: 'live' });
  const poll = () => aws.call('sqs', 'ReceiveMessage', { QueueUrl, WaitTimeSeconds: 20 });
  const empty = poll();
  await seconds(20);
  expect(await empty).toEqual({});
  const full = poll();
  await seconds(19);
  await aws.call('sqs', 'SendMessage', { QueueUrl, MessageBody: 'hello' });
  await seconds(0.1);
  expect((await full).Messages).toMatchObject([{ Body: 'hello' }]);
});
