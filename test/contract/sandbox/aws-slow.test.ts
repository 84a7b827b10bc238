import { drawSwitches, SWITCHES } from '../../../sandbox/aws';
import { eventually, inAccount, refused, workers } from './aws-account';

const desiredOf = async (scaling) => (await scaling.describeAutoScalingGroups({})).AutoScalingGroups[0].DesiredCapacity;

inAccount('a later read can be older than an earlier one', async ({ aws, scaling, addGroup, resize }) => {
  await addGroup(1);
  const lags = [0, 60_000, 0];
  aws.lagReads(({ action }) => (action === 'DescribeAutoScalingGroups' ? lags.shift() : undefined));
  await resize(2);
  expect([await desiredOf(scaling), await desiredOf(scaling), await desiredOf(scaling)]).toEqual([2, 1, 2]);
});

inAccount('reads catch up', async ({ aws, scaling, addGroup, resize }) => {
  await addGroup(1);
  aws.setTimings({ readLagMs: 300 });
  await resize(2);
  await expect(eventually(async () => (await desiredOf(scaling)) === 2)).resolves.toBe(true);
});

inAccount('EC2 does not know a new instance at first', async ({ aws, ec2, addGroup, resize, settled }) => {
  await addGroup(0);
  const undo = aws.lagReads(60_000);
  await resize(1);
  const InstanceIds = await settled(1);
  await refused(ec2.describeInstances({ InstanceIds }), 'InvalidInstanceID.NotFound');
  await refused(ec2.terminateInstances({ InstanceIds }), 'InvalidInstanceID.NotFound');
  await refused(ec2.createTags({ Resources: InstanceIds, Tags: [{ Key: 'a' }] }), 'InvalidInstanceID.NotFound');
  undo();
  expect((await ec2.describeInstances({ InstanceIds })).Reservations).toHaveLength(1);
});

inAccount('a delay holds back one group only', async ({ aws, addGroup, resize }) => {
  await addGroup(0);
  aws.setTimings({ scaleOutMs: 600_000 }, 'workers');
  await resize(1);
  await aws.call('autoscaling', 'CreateAutoScalingGroup', {
    AutoScalingGroupName: 'others',
    LaunchTemplate: { LaunchTemplateName: 'workers' },
    MinSize: 1,
    MaxSize: 1,
    AvailabilityZones: aws.zones,
  });
  await eventually(() => aws.group('others').instances[0]?.state === 'running');
  expect(aws.group('workers').instances).toEqual([]);
});

inAccount('an empty token bucket throttles its own service', async ({ aws, scaling, ec2 }) => {
  aws.limitRates(0);
  for (let call = 0; call < 40; call++) await scaling.describeTags({});
  await refused(scaling.describeAutoScalingGroups({}), 'Throttling');
  aws.setSwitches({ throttlingCode: 'RateExceeded' });
  await refused(scaling.describeAutoScalingGroups({}), 'RateExceeded');
  expect((await ec2.describeInstances({})).Reservations).toEqual([]);
});

inAccount(
  'the slow profile gets there in the end',
  async ({ aws, addGroup, terminate, settled }) => {
    const [id] = await addGroup(2);
    await terminate(id, true);
    expect(await settled(1)).not.toContain(id);
    expect(aws.group(workers.AutoScalingGroupName).desired).toBe(1);
  },
  { profile: 'slow' },
);

test('seeds draw every answer of every switch, and each seed always the same', () => {
  const draws = Array.from({ length: 40 }, (_, seed) => drawSwitches(seed));
  for (const [name, answers] of Object.entries(SWITCHES))
    expect(new Set(draws.map((each) => each[name]))).toEqual(new Set(answers));
  expect(drawSwitches(7)).toEqual(draws[7]);
});
