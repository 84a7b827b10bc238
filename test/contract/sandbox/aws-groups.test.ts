import { paginateDescribeAutoScalingInstances } from '@aws-sdk/client-auto-scaling';
import { eventually, IMAGE, inAccount, refused, workers } from './aws-account';

const withoutTimes = (cause) => cause.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, 'T');
const zoneLetters = (aws) =>
  aws
    .group('workers')
    .instances.map(({ zone }) => zone.at(-1))
    .sort()
    .join('');
const tag = (Key, Value, PropagateAtLaunch = true) => ({
  ResourceId: 'workers',
  ResourceType: 'auto-scaling-group',
  Key,
  Value,
  PropagateAtLaunch,
});

describe('capacity', () => {
  inAccount('a launched instance is announced with its address, user data and tags', async ({ aws, ec2, addGroup }) => {
    const booted = [];
    aws.events.on('running', (instance) => booted.push(instance));
    const Tags = [tag('team', 'a & <b>'), tag('private', 'x', false)];
    const [id] = await addGroup(1, { Tags }, { UserData: Buffer.from('#!/bin/sh').toString('base64') });

    expect(booted).toMatchObject([
      { id, group: 'workers', image: IMAGE, userData: '#!/bin/sh', privateIp: expect.stringMatching(/^127\./) },
    ]);
    const { Reservations } = await ec2.describeInstances({ Filters: [{ Name: 'tag:team', Values: ['a &*'] }] });
    const [instance] = Reservations[0].Instances;
    expect(instance).toMatchObject({
      InstanceId: id,
      State: { Name: 'running', Code: 16 },
      VpcId: aws.vpcId,
      PrivateIpAddress: booted[0].privateIp,
    });
    expect(Object.fromEntries(instance.Tags.map(({ Key, Value }) => [Key, Value]))).toEqual({
      team: 'a & <b>',
      'aws:autoscaling:groupName': 'workers',
      'aws:ec2launchtemplate:id': expect.stringMatching(/^lt-/),
      'aws:ec2launchtemplate:version': '1',
    });
  });

  inAccount(
    'activities tell, newest first, who changed the capacity',
    async ({ addGroup, resize, terminate, settled, activities }) => {
      const [first] = await addGroup(3);
      await resize(4);
      const ids = await settled(4);
      await terminate(first, true);
      await settled(3);

      const [termination, launch] = await activities();
      expect(termination).toMatchObject({
        Description: `Terminating EC2 instance: ${first}`,
        StatusCode: 'Successful',
      });
      expect(withoutTimes(termination.Cause)).toBe(
        `At T instance ${first} was taken out of service in response to a user request, shrinking the capacity from 4 to 3.`,
      );
      expect(launch.Description).toBe(`Launching a new EC2 instance: ${ids[3]}`);
      expect(withoutTimes(launch.Cause)).toBe(
        'At T a user request explicitly set group desired capacity changing the desired capacity from 3 to 4.  ' +
          'At T an instance was started in response to a difference between desired and actual capacity, increasing the capacity from 3 to 4.',
      );
    },
  );

  inAccount(
    'zones stay balanced out and in, and old versions go first',
    async ({ aws, ec2, addGroup, resize, settled }) => {
      const old = await addGroup(3);
      await ec2.createLaunchTemplateVersion({
        LaunchTemplateName: 'workers',
        SourceVersion: '1',
        LaunchTemplateData: { ImageId: 'ami-2' },
      });
      await resize(6);
      await settled(6);
      expect(zoneLetters(aws)).toBe('aabbcc');
      await resize(3);
      expect((await settled(3)).filter((id) => old.includes(id))).toEqual([]);
      expect(zoneLetters(aws)).toBe('abc');
    },
  );

  inAccount(
    'protected instances survive scale-in, but not a termination by name',
    async ({ scaling, addGroup, resize, terminate, settled, activities }) => {
      const [kept] = await addGroup(2);
      await scaling.setInstanceProtection({ ...workers, InstanceIds: [kept], ProtectedFromScaleIn: true });
      await resize(0);
      expect(await settled(1)).toEqual([kept]);
      expect((await activities())[0]).toMatchObject({
        StatusCode: 'Cancelled',
        StatusMessage: expect.stringContaining('protected from scale-in'),
      });
      await terminate(kept, false);
      await settled(0);
    },
  );

  inAccount('a new maximum drags desired capacity down', async ({ aws, scaling, addGroup, settled }) => {
    await addGroup(3);
    await scaling.updateAutoScalingGroup({ ...workers, MaxSize: 2 });
    await settled(2);
    expect(aws.group('workers')).toMatchObject({ desired: 2, max: 2 });
  });

  inAccount(
    'a repeated termination with decrement lowers the capacity twice',
    async ({ aws, addGroup, addHook, terminate }) => {
      const [id] = await addGroup(3);
      await addHook('drain');
      await terminate(id, true);
      await terminate(id, true);
      expect(aws.group('workers').desired).toBe(1);
    },
  );

  inAccount(
    'launches fail while there is no capacity, and are retried',
    async ({ aws, addGroup, resize, settled, activities }) => {
      await addGroup(0);
      const undo = aws.noCapacity('workers');
      await resize(1);
      const failed = await eventually(async () => (await activities())[0]);
      expect(failed).toMatchObject({
        StatusCode: 'Failed',
        StatusMessage: expect.stringContaining('InsufficientInstanceCapacity'),
      });
      expect(aws.instances()).toEqual([]);
      undo();
      await settled(1);
    },
  );

  inAccount(
    'suspended Launch and Terminate hold the group as it is',
    async ({ aws, scaling, addGroup, resize, settled }) => {
      const ids = await addGroup(2);
      // A second group shows that the control loop has run.
      const witness = { AutoScalingGroupName: 'witness' };
      await scaling.createAutoScalingGroup({
        ...witness,
        LaunchTemplate: { LaunchTemplateName: 'workers' },
        MinSize: 0,
        MaxSize: 3,
        AvailabilityZones: aws.zones,
      });
      await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['Launch', 'Terminate'] });
      for (const size of [1, 3]) {
        await resize(size);
        await scaling.setDesiredCapacity({ ...witness, DesiredCapacity: size });
        await eventually(() => aws.group('witness').instances.length === size);
        expect(await settled(2)).toEqual(ids);
      }
      await scaling.resumeProcesses(workers);
      await settled(3);
    },
  );

  inAccount('AZRebalance launches before it terminates', async ({ aws, addGroup, stops, settled }) => {
    const undo = aws.launchIn('workers', 'us-east-1a');
    await addGroup(2, { MaxSize: 2 });
    const inService = [];
    aws.events.on('stopping', () =>
      inService.push(aws.instances().filter((each) => each.lifecycleState === 'InService').length),
    );
    expect(zoneLetters(aws)).toBe('aa');
    undo();
    await eventually(() => stops.length > 0);
    await settled(2);
    expect([zoneLetters(aws), inService]).toEqual(['ab', [2]]);
  });

  inAccount('instances that die are replaced', async ({ aws, ec2, addGroup, stops, settled, activities }) => {
    const [crashed, terminated] = await addGroup(2);
    aws.crash(crashed);
    expect(stops).toMatchObject([{ instance: { id: crashed }, cause: 'crash' }]);
    await ec2.terminateInstances({ InstanceIds: [terminated] });
    expect(stops[1].cause).toBe('ec2-terminate');
    await eventually(() => aws.instances().length === 4);
    expect((await settled(2)).filter((id) => id === crashed || id === terminated)).toEqual([]);
    expect((await activities()).filter(({ Cause }) => Cause.includes('EC2 health check'))).toHaveLength(2);
  });

  inAccount(
    'a detached instance lives on, and attaching it grows the group',
    async ({ aws, scaling, addGroup, settled, terminate }) => {
      const [id] = await addGroup(1);
      aws.bootTime('workers', 50);
      const named = { ...workers, InstanceIds: [id] };
      await scaling.detachInstances({ ...named, ShouldDecrementDesiredCapacity: false });
      await settled(1);
      expect(aws.instance(id)).toMatchObject({ state: 'running', group: undefined });
      expect(aws.instance(id).tags).not.toHaveProperty(['aws:autoscaling:groupName']);
      await refused(terminate(id, false), 'ValidationError', 'No managed instance found for instance ID');
      await scaling.attachInstances(named);
      expect(await settled(2)).toContain(id);
      await refused(scaling.attachInstances(named), 'ValidationError', 'is already part of AutoScalingGroup');
    },
  );

  inAccount("EC2's limits on filters hold for a call as a whole", async ({ ec2 }) => {
    const filter = (count, value = 'a') => ({ Name: 'tag-key', Values: Array(count).fill(value) });
    const ask = (Filters) => ec2.describeInstances({ Filters });
    await ask(Array(50).fill(filter(4, 'a'.repeat(255))));
    await refused(ask([filter(200), filter(1)]), 'FilterLimitExceeded', 'filter values');
    await refused(ask(Array(51).fill(filter(1))), 'FilterLimitExceeded', 'filters');
    await refused(ask([filter(1, 'a'.repeat(256))]), 'InvalidParameterValue');
  });

  inAccount('a thousand instances launch, page and go', async ({ aws, scaling, ec2, addGroup, resize, settled }) => {
    const ids = await addGroup(1000);
    const pages = [];
    for await (const page of paginateDescribeAutoScalingInstances({ client: scaling }, {}))
      pages.push(page.AutoScalingInstances);
    expect([pages.length, pages.flat().map(({ InstanceId }) => InstanceId)]).toEqual([20, ids]);
    expect(new Set(aws.instances().map(({ privateIp }) => privateIp)).size).toBe(1000);
    await refused(ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: ids }] }), 'FilterLimitExceeded');
    await resize(0);
    await settled(0);
  });
});

