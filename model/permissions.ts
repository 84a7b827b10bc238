/** What a worker may do. The chart's roles and the IAM policy in deploy/ are generated from these lists. */

/** Each completes "needed for …". A cluster that does without a feature can do without its permissions. */
export const FEATURES = {
  core: 'every cycle and drain',
  events: 'Kubernetes events on Nodes',
  detach: 'the Detach strategy',
  balancers: 'leaving load balancers',
  hooks: 'lifecycle hooks and interruptions',
  drift: 'finding nodes that need an update',
  warmPools: 'warm pools',
  resources: "noderoll's custom resources",
  cyclops: "Cyclops' custom resources",
  druid: "etcd-druid's clusters",
  controlPlane: 'cycling control-plane nodes',
} as const;

export type Feature = keyof typeof FEATURES;

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'patch' | 'delete';

export interface KubernetesRule {
  /** The API group; empty for the core one. */
  group: string;
  /** Perhaps with a subresource, as in `pods/eviction`. */
  resource: string;
  verbs: Verb[];
  /** Default: every namespace. */
  namespace?: string;
  feature: Feature;
}

const WATCH: Verb[] = ['list', 'watch'];

function rule(feature: Feature, group: string, resource: string, verbs: Verb[]): KubernetesRule {
  return { feature, group, resource, verbs };
}

export const KUBERNETES_RULES: readonly KubernetesRule[] = [
  rule('core', '', 'nodes', ['get', ...WATCH, 'patch', 'delete']),
  rule('core', '', 'pods', [...WATCH, 'patch', 'delete']),
  rule('core', '', 'pods/eviction', ['create']),
  rule('core', '', 'persistentvolumeclaims', ['get']),
  rule('core', '', 'persistentvolumes', ['get']),
  rule('core', 'apps', 'daemonsets', WATCH),
  rule('core', 'apps', 'replicasets', WATCH),
  rule('core', 'apps', 'statefulsets', WATCH),
  rule('core', 'policy', 'poddisruptionbudgets', WATCH),
  rule('core', 'storage.k8s.io', 'volumeattachments', WATCH),
  { ...rule('events', '', 'events', ['create']), namespace: 'default' },
  rule('drift', 'apps', 'controllerrevisions', ['list']),
  rule('druid', 'druid.gardener.cloud', 'etcds', ['get', 'list']),
  rule('resources', 'noderoll.dev', 'cyclenoderequests', ['get', ...WATCH, 'patch']),
  rule('resources', 'noderoll.dev', 'cyclenoderequests/status', ['patch']),
  rule('resources', 'noderoll.dev', 'cyclenodestatuses', [...WATCH, 'create', 'patch', 'delete']),
  rule('resources', 'noderoll.dev', 'nodegroups', WATCH),
  rule('resources', 'noderoll.dev', 'nodegroups/status', ['patch']),
  rule('cyclops', 'atlassian.com', 'cyclenoderequests', ['get', ...WATCH, 'patch']),
  rule('cyclops', 'atlassian.com', 'cyclenodestatuses', [...WATCH, 'create', 'patch', 'delete']),
  rule('cyclops', 'atlassian.com', 'nodegroups', ['list']),
];

/** What a policy confines an action to. AWS cannot confine a `Describe` action. */
export type AwsScope = 'any' | 'group' | 'instance' | 'instance-tag' | 'balancer' | 'queue' | 'parameter';

export interface AwsAction {
  /** As IAM writes it: `autoscaling:SetDesiredCapacity`. */
  action: string;
  scope: AwsScope;
  feature: Feature;
}

const actions = (feature: Feature, service: string, scope: AwsScope, ...names: string[]): AwsAction[] =>
  names.map((name) => ({ action: `${service}:${name}`, scope, feature }));

const ELB = 'elasticloadbalancing';

export const AWS_ACTIONS: readonly AwsAction[] = [
  actions('core', 'autoscaling', 'any', 'DescribeAutoScalingGroups', 'DescribeAutoScalingInstances'),
  actions('core', 'autoscaling', 'any', 'DescribeScalingActivities'),
  actions('core', 'autoscaling', 'group', 'SetDesiredCapacity', 'UpdateAutoScalingGroup'),
  actions('core', 'autoscaling', 'group', 'TerminateInstanceInAutoScalingGroup'),
  actions('core', 'autoscaling', 'group', 'SuspendProcesses', 'ResumeProcesses', 'CreateOrUpdateTags', 'DeleteTags'),
  actions('core', 'ec2', 'any', 'DescribeInstances'),
  actions('core', 'ec2', 'instance', 'TerminateInstances'),
  actions('detach', 'autoscaling', 'group', 'DetachInstances', 'AttachInstances'),
  actions('detach', 'ec2', 'instance-tag', 'CreateTags', 'DeleteTags'),
  actions('balancers', ELB, 'any', 'DescribeTargetGroups', 'DescribeTargetHealth'),
  actions('balancers', ELB, 'any', 'DescribeLoadBalancers', 'DescribeInstanceHealth'),
  actions('balancers', ELB, 'balancer', 'DeregisterTargets', 'RegisterTargets'),
  actions('balancers', ELB, 'balancer', 'DeregisterInstancesFromLoadBalancer', 'RegisterInstancesWithLoadBalancer'),
  actions('hooks', 'autoscaling', 'any', 'DescribeLifecycleHooks'),
  actions('hooks', 'autoscaling', 'group', 'RecordLifecycleActionHeartbeat', 'CompleteLifecycleAction'),
  actions('hooks', 'sqs', 'queue', 'GetQueueUrl', 'GetQueueAttributes'),
  actions('hooks', 'sqs', 'queue', 'ReceiveMessage', 'ChangeMessageVisibility', 'DeleteMessage'),
  actions('drift', 'ec2', 'any', 'DescribeLaunchTemplateVersions', 'DescribeImages', 'DescribeAvailabilityZones'),
  actions('drift', 'ssm', 'parameter', 'GetParameters'),
  actions('warmPools', 'autoscaling', 'any', 'DescribeWarmPool'),
  actions('controlPlane', 'ec2', 'any', 'DescribeVolumes'),
].flat();
