import { eventually, inAccount, refused, workers } from './aws-account';

const request = (more = {}) => ({
  ...workers,
  RequestedCapacity: 1,
  AvailabilityZones: ['us-east-1b'],
  ClientToken: 'first',
  ...more,
});

describe('LaunchInstances', () => {
  inAccount('launches in the named zone, once for each token', async ({ aws, scaling, addGroup, settled }) => {
    await addGroup(3);
    const { Instances, Errors } = await scaling.launchInstances(request({ RequestedCapacity: 2 }));
    expect(Errors).toEqual([]);
    expect(Instances).toMatchObject([{ AvailabilityZone: 'us-east-1b', AvailabilityZoneId: 'use1-az2' }]);
    expect(Instances[0].InstanceIds.map((id) => aws.instance(id).zone)).toEqual(['us-east-1b', 'us-east-1b']);

    expect((await scaling.launchInstances(request({ RequestedCapacity: 2 }))).Instances).toEqual(Instances);
    await refused(scaling.launchInstances(request()), 'IdempotentParameterMismatchError');
    expect(aws.group('workers').desired).toBe(5);
    await settled(5);
  });

  inAccount('refuses a missing zone, a warm pool and mixed markets', async ({ aws, scaling, addGroup }) => {
    await addGroup(1);
    await refused(scaling.launchInstances(request({ AvailabilityZones: undefined })), 'ValidationError', 'exactly one');
    await refused(scaling.launchInstances(request({ AvailabilityZones: aws.zones })), 'ValidationError', 'length');
    await scaling.updateAutoScalingGroup({
      ...workers,
      MixedInstancesPolicy: {
        LaunchTemplate: { LaunchTemplateSpecification: { LaunchTemplateName: 'workers' } },
        InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 50 },
      },
    });
    await refused(scaling.launchInstances(request()), 'ValidationError', 'mixes');
    await scaling.putWarmPool(workers);
    await refused(scaling.launchInstances(request()), 'UnsupportedOperation');
  });

  for (const [failedLaunchToken, launched] of [
    ['stored', 0],
    ['forgotten', 1],
  ]) {
    inAccount(
      `reports a lack of capacity in its reply, and the token is ${failedLaunchToken}`,
      async ({ aws, scaling, addGroup }) => {
        await addGroup(1);
        const undo = aws.noCapacity('workers', 'us-east-1b');
        const { Errors } = await scaling.launchInstances(request());
        expect(Errors).toMatchObject([{ ErrorCode: 'InsufficientInstanceCapacity', AvailabilityZone: 'us-east-1b' }]);
        expect(aws.group('workers').desired).toBe(1);
        undo();
        expect((await scaling.launchInstances(request())).Instances).toHaveLength(launched);
      },
      { switches: { failedLaunchToken } },
    );
  }

  inAccount('leaves a retry to the group, which tries another zone', async ({ aws, scaling, addGroup, settled }) => {
    await addGroup(1);
    aws.noCapacity('workers', 'us-east-1b');
    await scaling.launchInstances(request({ RetryStrategy: 'retry-with-group-configuration' }));
    expect((await settled(2)).map((id) => aws.instance(id).zone)).toEqual(['us-east-1a', 'us-east-1c']);
  });

  inAccount('meets the maximum in each plausible way', async ({ aws, scaling, addGroup }) => {
    await addGroup(1, { MaxSize: 2 });
    const two = (ClientToken) => scaling.launchInstances(request({ RequestedCapacity: 2, ClientToken }));
    await refused(two('a'), 'ValidationError', 'max value 2');
    aws.setSwitches({ launchAtMaximum: 'launches-what-fits' }, 'workers');
    expect(await two('b')).toMatchObject({ Instances: [{ InstanceIds: [expect.any(String)] }], Errors: [{}] });
    aws.setSwitches({ launchAtMaximum: 'raises-maximum' });
    await two('c');
    expect(aws.group('workers')).toMatchObject({ desired: 4, max: 4 });
  });

  for (const [launchRaisesDesired, size] of [
    ['when-in-service', 2],
    ['never', 1],
  ]) {
    inAccount(
      `may raise desired capacity ${launchRaisesDesired}`,
      async ({ aws, scaling, addGroup, addHook, reaches, settled }) => {
        await addGroup(1);
        // These two hold the group as the launch leaves it.
        const hook = await addHook('joining', 'LAUNCHING');
        await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['Terminate'] });
        const [InstanceId] = (await scaling.launchInstances(request())).Instances[0].InstanceIds;
        await reaches(InstanceId, 'Pending:Wait');
        expect(aws.group('workers')).toMatchObject({ desired: 1, instances: [{}, {}] });

        await scaling.completeLifecycleAction({ ...hook, InstanceId, LifecycleActionResult: 'CONTINUE' });
        await reaches(InstanceId, 'InService');
        await scaling.resumeProcesses(workers);
        await settled(size);
        expect((await scaling.describeAutoScalingGroups({})).AutoScalingGroups[0].DesiredCapacity).toBe(size);
      },
      { switches: { launchRaisesDesired } },
    );
  }

  inAccount('may or may not launch while suspended, or in a shifted zone', async ({ aws, scaling, addGroup }) => {
    await addGroup(1);
    aws.zonalShift('workers', 'us-east-1b');
    await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['Launch'] });
    await refused(scaling.launchInstances(request()), 'ValidationError', 'suspended');
    aws.setSwitches({ launchWhileSuspended: 'launches' });
    await refused(scaling.launchInstances(request()), 'ValidationError', 'zonal shift');
    aws.setSwitches({ launchInShiftedZone: 'launches' });
    expect((await scaling.launchInstances(request())).Instances).toHaveLength(1);
  });
});

