import { randomUUID } from 'node:crypto';
import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, inRange, invalid, noLongerThan, refuse, required } from '../errors';
import { arn, subnetOf, timestamp } from '../names';
import type { Actions, Account } from '../account';
import { requestCapacity } from './activities';
import { describeGroup, pageOf } from './describe';
import { parseHook, putHook } from './hook-actions';
import { abandonHooks } from './hooks';
import { ONE_SOURCE, parseSource } from './launch-source';
import { findGroup, findLiveGroup, type Group, type Settings } from './state';
import { withTags } from './tag-actions';
import { attachBalancers } from './traffic-actions';

const PROCESSES = [
  'Launch',
  'Terminate',
  'AddToLoadBalancer',
  'AlarmNotification',
  'AZRebalance',
  'HealthCheck',
  'InstanceRefresh',
  'ReplaceUnhealthy',
  'ScheduledActions',
];

const DEFAULT_SETTINGS: Settings = {
  DefaultCooldown: 300,
  HealthCheckType: 'EC2',
  HealthCheckGracePeriod: 0,
  TerminationPolicies: ['Default'],
  NewInstancesProtectedFromScaleIn: false,
  CapacityRebalance: undefined,
  MaxInstanceLifetime: undefined,
  InstanceLifecyclePolicy: undefined,
  AvailabilityZoneDistribution: undefined,
  InstanceMaintenancePolicy: undefined,
};

export const groupActions = {
  CreateAutoScalingGroup(account, input: As.CreateAutoScalingGroupType): void {
    const name = noLongerThan(
      required(input.AutoScalingGroupName, 'autoScalingGroupName'),
      'autoScalingGroupName',
      255,
    );
    if (account.groups.has(name)) {
      const message = `AutoScalingGroup by this name already exists - A group with the name ${name} already exists`;
      throw new AwsError('AlreadyExists', message);
    }
    const min = required(input.MinSize, 'minSize');
    const max = required(input.MaxSize, 'maxSize');
    const desired = input.DesiredCapacity ?? min;
    checkSizes(min, max, desired);
    const group: Group = {
      name,
      arn: arn('autoscaling', account.region, `autoScalingGroup:${randomUUID()}:autoScalingGroupName/${name}`),
      created: new Date(),
      min,
      max,
      desired: 0,
      ...(parseZones(account, input) ?? refuse(invalid('At least one Availability Zone or VPC Subnet is required.'))),
      source: parseSource(account, input) ?? refuse(invalid(ONE_SOURCE)),
      settings: updatedSettings(DEFAULT_SETTINGS, input),
      tags: withTags(new Map(), input.Tags ?? []),
      suspended: new Map(),
      hooks: new Map(),
      targetGroupArns: new Set(),
      classicBalancerNames: new Set(),
      warmPool: undefined,
      members: new Map(),
      scheduledActions: new Map(),
      scalingPolicies: new Map(),
      refreshes: [],
      activities: [],
      requests: [],
      retryAt: 0,
      dueAt: {},
      deleting: false,
    };
    attachBalancers(account, group, input);
    for (const hook of input.LifecycleHookSpecificationList ?? []) putHook(account, group, parseHook(hook));
    requestCapacity(group, desired, 'created an AutoScalingGroup');
    account.groups.set(name, group);
  },

  /** A new minimum or maximum drags desired capacity along, unless that is given too. */
  UpdateAutoScalingGroup(account, input: As.UpdateAutoScalingGroupType): void {
    const group = findLiveGroup(account, input.AutoScalingGroupName);
    const { MinSize: min = group.min, MaxSize: max = group.max } = input;
    const desired = input.DesiredCapacity ?? Math.min(Math.max(group.desired, min), max);
    checkSizes(min, max, desired);
    const source = parseSource(account, input, group) ?? group.source;
    Object.assign(group, parseZones(account, input), {
      min,
      max,
      source,
      settings: updatedSettings(group.settings, input),
    });
    requestCapacity(
      group,
      desired,
      `update of AutoScalingGroup constraints to min: ${min}, max: ${max}, desired: ${desired}`,
    );
  },

  SetDesiredCapacity(account, input: As.SetDesiredCapacityType): void {
    const group = findLiveGroup(account, input.AutoScalingGroupName);
    const desired = required(input.DesiredCapacity, 'desiredCapacity');
    const subject = `New SetDesiredCapacity value ${desired} is`;
    if (desired > group.max) throw invalid(`${subject} above max value ${group.max} for the AutoScalingGroup.`);
    if (!(desired >= group.min)) throw invalid(`${subject} below min value ${group.min} for the AutoScalingGroup.`);
    requestCapacity(group, desired, 'explicitly set group desired capacity');
  },

  /** A forced deletion terminates the instances, and waits for no hook. */
  DeleteAutoScalingGroup(account, input: As.DeleteAutoScalingGroupType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    if (group.members.size > 0 && !input.ForceDelete) {
      const message =
        'You cannot delete an AutoScalingGroup while there are instances or pending Spot instance request(s) still in the group.';
      throw new AwsError('ResourceInUse', message);
    }
    Object.assign(group, { deleting: true, min: 0, max: 0, desired: 0 });
    for (const id of group.members.keys()) abandonHooks(account, id);
    if (group.members.size === 0) account.groups.delete(group.name);
  },

  /** Unknown names are silently left out. */
  DescribeAutoScalingGroups(account, input: As.AutoScalingGroupNamesType): As.AutoScalingGroupsType {
    const { AutoScalingGroupNames: names = [], Filters = [], MaxRecords = 50, IncludeInstances = true } = input;
    if (names.length > Math.max(50, MaxRecords)) {
      throw invalid(`The number of group names that may be passed in is limited to ${Math.max(50, MaxRecords)}`);
    }
    const filters = Filters.map(groupFilter);
    const found = [...account.groups.values()]
      .filter((group) => (names.length === 0 || names.includes(group.name)) && filters.every((passes) => passes(group)))
      .sort((a, b) => a.name.localeCompare(b.name));
    const [groups, NextToken] = pageOf(found, input, 50, 100);
    return { AutoScalingGroups: groups.map((group) => describeGroup(account, group, IncludeInstances)), NextToken };
  },

  DescribeScalingActivities(account, input: As.DescribeScalingActivitiesType): As.ActivitiesType {
    const ids = noLongerThan(input.ActivityIds ?? [], 'activityIds', 50);
    const name = input.AutoScalingGroupName;
    const found = (name === undefined ? [...account.groups.values()] : [findGroup(account, name)])
      .flatMap((group) => group.activities)
      .filter(({ ActivityId = '' }) => ids.length === 0 || ids.includes(ActivityId))
      .reverse()
      .sort((a, b) => Number(b.StartTime) - Number(a.StartTime));
    const [Activities, NextToken] = pageOf(found, input, 100, 100);
    return { Activities, NextToken };
  },

  SuspendProcesses(account, input: As.ScalingProcessQuery): void {
    const { suspended } = findGroup(account, input.AutoScalingGroupName);
    for (const name of parseProcesses(input))
      suspended.set(name, suspended.get(name) ?? `User suspended at ${timestamp()}`);
  },

  ResumeProcesses(account, input: As.ScalingProcessQuery): void {
    const { suspended } = findGroup(account, input.AutoScalingGroupName);
    for (const name of parseProcesses(input)) suspended.delete(name);
  },
} satisfies Actions;

