import type { SQS } from '@aws-sdk/client-sqs';
import type { SSM } from '@aws-sdk/client-ssm';
import type { AwsClients } from '../../activities/clients/aws/clients';
import { tryLaunch } from '../../activities/cycle/launch-plan';
import type { Group } from '../../model/clients/aws';

// A call for each AWS action that needs its permission and can have no effect: a read, a dry run, or a request that AWS
// has to reject. Writes name a real group or queue, since a policy that is scoped by tag denies all others.

const NO_INSTANCE = 'i-00000000000000000';
const NOTHING = 'noderoll-doctor-no-such-thing';
const NO_TAG = 'noderoll.dev/doctor';

/** The real resources that probes can name. Each is unset if there is none. */
export interface Targets {
  group?: Group;
  instanceId?: string;
  targetGroup?: string;
  classicBalancer?: string;
  queueName?: string;
  queueUrl?: string;
}

/** `undefined` when there is no resource for it to name. */
export type Probe = (() => Promise<unknown>) | undefined;

/** Its only argument is an instance, so its probe names none of the cluster's, which a scoped policy may deny. */
export const UNSCOPED_PROBE = 'autoscaling:TerminateInstanceInAutoScalingGroup';

type Clients = AwsClients & { sqs: SQS; ssm: SSM };

const at = <T>(target: T | undefined, probe: (target: T) => Promise<unknown>): Probe =>
  target === undefined ? undefined : () => probe(target);

export function probesFor(clients: Clients, targets: Targets): Record<string, Probe> {
  const byService = {
    autoscaling: autoScalingProbes(clients, targets),
    cloudwatch: { DescribeAlarms: () => clients.cloudWatch.describeAlarms({ AlarmNames: [NOTHING] }) },
    ec2: ec2Probes(clients, targets),
    elasticloadbalancing: balancerProbes(clients, targets),
    sqs: queueProbes(clients, targets),
    ssm: { GetParameters: () => clients.ssm.getParameters({ Names: [`/aws/service/${NOTHING}`] }) },
  };
  return Object.fromEntries(
    Object.entries(byService).flatMap(([service, probes]) =>
      Object.entries(probes).map(([name, probe]) => [`${service}:${name}`, probe]),
    ),
  );
}

function autoScalingProbes({ autoScaling: api }: Clients, { group }: Targets): Record<string, Probe> {
  const named = group && { AutoScalingGroupName: group.name };
  const absent = { AutoScalingGroupName: NOTHING };
  const action = { LifecycleHookName: NOTHING, InstanceId: NO_INSTANCE };
  const tag = group && { ResourceId: group.name, ResourceType: 'auto-scaling-group', PropagateAtLaunch: false };
  return {
    DescribeAutoScalingGroups: () => api.describeAutoScalingGroups({ AutoScalingGroupNames: [NOTHING] }),
    DescribeAutoScalingInstances: () => api.describeAutoScalingInstances({ InstanceIds: [NO_INSTANCE] }),
    DescribeScalingActivities: () => api.describeScalingActivities(absent),
    DescribeLifecycleHooks: () => api.describeLifecycleHooks(absent),
    DescribeWarmPool: () => api.describeWarmPool(absent),
    DescribeScheduledActions: () => api.describeScheduledActions(absent),
    DescribeInstanceRefreshes: () => api.describeInstanceRefreshes(absent),
    LaunchInstances: at(group, ({ name }) => tryLaunch(api, name)),
    // Above any maximum that AWS allows.
    SetDesiredCapacity: at(named, (it) => api.setDesiredCapacity({ ...it, DesiredCapacity: 2 ** 31 - 1 })),
    // A minimum above the maximum.
    UpdateAutoScalingGroup: at(named, (it) =>
      api.updateAutoScalingGroup({ ...it, MinSize: 2 ** 31 - 1, MaxSize: group?.max }),
    ),
    SuspendProcesses: at(named, (it) => api.suspendProcesses({ ...it, ScalingProcesses: [NOTHING] })),
    ResumeProcesses: at(named, (it) => api.resumeProcesses({ ...it, ScalingProcesses: [NOTHING] })),
    // The prefix is reserved.
    CreateOrUpdateTags: at(tag, (it) => api.createOrUpdateTags({ Tags: [{ ...it, Key: `aws:${NOTHING}` }] })),
    DeleteTags: at(tag, (it) => api.deleteTags({ Tags: [{ ...it, Key: NO_TAG }] })),
    AttachInstances: at(named, (it) => api.attachInstances({ ...it, InstanceIds: [NO_INSTANCE] })),
    DetachInstances: at(named, (it) =>
      api.detachInstances({ ...it, InstanceIds: [NO_INSTANCE], ShouldDecrementDesiredCapacity: false }),
    ),
    TerminateInstanceInAutoScalingGroup: () =>
      api.terminateInstanceInAutoScalingGroup({ InstanceId: NO_INSTANCE, ShouldDecrementDesiredCapacity: false }),
    RecordLifecycleActionHeartbeat: at(named, (it) => api.recordLifecycleActionHeartbeat({ ...it, ...action })),
    CompleteLifecycleAction: at(named, (it) =>
      api.completeLifecycleAction({ ...it, ...action, LifecycleActionResult: 'CONTINUE' }),
    ),
  };
}

