import { eventually, IMAGE, inAccount, refused, workers } from './aws-account';

const NEW_IMAGE = 'ami-00000000000000002';

const mixedPolicy = (Overrides) => ({
  LaunchTemplate: { LaunchTemplateSpecification: { LaunchTemplateName: 'workers', Version: '1' }, Overrides },
});
const statesOf = (aws) => aws.group('workers').instances.map(({ lifecycleState }) => lifecycleState);
const refreshOf = async (scaling) => (await scaling.describeInstanceRefreshes(workers)).InstanceRefreshes[0];
const refreshIs = (scaling, status) => eventually(async () => (await refreshOf(scaling)).Status === status);

inAccount('leaving standby always raises desired capacity', async ({ aws, scaling, addGroup, reaches, settled }) => {
  const InstanceIds = await addGroup(1, { MaxSize: 1 });
  await scaling.enterStandby({ ...workers, InstanceIds, ShouldDecrementDesiredCapacity: false });
  await reaches(InstanceIds[0], 'Standby');
  await eventually(() => statesOf(aws).join() === 'Standby,InService');
  await refused(scaling.exitStandby({ ...workers, InstanceIds }), 'ValidationError', 'max-size=1');
  await scaling.updateAutoScalingGroup({ ...workers, MaxSize: 2 });
  await scaling.exitStandby({ ...workers, InstanceIds });
  expect(await settled(2)).toContain(InstanceIds[0]);
  expect(aws.group('workers').desired).toBe(2);
});

const LAUNCHES_FIRST = {
  async 'a maintenance policy'({ scaling }, InstanceId) {
    const InstanceMaintenancePolicy = { MinHealthyPercentage: 100, MaxHealthyPercentage: 110 };
    await scaling.updateAutoScalingGroup({ ...workers, InstanceMaintenancePolicy });
    await scaling.setInstanceHealth({ InstanceId, HealthStatus: 'Unhealthy' });
  },
  async "the account's setting"({ scaling }, InstanceId) {
    await scaling.putAccountSetting({ Name: 'launchBeforeTerminate', Value: 'enabled' });
    expect((await scaling.describeAccountSettings({})).Settings).toMatchObject([{ Value: 'enabled' }]);
    await scaling.setInstanceHealth({ InstanceId, HealthStatus: 'Unhealthy' });
  },
  async 'Capacity Rebalancing'({ aws, scaling }, id) {
    await scaling.updateAutoScalingGroup({ ...workers, CapacityRebalance: true });
    aws.rebalanceRecommendation(id);
  },
};

for (const [name, begin] of Object.entries(LAUNCHES_FIRST)) {
  inAccount(`under ${name} the replacement comes first, above the maximum`, async (account) => {
    const { aws, scaling, addGroup, addHook, reaches, settled } = account;
    const [old] = await addGroup(1, { MaxSize: 1 });
    const hook = await addHook('boot', 'LAUNCHING');
    await begin(account, old);
    const { instanceId } = await eventually(() => aws.waitingHooks()[0]);
    expect([statesOf(aws), aws.group('workers').desired]).toEqual([['InService', 'Pending:Wait'], 1]);
    await scaling.completeLifecycleAction({ ...hook, InstanceId: instanceId, LifecycleActionResult: 'CONTINUE' });
    await reaches(old, 'terminated');
    expect(await settled(1)).toEqual([instanceId]);
  });
}

inAccount('a scheduled action sets absolute sizes, and a run missed while suspended is lost', async (account) => {
  const { aws, scaling, addGroup, settled } = account;
  await addGroup(1);
  const schedule = (ScheduledActionName, more) =>
    aws.call('autoscaling', 'PutScheduledUpdateGroupAction', { ...workers, ScheduledActionName, ...more });
  const soon = () => new Date(Date.now() + 200);
  const listed = async () => (await scaling.describeScheduledActions(workers)).ScheduledUpdateGroupActions;
  await schedule('up', { StartTime: soon(), MinSize: 1, DesiredCapacity: 3 });
  await settled(3);
  await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['ScheduledActions'] });
  await schedule('down', { StartTime: soon(), Recurrence: '0 0 1 1 *', DesiredCapacity: 1 });
  await eventually(async () => (await listed())[0].StartTime.toISOString().endsWith('-01-01T00:00:00.000Z'));
  expect(aws.group('workers')).toMatchObject({ min: 1, desired: 3 });
  expect(await listed()).toMatchObject([{ ScheduledActionName: 'down', DesiredCapacity: 1 }]);
});

