import type { AutoScalingGroup, Instance, LaunchTemplateSpecification } from '@aws-sdk/client-auto-scaling';
import type { Group, GroupSource, Member } from '../../../model/clients/aws';

export function toGroup(group: AutoScalingGroup): Group {
  return {
    name: group.AutoScalingGroupName ?? '',
    min: group.MinSize ?? 0,
    max: group.MaxSize ?? 0,
    desired: group.DesiredCapacity ?? 0,
    zones: group.AvailabilityZones ?? [],
    members: (group.Instances ?? []).map((instance) => toMember(instance, group.AutoScalingGroupName)),
    sources: sourcesOf(group),
    mixedPolicy: group.MixedInstancesPolicy,
    subnets: group.VPCZoneIdentifier?.match(/subnet-\w+/g) ?? undefined,
    suspended: (group.SuspendedProcesses ?? []).flatMap(({ ProcessName }) => ProcessName ?? []),
    tags: toTags(group.Tags),
    isWeighted: isWeighted(group),
    hasWarmPool: group.WarmPoolConfiguration !== undefined,
    mixesMarkets: mixesMarkets(group),
    replacesByItself: group.CapacityRebalance === true || (group.MaxInstanceLifetime ?? 0) > 0,
    isBeingDeleted: group.Status !== undefined,
    rebalancesCapacity: group.CapacityRebalance,
    usesBalancerHealth: group.HealthCheckType?.includes('ELB') ?? false,
    targetGroups: group.TargetGroupARNs ?? [],
    classicBalancers: group.LoadBalancerNames ?? [],
  };
}

function isWeighted({ DesiredCapacityType = 'units', MixedInstancesPolicy }: AutoScalingGroup): boolean {
  const { Overrides = [] } = MixedInstancesPolicy?.LaunchTemplate ?? {};
  return DesiredCapacityType !== 'units' || Overrides.some(({ WeightedCapacity = '1' }) => WeightedCapacity !== '1');
}

function mixesMarkets({ MixedInstancesPolicy }: AutoScalingGroup): boolean {
  const { OnDemandBaseCapacity: base = 0, OnDemandPercentageAboveBaseCapacity: share = 100 } =
    MixedInstancesPolicy?.InstancesDistribution ?? {};
  return share < 100 && (share > 0 || base > 0);
}

function sourcesOf({ LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy }: AutoScalingGroup): GroupSource[] {
  if (LaunchConfigurationName) {
    return [{ kind: 'configuration', id: LaunchConfigurationName, name: LaunchConfigurationName }];
  }
  const template = (specification: LaunchTemplateSpecification = {}, instanceType?: string): GroupSource[] => {
    const { LaunchTemplateId: id, LaunchTemplateName: name, Version } = specification;
    return id ? [{ kind: 'template', id, name: name ?? id, version: Version || '$Default', instanceType }] : [];
  };
  const { LaunchTemplateSpecification: base = LaunchTemplate, Overrides = [] } =
    MixedInstancesPolicy?.LaunchTemplate ?? {};
  if (Overrides.length === 0) return template(base);
  return Overrides.flatMap(({ LaunchTemplateSpecification = base, InstanceType, ImageId }) =>
    template(LaunchTemplateSpecification, InstanceType).map((source) => ({ ...source, image: ImageId })),
  );
}

type RawMember = Omit<Instance, 'LifecycleState'> & { LifecycleState?: string };

export function toMember(instance: RawMember, group = ''): Member {
  const id = instance.LaunchTemplate?.LaunchTemplateId ?? instance.LaunchConfigurationName;
  return {
    instanceId: instance.InstanceId ?? '',
    group,
    zone: instance.AvailabilityZone ?? '',
    state: instance.LifecycleState ?? '',
    instanceType: instance.InstanceType,
    source: id === undefined ? undefined : { id, version: instance.LaunchTemplate?.Version },
  };
}

export function toTags(tags: { Key?: string; Value?: string }[] = []): Record<string, string> {
  return Object.fromEntries(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
}