function ec2Probes({ ec2, autoScaling }: Clients, { instanceId, group }: Targets): Record<string, Probe> {
  const none = (Name: string) => ({ Filters: [{ Name, Values: [NOTHING] }] });
  const tagging = (id: string) => ({ DryRun: true, Resources: [id], Tags: [{ Key: NO_TAG, Value: '' }] });
  return {
    DescribeInstances: () => ec2.describeInstances(none('instance-id')),
    DescribeImages: () => ec2.describeImages(none('image-id')),
    DescribeVolumes: () => ec2.describeVolumes(none('volume-id')),
    DescribeAvailabilityZones: () => ec2.describeAvailabilityZones({}),
    DescribeLaunchTemplateVersions: () => ec2.describeLaunchTemplateVersions({ LaunchTemplateName: NOTHING }),
    TerminateInstances: at(instanceId, (id) => ec2.terminateInstances({ DryRun: true, InstanceIds: [id] })),
    StopInstances: at(instanceId, (id) => ec2.stopInstances({ DryRun: true, InstanceIds: [id] })),
    // The worker never makes this call itself. Auto Scaling asks for it behind a launch.
    CreateFleet: at(group, ({ name }) => tryLaunch(autoScaling, name)),
    CreateTags: at(instanceId, (id) => ec2.createTags(tagging(id))),
    DeleteTags: at(instanceId, (id) => ec2.deleteTags(tagging(id))),
  };
}

function balancerProbes({ elb, elbv2 }: Clients, { targetGroup, classicBalancer }: Targets): Record<string, Probe> {
  const target = (TargetGroupArn: string) => ({ TargetGroupArn, Targets: [{ Id: NO_INSTANCE }] });
  const member = (LoadBalancerName: string) => ({ LoadBalancerName, Instances: [{ InstanceId: NO_INSTANCE }] });
  const classic = classicBalancer ?? NOTHING;
  return {
    DescribeTargetGroups: () => elbv2.describeTargetGroups({ PageSize: 1 }),
    DescribeLoadBalancers: () => elb.describeLoadBalancers({ PageSize: 1 }),
    DescribeTargetHealth: at(targetGroup, (arn) => elbv2.describeTargetHealth(target(arn))),
    DescribeInstanceHealth: () => elb.describeInstanceHealth(member(classic)),
    DescribeTargetGroupAttributes: at(targetGroup, (arn) =>
      elbv2.describeTargetGroupAttributes({ TargetGroupArn: arn }),
    ),
    DescribeLoadBalancerAttributes: () => elb.describeLoadBalancerAttributes({ LoadBalancerName: classic }),
    DeregisterTargets: at(targetGroup, (arn) => elbv2.deregisterTargets(target(arn))),
    RegisterTargets: at(targetGroup, (arn) => elbv2.registerTargets(target(arn))),
    DeregisterInstancesFromLoadBalancer: at(classicBalancer, (name) =>
      elb.deregisterInstancesFromLoadBalancer(member(name)),
    ),
    RegisterInstancesWithLoadBalancer: at(classicBalancer, (name) =>
      elb.registerInstancesWithLoadBalancer(member(name)),
    ),
  };
}

function queueProbes({ sqs }: Clients, { queueName, queueUrl }: Targets): Record<string, Probe> {
  const message = (QueueUrl: string) => ({ QueueUrl, ReceiptHandle: NOTHING });
  return {
    GetQueueUrl: at(queueName, (QueueName) => sqs.getQueueUrl({ QueueName })),
    GetQueueAttributes: at(queueUrl, (QueueUrl) => sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['QueueArn'] })),
    // SQS gives ten at most.
    ReceiveMessage: at(queueUrl, (QueueUrl) => sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 11 })),
    DeleteMessage: at(queueUrl, (url) => sqs.deleteMessage(message(url))),
    ChangeMessageVisibility: at(queueUrl, (url) =>
      sqs.changeMessageVisibility({ ...message(url), VisibilityTimeout: 0 }),
    ),
  };
}
