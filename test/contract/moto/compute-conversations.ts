import { until } from '../../../sandbox/until';
import { pick } from './pick';

const zones = ['us-east-1a', 'us-east-1b'];
/** One of the images that moto knows. */
const ImageId = 'ami-12c6146b';
const UNKNOWN_ID = 'i-0123456789abcdef0';

const pairs = (tags = []) => Object.fromEntries(tags.map(({ Key, Value }) => [Key, Value]));

async function makeGroup({ scaling, ec2 }, name, size, settings = {}) {
  const named = { AutoScalingGroupName: name };
  await ec2.createLaunchTemplate({
    LaunchTemplateName: name,
    LaunchTemplateData: { ImageId, InstanceType: 'm5.large' },
  });
  await scaling.createAutoScalingGroup({
    ...named,
    LaunchTemplate: { LaunchTemplateName: name, Version: '$Latest' },
    MinSize: 0,
    MaxSize: 4,
    DesiredCapacity: size,
    AvailabilityZones: zones,
    ...settings,
  });
  const read = async () =>
    (await scaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups[0];
  const settled = () =>
    until(
      `group ${name} has settled`,
      async () => {
        const group = await read();
        const steady = group.Instances.every(({ LifecycleState }) => LifecycleState === 'InService');
        return steady && group.Instances.length === group.DesiredCapacity && group;
      },
      { timeoutMs: 20_000 },
    );
  return { named, read, settled, ids: (await settled()).Instances.map(({ InstanceId }) => InstanceId) };
}

export const computeConversations = {
  async 'launch templates'({ ec2 }, note) {
    const named = { LaunchTemplateName: 'versions' };
    const create = () =>
      ec2.createLaunchTemplate({ ...named, LaunchTemplateData: { ImageId, InstanceType: 'm5.large' } });
    const versions = async (...Versions) =>
      (await ec2.describeLaunchTemplateVersions({ ...named, Versions })).LaunchTemplateVersions.map((version) => ({
        ...pick(version, 'VersionNumber', 'DefaultVersion'),
        ...pick(version.LaunchTemplateData, 'ImageId', 'InstanceType'),
      }));
    await note(
      'created',
      pick((await create()).LaunchTemplate, 'LaunchTemplateName', 'DefaultVersionNumber', 'LatestVersionNumber'),
    );
    await note('created twice', create());
    await ec2.createLaunchTemplateVersion({ ...named, LaunchTemplateData: { ImageId, InstanceType: 'c5.large' } });
    await note('$Latest', versions('$Latest'));
    await note('$Default', versions('$Default'));
    await ec2.modifyLaunchTemplate({ ...named, DefaultVersion: '2' });
    await note('new default', (await versions('$Default'))[0].VersionNumber);
    await ec2.createLaunchTemplateVersion({
      ...named,
      SourceVersion: '1',
      LaunchTemplateData: { InstanceType: 'r5.large' },
    });
    await note('inherited image', (await versions('3'))[0].ImageId);
    await note('unknown', ec2.describeLaunchTemplateVersions({ LaunchTemplateName: 'missing' }));
  },

  async groups(clients, note) {
    const { scaling } = clients;
    const { named, read, settled, ids } = await makeGroup(clients, 'sizes', 2);
    const group = await read();
    await note(
      'described',
      pick(
        group,
        'MinSize',
        'MaxSize',
        'DesiredCapacity',
        'AvailabilityZones',
        'HealthCheckType',
        'DefaultCooldown',
        'TerminationPolicies',
        'TargetGroupARNs',
      ),
    );
    await note('template', pick(group.LaunchTemplate, 'LaunchTemplateName', 'Version'));
    await note(
      'instance',
      pick(group.Instances[0], 'InstanceType', 'LifecycleState', 'HealthStatus', 'ProtectedFromScaleIn'),
    );
    await note("an instance's version", group.Instances[0].LaunchTemplate.Version);
    await note('zones used', new Set(group.Instances.map(({ AvailabilityZone }) => AvailabilityZone)).size);
    const { AutoScalingInstances } = await scaling.describeAutoScalingInstances({ InstanceIds: [ids[0], UNKNOWN_ID] });
    await note(
      'by id',
      AutoScalingInstances.map((each) => pick(each, 'AutoScalingGroupName', 'LifecycleState')),
    );
    await note('health by id', AutoScalingInstances[0].HealthStatus);

    await scaling.setDesiredCapacity({ ...named, DesiredCapacity: 3 });
    await note('scaled out', (await settled()).Instances.length);
    for (const [index, ShouldDecrementDesiredCapacity] of [true, false].entries()) {
      await scaling.terminateInstanceInAutoScalingGroup({ InstanceId: ids[index], ShouldDecrementDesiredCapacity });
      await note(`terminated, decrement ${ShouldDecrementDesiredCapacity}`, (await settled()).DesiredCapacity);
    }
    await scaling.suspendProcesses({ ...named, ScalingProcesses: ['AZRebalance', 'Launch'] });
    await scaling.resumeProcesses({ ...named, ScalingProcesses: ['Launch'] });
    await note(
      'suspended',
      (await read()).SuspendedProcesses.map(({ ProcessName }) => ProcessName),
    );
    await scaling.updateAutoScalingGroup({ ...named, MaxSize: 1 });
    await note('lower maximum', (await settled()).DesiredCapacity);
    await note('above the maximum', scaling.setDesiredCapacity({ ...named, DesiredCapacity: 2 }));
  },

  async 'detaching and protecting'(clients, note) {
    const { scaling } = clients;
    const { named, settled, ids } = await makeGroup(clients, 'members', 2);
    const first = { ...named, InstanceIds: [ids[0]] };
    await scaling.detachInstances({ ...first, ShouldDecrementDesiredCapacity: true });
    await note('detached', (await settled()).DesiredCapacity);
    await scaling.attachInstances(first);
    await note('attached', (await settled()).DesiredCapacity);
    await scaling.setInstanceProtection({ ...first, ProtectedFromScaleIn: true });
    await scaling.setDesiredCapacity({ ...named, DesiredCapacity: 1 });
    await note(
      'the protected one is left',
      (await settled()).Instances.map(({ InstanceId }) => InstanceId === ids[0]),
    );
  },

  async tags(clients, note) {
    const { scaling, ec2 } = clients;
    const tag = (Key, PropagateAtLaunch) => ({
      ResourceId: 'tagged',
      ResourceType: 'auto-scaling-group',
      Key,
      Value: 'x',
      PropagateAtLaunch,
    });
    const { ids } = await makeGroup(clients, 'tagged', 1, { Tags: [tag('shared', true), tag('own', false)] });
    await scaling.createOrUpdateTags({ Tags: [tag('later', true)] });
    await scaling.deleteTags({ Tags: [tag('own', false)] });
    await note(
      'of the group',
      (await scaling.describeTags({ Filters: [{ Name: 'auto-scaling-group', Values: ['tagged'] }] })).Tags,
    );
    const { AutoScalingGroups } = await scaling.describeAutoScalingGroups({
      Filters: [{ Name: 'tag:later', Values: ['x'] }],
    });
    await note(
      'groups by tag',
      AutoScalingGroups.map(({ AutoScalingGroupName }) => AutoScalingGroupName),
    );

    await ec2.createTags({
      Resources: ids,
      Tags: [
        { Key: 'a', Value: '1' },
        { Key: 'b', Value: '2' },
      ],
    });
    await ec2.deleteTags({ Resources: ids, Tags: [{ Key: 'a', Value: 'other' }, { Key: 'b' }] });
    const { Reservations } = await ec2.describeInstances({ Filters: [{ Name: 'tag-key', Values: ['shared'] }] });
    await note(
      'of the instance',
      pick(pairs(Reservations[0].Instances[0].Tags), 'shared', 'own', 'later', 'a', 'b', 'aws:autoscaling:groupName'),
    );
  },

  async instances({ ec2 }, note) {
    const { Instances } = await ec2.runInstances({
      ImageId,
      InstanceType: 'm5.large',
      MinCount: 1,
      MaxCount: 1,
      Placement: { AvailabilityZone: zones[0] },
    });
    const [{ InstanceId }] = Instances;
    const read = async () => (await ec2.describeInstances({ InstanceIds: [InstanceId] })).Reservations[0].Instances[0];
    await note('launched', pick(Instances[0], 'ImageId', 'InstanceType', 'State'));
    await until('it runs', async () => (await read()).State.Name === 'running');
    const { VolumeId } = await ec2.createVolume({ AvailabilityZone: zones[0], Size: 8 });
    await note('attaching', (await ec2.attachVolume({ VolumeId, InstanceId, Device: '/dev/sdf' })).State);
    const [volume] = (await ec2.describeVolumes({ VolumeIds: [VolumeId] })).Volumes;
    await note('volume', [pick(volume, 'State', 'Size', 'VolumeType'), pick(volume.Attachments[0], 'State', 'Device')]);
    const [change] = (await ec2.terminateInstances({ InstanceIds: [InstanceId] })).TerminatingInstances;
    await note('terminating', pick(change, 'PreviousState', 'CurrentState'));
    await note('unknown id', ec2.describeInstances({ InstanceIds: [UNKNOWN_ID] }));
    await note(
      'unknown id in a filter',
      (await ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: [UNKNOWN_ID] }] })).Reservations,
    );
    const { AvailabilityZones } = await ec2.describeAvailabilityZones({ ZoneNames: [zones[0]] });
    await note(
      'zone',
      AvailabilityZones.map((zone) => pick(zone, 'ZoneName', 'RegionName', 'State')),
    );
    await note(
      'image',
      (await ec2.describeImages({ ImageIds: [ImageId] })).Images.map((image) => pick(image, 'ImageId', 'State')),
    );
  },

  async 'hooks and warm pools'(clients, note) {
    const { scaling } = clients;
    const { named } = await makeGroup(clients, 'hooked', 0);
    const hook = { ...named, LifecycleHookName: 'drain' };
    await scaling.putLifecycleHook({
      ...hook,
      LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
      HeartbeatTimeout: 60,
      DefaultResult: 'CONTINUE',
    });
    const [described] = (await scaling.describeLifecycleHooks(named)).LifecycleHooks;
    await note(
      'hook',
      pick(described, 'LifecycleHookName', 'LifecycleTransition', 'HeartbeatTimeout', 'DefaultResult'),
    );
    await note('global timeout', described.GlobalTimeout);
    await scaling.deleteLifecycleHook(hook);
    await note('deleted', (await scaling.describeLifecycleHooks(named)).LifecycleHooks);
    await scaling.putWarmPool({
      ...named,
      MinSize: 1,
      MaxGroupPreparedCapacity: 2,
      PoolState: 'Stopped',
      InstanceReusePolicy: { ReuseOnScaleIn: true },
    });
    await note('pool', (await scaling.describeWarmPool(named)).WarmPoolConfiguration);
  },

  async 'load balancers'(clients, note) {
    const { ec2, elb, elbv2 } = clients;
    const [Id] = (await makeGroup(clients, 'balanced', 1)).ids;
    const [{ VpcId }] = (await ec2.describeVpcs({})).Vpcs;
    const [group] = (await elbv2.createTargetGroup({ Name: 'web', Protocol: 'TCP', Port: 80, VpcId })).TargetGroups;
    const { TargetGroupArn } = group;
    await note('target group', pick(group, 'TargetGroupName', 'Port', 'Protocol', 'TargetType'));
    await note(
      'delay',
      pairs((await elbv2.describeTargetGroupAttributes({ TargetGroupArn })).Attributes)[
        'deregistration_delay.timeout_seconds'
      ],
    );
    const target = { TargetGroupArn, Targets: [{ Id, Port: 8080 }] };
    const health = async () =>
      (await elbv2.describeTargetHealth(target)).TargetHealthDescriptions.map(({ Target, TargetHealth }) => [
        Target.Port,
        TargetHealth.State,
      ]);
    await elbv2.registerTargets(target);
    await note('registered', health());
    await elbv2.deregisterTargets(target);
    await note('deregistered', health());
    await note('unknown target group', elbv2.describeTargetGroups({ Names: ['missing'] }));

    const web = { LoadBalancerName: 'web' };
    const member = { ...web, Instances: [{ InstanceId: Id }] };
    await elb.createLoadBalancer({
      ...web,
      AvailabilityZones: zones,
      Listeners: [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 80 }],
    });
    await note('members', (await elb.registerInstancesWithLoadBalancer(member)).Instances.length);
    await note(
      'classic health',
      (await elb.describeInstanceHealth(web)).InstanceStates.map((each) => pick(each, 'State', 'ReasonCode')),
    );
    await elb.deregisterInstancesFromLoadBalancer(member);
    await note('no members', (await elb.describeLoadBalancers({})).LoadBalancerDescriptions[0].Instances);
    await note('unknown classic', elb.describeInstanceHealth({ LoadBalancerName: 'missing' }));
  },
};