describe('what instances are launched from', () => {
  inAccount('an image parameter is read at each launch', async ({ aws, ec2, addGroup, resize, settled }) => {
    await aws.call('ssm', 'PutParameter', { Name: '/image', Value: 'ami-1' });
    await addGroup(1, {}, { ImageId: 'resolve:ssm:/image' });
    await aws.call('ssm', 'PutParameter', { Name: '/image', Value: 'ami-2', Overwrite: true });
    await resize(2);
    expect((await settled(2)).map((id) => aws.instance(id).image)).toEqual(['ami-1', 'ami-2']);
    const imageIn = async (ResolveAlias) =>
      (await ec2.describeLaunchTemplateVersions({ LaunchTemplateName: 'workers', ResolveAlias }))
        .LaunchTemplateVersions[0].LaunchTemplateData.ImageId;
    expect([await imageIn(false), await imageIn(true)]).toEqual(['resolve:ssm:/image', 'ami-2']);
  });

  inAccount('a mixed policy keeps its alias, and its instances report a number', async ({ scaling, addGroup }) => {
    const LaunchTemplateSpecification = { LaunchTemplateName: 'workers', Version: '$Latest' };
    const MixedInstancesPolicy = {
      LaunchTemplate: { LaunchTemplateSpecification, Overrides: [{ InstanceType: 'c5.large' }] },
    };
    await addGroup(1, { LaunchTemplate: undefined, MixedInstancesPolicy });
    const [group] = (await scaling.describeAutoScalingGroups({})).AutoScalingGroups;
    expect(group).toMatchObject({
      MixedInstancesPolicy,
      Instances: [{ InstanceType: 'c5.large', LaunchTemplate: { Version: '1' } }],
    });
    expect(group.LaunchTemplate).toBeUndefined();
  });

  inAccount('a volume is free only once its instance has terminated', async ({ aws, ec2, addGroup, reaches }) => {
    const [InstanceId] = await addGroup(1);
    const { VolumeId } = await ec2.createVolume({ AvailabilityZone: aws.instance(InstanceId).zone, Size: 1 });
    await ec2.attachVolume({ VolumeId, InstanceId, Device: '/dev/sdf' });
    aws.crash(InstanceId);
    expect((await aws.call('ec2', 'DescribeVolumes')).Volumes).toMatchObject([
      { State: 'in-use', Attachments: [{ InstanceId }] },
    ]);
    await reaches(InstanceId, 'terminated');
    expect((await ec2.describeVolumes({})).Volumes).toMatchObject([{ State: 'available', Attachments: [] }]);
  });
});