describe('dependent permissions', () => {
  const profile = { IamInstanceProfile: { Name: 'node' } };

  inAccount("LaunchInstances needs EC2's too", async ({ aws, scaling, addGroup }) => {
    await addGroup(1, {}, profile);
    aws.policy('test', ['autoscaling:*']);
    await refused(scaling.launchInstances(request()), 'AccessDenied', 'ec2:CreateFleet');
    aws.policy('test', ['autoscaling:*', 'ec2:CreateFleet', 'ec2:Describe*']);
    const undo = aws.setSwitches({ launchNeedsPassRole: 'yes' });
    await refused(scaling.launchInstances(request()), 'AccessDenied', 'iam:PassRole');
    undo();
    expect((await scaling.launchInstances(request())).Instances).toHaveLength(1);
  });

  inAccount('a new maximum may need the right to use the template', async ({ aws, scaling, addGroup }) => {
    await addGroup(1, {}, profile);
    aws.policy('test', ['autoscaling:*', 'ec2:RunInstances']);
    await scaling.updateAutoScalingGroup({ ...workers, MaxSize: 7 });
    aws.setSwitches({ resizeNeedsPassRole: 'yes' });
    const raise = () => scaling.updateAutoScalingGroup({ ...workers, MaxSize: 8 });
    await refused(raise(), 'AccessDenied', 'You are not authorized to use launch template');
    aws.policy('test', ['autoscaling:*', 'ec2:RunInstances', 'iam:PassRole']);
    await raise();
    expect(aws.group('workers').max).toBe(8);
  });
});

describe('terminating', () => {
  inAccount('a launching instance may be refused', async ({ aws, addGroup, addHook, resize, terminate }) => {
    await addGroup(0);
    await addHook('admit', 'LAUNCHING');
    await resize(1);
    const { instanceId } = await eventually(() => aws.waitingHooks()[0]);
    aws.setSwitches({ terminateRefusedUntil: 'in-service' });
    await refused(terminate(instanceId, true), 'ScalingActivityInProgressFault');
    aws.setSwitches({ terminateRefusedUntil: 'hook' });
    await terminate(instanceId, true);
    expect(aws.group('workers').desired).toBe(0);
  });

  inAccount('twice may be ignored or refused', async ({ aws, addGroup, addHook, terminate }) => {
    const [id] = await addGroup(3);
    await addHook('drain');
    await terminate(id, true);
    aws.setSwitches({ repeatedTerminate: 'ignored' });
    await terminate(id, true);
    aws.setSwitches({ repeatedTerminate: 'refused' });
    await refused(terminate(id, true), 'ScalingActivityInProgressFault');
    expect(aws.group('workers').desired).toBe(2);
  });

  inAccount('while suspended may be refused, or wait', async ({ aws, scaling, addGroup, terminate, reaches }) => {
    const [id] = await addGroup(1);
    const process = { ...workers, ScalingProcesses: ['Terminate'] };
    await scaling.suspendProcesses(process);
    aws.setSwitches({ terminateWhileSuspended: 'refused' });
    await refused(terminate(id, true), 'ValidationError', 'suspended');
    aws.setSwitches({ terminateWhileSuspended: 'waits' });
    await terminate(id, true);
    expect(aws.instance(id)).toMatchObject({ state: 'running', lifecycleState: 'Terminating' });
    await scaling.resumeProcesses(process);
    await reaches(id, 'terminated');
  });
});
