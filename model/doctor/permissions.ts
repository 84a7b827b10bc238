/** What a worker may do. The chart's roles and the IAM policy in deploy/ are generated from these lists. */

/** Each completes "needed for …". A cluster that does without a feature can do without its permissions. */
export const FEATURES = {
  core: 'every cycle and drain',
  plan: "a plan's warnings about Jobs, eviction webhooks and volumes that no pod uses",
  podSurge: 'pod surge',
  events: 'Kubernetes events on Nodes',
  zones: "launching a replacement in its node's zone",
  otherActors: "a plan's warnings of scheduled actions and instance refreshes",
  detach: 'the Detach strategy, and keeping an instance for inspection',
  balancers: 'joining and leaving load balancers',
  balancerDetails: "load balancers' delays, and their Services",
  hooks: 'lifecycle hooks and interruptions',
  drift: 'finding nodes that need an update',
  heartbeats: 'noticing that Nodes only seem Ready, before a broken one is replaced',
  keep: 'keeping a dead instance for inspection',
  warmPools: 'warm pools',
  alarms: 'health gates on CloudWatch alarms',
  resources: "noderoll's custom resources",
  cyclops: "Cyclops' custom resources",
  expiry: 'deleting successful requests',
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
  rule('plan', '', 'persistentvolumes', ['list']),
  rule('plan', 'batch', 'jobs', ['get']),
  rule('plan', 'admissionregistration.k8s.io', 'validatingwebhookconfigurations', ['list']),
  rule('podSurge', '', 'namespaces', ['get']),
  rule('podSurge', '', 'services', ['list']),
  rule('podSurge', '', 'resourcequotas', ['list']),
  rule('podSurge', 'apps', 'deployments', ['get']),
  rule('podSurge', 'networking.k8s.io', 'networkpolicies', ['list']),
  { ...rule('events', '', 'events', ['create']), namespace: 'default' },
  rule('balancerDetails', '', 'services', ['list']),
  rule('drift', 'apps', 'controllerrevisions', ['list']),
  { ...rule('heartbeats', 'coordination.k8s.io', 'leases', ['list']), namespace: 'kube-node-lease' },
  rule('druid', 'druid.gardener.cloud', 'etcds', ['get', 'list']),
  rule('resources', 'noderoll.dev', 'cyclenoderequests', ['get', ...WATCH, 'patch']),
  rule('resources', 'noderoll.dev', 'cyclenoderequests/status', ['patch']),
  rule('resources', 'noderoll.dev', 'cyclenodestatuses', [...WATCH, 'create', 'patch', 'delete']),
  rule('resources', 'noderoll.dev', 'nodegroups', WATCH),
  rule('resources', 'noderoll.dev', 'nodegroups/status', ['patch']),
  rule('resources', 'noderoll.dev', 'schedules', ['get', ...WATCH, 'patch']),
  rule('resources', 'noderoll.dev', 'schedules/status', ['patch']),
  rule('cyclops', 'atlassian.com', 'cyclenoderequests', ['get', ...WATCH, 'patch']),
  rule('cyclops', 'atlassian.com', 'cyclenodestatuses', [...WATCH, 'create', 'patch', 'delete']),
  rule('cyclops', 'atlassian.com', 'nodegroups', ['list']),
  rule('expiry', 'noderoll.dev', 'cyclenoderequests', ['delete']),
  rule('expiry', 'atlassian.com', 'cyclenoderequests', ['delete']),
];

/** What a policy confines an action to. AWS cannot confine a `Describe` action. */
export type AwsScope = 'any' | 'group' | 'instance' | 'instance-tag' | 'fleet' | 'balancer' | 'queue' | 'parameter';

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
  actions('zones', 'autoscaling', 'group', 'LaunchInstances'),
  actions('zones', 'ec2', 'fleet', 'CreateFleet'),
  actions('otherActors', 'autoscaling', 'any', 'DescribeScheduledActions', 'DescribeInstanceRefreshes'),
  actions('detach', 'autoscaling', 'group', 'DetachInstances', 'AttachInstances'),
  actions('detach', 'ec2', 'instance-tag', 'CreateTags', 'DeleteTags'),
  actions('balancers', ELB, 'any', 'DescribeTargetGroups', 'DescribeTargetHealth'),
  actions('balancers', ELB, 'any', 'DescribeLoadBalancers', 'DescribeInstanceHealth'),
  actions('balancers', ELB, 'balancer', 'DeregisterTargets', 'RegisterTargets'),
  actions('balancers', ELB, 'balancer', 'DeregisterInstancesFromLoadBalancer', 'RegisterInstancesWithLoadBalancer'),
  actions('balancerDetails', ELB, 'any', 'DescribeTargetGroupAttributes', 'DescribeLoadBalancerAttributes'),
  actions('hooks', 'autoscaling', 'any', 'DescribeLifecycleHooks'),
  actions('hooks', 'autoscaling', 'group', 'RecordLifecycleActionHeartbeat', 'CompleteLifecycleAction'),
  actions('hooks', 'sqs', 'queue', 'GetQueueUrl', 'GetQueueAttributes'),
  actions('hooks', 'sqs', 'queue', 'ReceiveMessage', 'ChangeMessageVisibility', 'DeleteMessage'),
  actions('drift', 'ec2', 'any', 'DescribeLaunchTemplateVersions', 'DescribeImages', 'DescribeAvailabilityZones'),
  actions('drift', 'ssm', 'parameter', 'GetParameters'),
  actions('alarms', 'cloudwatch', 'any', 'DescribeAlarms'),
  actions('keep', 'ec2', 'instance', 'StopInstances'),
  actions('warmPools', 'autoscaling', 'any', 'DescribeWarmPool'),
  actions('controlPlane', 'ec2', 'any', 'DescribeVolumes'),
].flat();
