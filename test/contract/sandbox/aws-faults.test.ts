import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, inAccount, refused, workers } from './aws-account';

const dir = mkdtempSync(join(tmpdir(), 'noderoll-aws-'));
const callLog = join(dir, 'calls.jsonl');
afterAll(() => rmSync(dir, { recursive: true }));

const everything = () => true;
const resizing = ({ action }) => action === 'SetDesiredCapacity';

inAccount('each service throttles in its own words, as often as asked', async (account) => {
  const { aws, scaling, ec2, sqs, events, elb, elbv2 } = account;
  const fault = aws.faults.inject('throttle', everything, { times: 6 });
  await refused(scaling.describeTags({}), 'Throttling', 'Rate exceeded');
  await refused(ec2.describeInstances({}), 'RequestLimitExceeded');
  await refused(sqs.listQueues({}), 'RequestThrottled');
  await refused(events.listRules({}), 'ThrottlingException');
  await refused(elb.describeLoadBalancers({}), 'ThrottlingException', 'Rate exceeded');
  await refused(elbv2.describeTargetGroups({}), 'ThrottlingException', 'Rate exceeded');
  await scaling.describeTags({});
  expect(fault.hits).toBe(6);
});

inAccount('a refused call has no effect, and one whose reply is lost has', async ({ aws, addGroup, resize }) => {
  await addGroup(0);
  const fault = aws.faults.inject('server-error', resizing);
  await expect(resize(1)).rejects.toMatchObject({ $metadata: { httpStatusCode: 500 } });
  expect(aws.group('workers').desired).toBe(0);
  fault.remove();
  aws.faults.inject('lost-reply', resizing);
  await expect(resize(1)).rejects.toThrow('socket hang up');
  expect(aws.group('workers').desired).toBe(1);
  expect(aws.calls.filter(resizing).map(({ error }) => error)).toEqual(['InternalFailure', null]);
});

inAccount('a denial names the action', async ({ aws, scaling, ec2, elbv2, sqs, addQueue }) => {
  const { QueueUrl } = await addQueue('notices');
  const undo = aws.policy('test', ['autoscaling:Describe*', 'sqs:SendMessage']);
  await scaling.describeTags({});
  await sqs.sendMessageBatch({ QueueUrl, Entries: [{ Id: 'a', MessageBody: 'hello' }] });
  await refused(
    scaling.suspendProcesses(workers),
    'AccessDenied',
    'not authorized to perform: autoscaling:SuspendProcesses',
  );
  await refused(ec2.describeInstances({}), 'UnauthorizedOperation', 'ec2:DescribeInstances');
  undo();
  await ec2.describeInstances({});
  aws.faults.inject('denied', everything);
  await refused(elbv2.describeTargetGroups({}), 'AccessDenied', 'elasticloadbalancing:DescribeTargetGroups');
});

inAccount('a stale read misses a write, and then catches up', async ({ aws, scaling, addGroup, resize }) => {
  await addGroup(0);
  const desired = async () => (await scaling.describeAutoScalingGroups({})).AutoScalingGroups[0]?.DesiredCapacity;
  aws.faults.inject('stale-read', everything);
  await eventually(async () => (await desired()) === 0);
  await resize(1);
  expect([await desired(), aws.group('workers').desired]).toEqual([0, 1]);
  await eventually(async () => (await desired()) === 1);
});

for (const [point, whileHeld] of [
  ['before', 0],
  ['after', 1],
]) {
  inAccount(`a call can be held ${point} it is applied`, async ({ aws, addGroup, resize }) => {
    await addGroup(0);
    const hold = aws.faults.hold(resizing, point);
    const call = resize(1);
    expect((await hold.reached).params).toEqual({ ...workers, DesiredCapacity: 1 });
    expect(aws.group('workers').desired).toBe(whileHeld);
    hold.release();
    await call;
    expect(aws.group('workers').desired).toBe(1);
  });
}

inAccount('a held call whose client has gone is dropped', async ({ aws, scaling, addGroup, resize }) => {
  await addGroup(0);
  const client = new AbortController();
  const [first, second] = [aws.faults.hold(resizing, 'before'), aws.faults.hold(resizing, 'before')];
  const abandoned = scaling.setDesiredCapacity({ ...workers, DesiredCapacity: 1 }, { abortSignal: client.signal });
  await first.reached;
  const later = resize(2);
  client.abort();
  await refused(abandoned, 'AbortError');
  await second.reached;
  first.release();
  second.release();
  await later;
  expect(aws.calls.filter(resizing).map(({ params }) => params.DesiredCapacity)).toEqual([2]);
});

inAccount('an abandoned long poll takes no message', async ({ aws, sqs, addQueue }) => {
  const { QueueUrl } = await addQueue('notices');
  const client = new AbortController();
  let arrived = false;
  aws.faults.inject('throttle', () => !(arrived = true));
  const poll = sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 }, { abortSignal: client.signal });
  await eventually(() => arrived);
  client.abort();
  await refused(poll, 'AbortError');
  await eventually(() => aws.calls.at(-1).action === 'ReceiveMessage');
  await sqs.sendMessage({ QueueUrl, MessageBody: 'hello' });
  expect(aws.messages(QueueUrl)).toMatchObject([{ receiveCount: 0 }]);
});

inAccount(
  "calls are logged in the SDK's shape, except those made in process",
  async ({ aws, scaling, ec2 }) => {
    const listing = { Filters: [{ Name: 'tag:a', Values: ['1', 'true'] }], MaxResults: 5 };
    const detaching = { ...workers, InstanceIds: [], ShouldDecrementDesiredCapacity: false };
    await ec2.describeInstances(listing);
    await aws.call('ec2', 'DescribeInstances');
    await refused(scaling.detachInstances(detaching), 'ValidationError');
    const time = expect.stringMatching(/^\d{4}-.*Z$/);
    expect(
      readFileSync(callLog, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual([
      { time, service: 'ec2', action: 'DescribeInstances', params: listing, error: null },
      { time, service: 'autoscaling', action: 'DetachInstances', params: detaching, error: 'ValidationError' },
    ]);
    expect(aws.calls.map(({ accessKeyId }) => accessKeyId)).toEqual(['test', 'test']);
  },
  { callLog },
);