inAccount('an instance refresh replaces what it may, and then fails on a protected instance', async (account) => {
  const { aws, scaling, addGroup } = account;
  const [kept, ...others] = await addGroup(3);
  aws.setTimings({ refreshPatienceMs: 100 });
  await scaling.setInstanceProtection({ ...workers, InstanceIds: [kept], ProtectedFromScaleIn: true });
  await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['InstanceRefresh'] });
  await scaling.startInstanceRefresh(workers);
  await refused(scaling.startInstanceRefresh(workers), 'InstanceRefreshInProgressFault');
  await scaling.resumeProcesses(workers);
  await refreshIs(scaling, 'Failed');
  expect([kept, ...others].map((id) => aws.instance(id).state === 'running')).toEqual([true, false, false]);
  await refused(scaling.cancelInstanceRefresh(workers), 'ActiveInstanceRefreshNotFoundFault');
});

inAccount('replacing a root volume fires the terminate hook on an instance that stays', async (account) => {
  const { aws, scaling, addGroup, addQueue, addHook, bodies, reaches, stops } = account;
  const [id] = await addGroup(1);
  const { QueueUrl, arn } = await addQueue('hooks');
  const hook = await addHook('drain', 'TERMINATING', { NotificationTargetARN: arn, RoleARN: 'role' });
  const MixedInstancesPolicy = mixedPolicy([{ InstanceType: 'm5.large', ImageId: NEW_IMAGE }]);
  const refresh = { ...workers, Strategy: 'ReplaceRootVolume' };
  await refused(scaling.startInstanceRefresh(refresh), 'ValidationError', 'ImageId');
  await scaling.startInstanceRefresh({ ...refresh, DesiredConfiguration: { MixedInstancesPolicy } });

  await reaches(id, 'ReplacingRootVolume:Wait');
  expect(bodies(QueueUrl).at(-1)).toMatchObject({ Action: 'ReplaceRootVolume', Destination: 'AutoScalingGroup' });
  await scaling.completeLifecycleAction({ ...hook, InstanceId: id, LifecycleActionResult: 'CONTINUE' });
  await refreshIs(scaling, 'Successful');
  expect(aws.group('workers').instances).toMatchObject([{ id, image: NEW_IMAGE, lifecycleState: 'InService' }]);
  expect(stops).toMatchObject([{ cause: 'root-volume' }]);
});

inAccount("an override's image beats the template's", async ({ aws, scaling, addGroup, resize, settled }) => {
  const overrides = [{ InstanceType: 'm5.large' }, { InstanceType: 'm6g.large', ImageId: NEW_IMAGE }];
  await addGroup(1, { LaunchTemplate: undefined, MixedInstancesPolicy: mixedPolicy(overrides) });
  aws.launchType('workers', 'm6g.large');
  await resize(2);
  expect((await settled(2)).map((id) => aws.instance(id).image)).toEqual([IMAGE, NEW_IMAGE]);
  const [{ Instances }] = (await scaling.describeAutoScalingGroups({})).AutoScalingGroups;
  expect(Instances.map(({ ImageId }) => ImageId)).toEqual([undefined, NEW_IMAGE]);
});

inAccount('a hidden instance is found by its id, and not by a filter', async ({ aws, ec2, addGroup }) => {
  const ids = await addGroup(1);
  aws.hideInstances('workers');
  const found = async (input) => (await ec2.describeInstances(input)).Reservations.flatMap((each) => each.Instances);
  const Filters = [{ Name: 'instance-id', Values: ids }];
  expect(await found({ Filters })).toEqual([]);
  expect(await found({ Filters, IncludeManagedResources: true })).toHaveLength(1);
  expect(await found({ InstanceIds: ids })).toMatchObject([{ Operator: { Managed: true } }]);
});

inAccount('a cancelled maintenance event is sent again, and stays listed', async (account) => {
  const { aws, ec2, addGroup, addQueue, bodies } = account;
  const InstanceIds = await addGroup(1);
  await addQueue('events');
  aws.scheduledMaintenance(InstanceIds, new Date(Date.now() + 3600_000), { queue: 'events' }).cancel();
  const [first, second] = bodies('events').map(({ detail }) => detail);
  expect([first.statusCode, second.statusCode, second.eventArn]).toEqual(['upcoming', 'closed', first.eventArn]);
  const [{ Events }] = (await ec2.describeInstanceStatus({ InstanceIds })).InstanceStatuses;
  expect(Events[0].Description).toMatch(/^\[Canceled\]/);
});

inAccount('the address and the name of a terminated instance come back', async (account) => {
  const { aws, addGroup, terminate, resize, settled } = account;
  const [old] = await addGroup(1);
  aws.setTimings({ addressReuseMs: 0 }, 'workers');
  await terminate(old, true);
  await settled(0);
  await resize(1);
  const [id] = await settled(1);
  expect([id === old, aws.instance(id).privateDnsName]).toEqual([false, aws.instance(old).privateDnsName]);
});
