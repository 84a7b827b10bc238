/** The Query protocols carry no types, so these are the fields that are not strings. */
const NUMBERS = words(`
  MinSize MaxSize DesiredCapacity MaxRecords DefaultCooldown HealthCheckGracePeriod HeartbeatTimeout MaxInstanceLifetime
  MaxGroupPreparedCapacity OnDemandBaseCapacity OnDemandPercentageAboveBaseCapacity SpotInstancePools
  MaxResults MinCount MaxCount Size VolumeSize Iops Throughput DeviceIndex HttpPutResponseHopLimit
  Port PageSize Timeout LoadBalancerPort InstancePort MaxItems MaxSessionDuration RequestedCapacity
  MinHealthyPercentage MaxHealthyPercentage InstanceWarmup DefaultInstanceWarmup TargetValue ScalingAdjustment
  HealthCheckIntervalSeconds HealthCheckTimeoutSeconds HealthyThresholdCount UnhealthyThresholdCount`);
const BOOLEANS = words(`
  ShouldDecrementDesiredCapacity HonorCooldown ForceDelete PropagateAtLaunch ProtectedFromScaleIn IncludeInstances
  NewInstancesProtectedFromScaleIn CapacityRebalance ReuseOnScaleIn IncludeDeletedGroups ShouldRespectGracePeriod
  DryRun ResolveAlias Force Enabled Encrypted DeleteOnTermination EbsOptimized AssociatePublicIpAddress
  SkipMatching AutoRollback HealthCheckEnabled IncludeManagedResources IncludeAllInstances DisableScaleIn`);
/** An empty list is sent as an empty string. */
const LISTS = words(`
  AutoScalingGroupNames InstanceIds ActivityIds Filters Values Tags TagKeys ScalingProcesses AvailabilityZones Overrides
  TerminationPolicies LaunchConfigurationNames LifecycleHookNames LifecycleHookSpecificationList SecurityGroups Subnets
  LoadBalancerNames TargetGroupARNs TargetGroupArns ResourceArns Names Targets Instances Attributes Listeners
  AvailabilityZoneIds SubnetIds ScheduledActionNames InstanceRefreshIds PolicyNames PolicyTypes LoadBalancerArns`);

/** EC2 sends a list under its singular. These are the names that differ from the SDK's by more than an "s". */
const EC2_NAMES = new Map([
  ['ResourceId', 'Resources'],
  ['LaunchTemplateVersion', 'Versions'],
  ['SetDefaultVersion', 'DefaultVersion'],
]);

type Tree = Map<string, Tree | string>;

/** Turns `Tags.member.1.Key=a`, or EC2's `Tag.1.Key=a`, into the SDK's `{ Tags: [{ Key: 'a' }] }`. */
export function decodeForm(form: URLSearchParams, dialect: 'query' | 'ec2'): Record<string, unknown> {
  const root: Tree = new Map();
  for (const [key, value] of form) {
    if (key === 'Action' || key === 'Version') continue;
    const path = key.split('.').filter((step) => step !== 'member');
    insert(root, dialect === 'ec2' ? path.map(ec2Name) : path, value);
  }
  return toObject(root);
}

function ec2Name(step: string, position: number, path: string[]): string {
  return EC2_NAMES.get(step) ?? (isIndex(path[position + 1] ?? '') && !step.endsWith('s') ? `${step}s` : step);
}

function insert(tree: Tree, [step = '', ...rest]: string[], value: string): void {
  if (rest.length === 0) {
    tree.set(step, value);
    return;
  }
  const existing = tree.get(step);
  const child: Tree = typeof existing === 'object' ? existing : new Map<string, Tree | string>();
  tree.set(step, child);
  insert(child, rest, value);
}

function toObject(tree: Tree): Record<string, unknown> {
  return Object.fromEntries([...tree].map(([name, node]) => [name, toValue(name, node)]));
}

function toValue(name: string, node: Tree | string): unknown {
  if (typeof node === 'string') {
    if (NUMBERS.has(name)) return Number(node);
    if (BOOLEANS.has(name)) return node === 'true';
    return LISTS.has(name) && node === '' ? [] : node;
  }
  if (![...node.keys()].every(isIndex)) return toObject(node);
  return [...node].sort(([a], [b]) => Number(a) - Number(b)).map(([index, item]) => toValue(index, item));
}

function isIndex(step: string): boolean {
  return /^\d+$/.test(step);
}

function words(text: string): Set<string> {
  return new Set(text.trim().split(/\s+/));
}
