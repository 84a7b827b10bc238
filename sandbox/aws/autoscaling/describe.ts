import type * as As from '@aws-sdk/client-auto-scaling';
import { inRange } from '../errors';
import { page } from '../paging';
import type { Account } from '../account';
import { failedCheck } from './health';
import { isListedInPool, isWarm, type Group, type Member } from './state';

export function pageOf<T>(all: T[], input: { MaxRecords?: number; NextToken?: string }, usual: number, most: number) {
  return page(all, inRange(input.MaxRecords ?? usual, 'maxRecords', 1, most), input.NextToken);
}

export function describeGroup(account: Account, group: Group, includeInstances: boolean): As.AutoScalingGroup {
  const members = [...group.members.values()];
  return {
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
    ...group.source,
    MinSize: group.min,
    MaxSize: group.max,
    DesiredCapacity: group.desired,
    AvailabilityZones: group.zones,
    VPCZoneIdentifier: group.subnets,
    LoadBalancerNames: [...group.classicBalancerNames],
    TargetGroupARNs: [...group.targetGroupArns],
    ...group.settings,
    CreatedTime: group.created,
    Instances: includeInstances
      ? members.filter((member) => !isListedInPool(member)).map((member) => describeMember(account, group, member))
      : undefined,
    SuspendedProcesses: [...group.suspended].map(([ProcessName, SuspensionReason]) => ({
      ProcessName,
      SuspensionReason,
    })),
    EnabledMetrics: [],
    Tags: describeTags(group),
    WarmPoolConfiguration: group.warmPool,
    WarmPoolSize: group.warmPool && members.filter(isWarm).length,
    Status: group.deleting ? 'Delete in progress' : undefined,
  };
}

export function describeMember(account: Account, group: Group, member: Member): As.Instance {
  const { LaunchConfigurationName, LaunchTemplate, ImageId, namedVersion } = member.source;
  const showsAlias = account.switches.get('instanceVersion', group.name) === 'alias';
  return {
    InstanceId: member.machine.id,
    InstanceType: member.machine.instanceType,
    AvailabilityZone: member.machine.zone,
    LifecycleState: member.state,
    HealthStatus: failedCheck(account, group, member) ? 'Unhealthy' : 'Healthy',
    // An instance stops reporting its launch configuration once the group has moved to another.
    LaunchConfigurationName:
      LaunchConfigurationName === group.source.LaunchConfigurationName ? LaunchConfigurationName : undefined,
    LaunchTemplate: LaunchTemplate && showsAlias ? { ...LaunchTemplate, Version: namedVersion } : LaunchTemplate,
    ImageId,
    ProtectedFromScaleIn: member.protected,
  };
}

export function describeTags(group: Group): As.TagDescription[] {
  return [...group.tags].map(([Key, { value, propagate }]) => ({
    ResourceId: group.name,
    ResourceType: 'auto-scaling-group',
    Key,
    Value: value,
    PropagateAtLaunch: propagate,
  }));
}