function checkSizes(min: number, max: number, desired: number): void {
  inRange(min, 'minSize', 0, Infinity);
  if (!(max >= min)) throw invalid(`Max bound, ${max}, must be greater than or equal to min bound, ${min}`);
  if (!(desired >= min && desired <= max)) {
    throw invalid(`Desired capacity:${desired} must be between the specified min size:${min} and max size:${max}`);
  }
}

function parseZones(
  account: Account,
  input: As.UpdateAutoScalingGroupType,
): Pick<Group, 'zones' | 'subnets'> | undefined {
  const { VPCZoneIdentifier: subnets = '', AvailabilityZones: zones = [] } = input;
  if (subnets !== '') {
    const zoneOf = (subnet: string) =>
      account.zones.find((zone) => subnetOf(zone) === subnet) ??
      refuse(invalid(`The subnet ID '${subnet}' does not exist`));
    return { subnets, zones: [...new Set(subnets.split(',').map((subnet) => zoneOf(subnet.trim())))] };
  }
  const unknown = zones.find((zone) => !account.zones.includes(zone));
  if (unknown !== undefined) throw invalid(`The availability zone '${unknown}' is not valid.`);
  return zones.length > 0 ? { subnets, zones } : undefined;
}

function updatedSettings(settings: Settings, input: Partial<Settings>): Settings {
  const names = Object.keys(DEFAULT_SETTINGS) as (keyof Settings)[];
  return Object.fromEntries(names.map((name) => [name, input[name] ?? settings[name]])) as Settings;
}

/** Naming no process means all of them. */
function parseProcesses({ ScalingProcesses = [] }: As.ScalingProcessQuery): string[] {
  const unknown = ScalingProcesses.find((name) => !PROCESSES.includes(name));
  if (unknown !== undefined)
    throw invalid(`Invalid scaling process: ${unknown}. Valid values: [${PROCESSES.join(', ')}]`);
  return ScalingProcesses.length > 0 ? ScalingProcesses : PROCESSES;
}

function groupFilter({ Name = '', Values = [] }: As.Filter): (group: Group) => boolean {
  if (Name === 'tag-key') return ({ tags }) => Values.some((key) => tags.has(key));
  if (Name === 'tag-value') return ({ tags }) => [...tags.values()].some(({ value }) => Values.includes(value));
  if (Name.startsWith('tag:'))
    return ({ tags }) => Values.some((value) => tags.get(Name.slice('tag:'.length))?.value === value);
  throw invalid(`Filter type ${Name} is not correct. Allowed Filter types are: tag-key tag-value tag:<key>`);
}