inAccount('it refuses what AWS refuses', async ({ aws, scaling, ec2, addGroup, resize, terminate }) => {
  const [id] = await addGroup(1, { MinSize: 1, MaxSize: 1 });
  const many = (count) => Array.from({ length: count }, (_, index) => `i-${String(index).padStart(17, '0')}`);
  const detach = (InstanceIds) =>
    scaling.detachInstances({ ...workers, InstanceIds, ShouldDecrementDesiredCapacity: true });
  for (const [call, name, text] of [
    [() => resize(2), 'ValidationError', 'above max value 1'],
    [() => resize(0), 'ValidationError', 'below min value 1'],
    [() => scaling.updateAutoScalingGroup({ ...workers, DesiredCapacity: 2 }), 'ValidationError', 'must be between'],
    [() => terminate(id, true), 'ValidationError', "will violate group's min size constraint"],
    [() => terminate(id, undefined), 'ValidationError', 'must not be null'],
    [() => detach([id]), 'ValidationError', 'please update the AutoScalingGroup sizes appropriately'],
    [() => detach(many(1)), 'ValidationError', 'is not part of Auto Scaling group'],
    [() => detach(many(21)), 'ValidationError', 'exceeds the maximum number of instances to detach'],
    [() => scaling.describeAutoScalingInstances({ InstanceIds: many(51) }), 'ValidationError', 'limited to 50'],
    [() => scaling.describeAutoScalingGroups({ MaxRecords: 101 }), 'ValidationError', 'less than or equal to 100'],
    [() => scaling.describeAutoScalingGroups({ NextToken: 'x' }), 'InvalidNextToken', ''],
    [() => scaling.createOrUpdateTags({ Tags: [tag('a', 'x'.repeat(257))] }), 'ValidationError', '256'],
    [() => scaling.createOrUpdateTags({ Tags: many(51).map((key) => tag(key, '')) }), 'LimitExceededFault', '50 tags'],
    [() => scaling.deleteAutoScalingGroup(workers), 'ResourceInUseFault', ''],
    [() => scaling.describeAccountLimits({}), 'InvalidAction', 'DescribeAccountLimits'],
    [() => ec2.describeInstances({ InstanceIds: [id], MaxResults: 5 }), 'InvalidParameterCombination', ''],
    [
      () => ec2.describeInstances({ Filters: [{ Name: 'colour', Values: ['red'] }] }),
      'InvalidParameterValue',
      'colour',
    ],
    [() => ec2.terminateInstances({ InstanceIds: [id, ...many(1)] }), 'InvalidInstanceID.NotFound', ''],
    [
      () => ec2.createTags({ Resources: [id], Tags: [{ Key: 'aws:x', Value: '' }] }),
      'InvalidParameterValue',
      'reserved',
    ],
  ]) {
    await refused(call(), name, text);
  }
  expect(aws.group('workers')).toMatchObject({ desired: 1, instances: [{ id, state: 'running' }] });
  expect(aws.group('workers').tags).toEqual({});
});
