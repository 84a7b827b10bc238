import {
  type AutoScalingGroup,
  type Instance,
  paginateDescribeAutoScalingGroups,
  paginateDescribeAutoScalingInstances,
  paginateDescribeWarmPool,
  type Filter,
  type LaunchTemplateSpecification,
} from '@aws-sdk/client-auto-scaling';
import { paginateDescribeInstances } from '@aws-sdk/client-ec2';
import type { Group, GroupOutline, GroupSource, Machine, Member, ScalingActivity } from '../../model/aws';
import { Batcher } from '../batcher';
import { Refusal } from '../refusal';
import type { AwsClients } from './clients';

/** Reads groups and instances. Concurrent questions share calls, and an unknown id never fails the others. */
export class Fleet {
  private readonly groupReads = new Batcher<string, Group[]>({ size: 50 });
  private readonly outlineReads = new Batcher<string, GroupOutline[]>({ size: 50 });
  private readonly memberReads = new Batcher<string, Member[]>({ size: 50 });
  private readonly machineReads = new Batcher<string, Machine[]>({ size: 200 });
  private readonly activityReads = new Batcher<null, ScalingActivity[]>();

  constructor(private readonly clients: AwsClients) {}

  async findGroup(name: string): Promise<Group | undefined> {
    const groups = await this.groupReads.ask('', name, (names) => this.listGroups({ names }));
    return groups.find((group) => group.name === name);
  }

  /** For questions about a group that each of its nodes asks: listing the members of a large one is slow. */
  async findOutline(name: string): Promise<GroupOutline | undefined> {
    const groups = await this.outlineReads.ask('', name, (names) => this.listGroups({ names, members: false }));
    return groups.find((group) => group.name === name);
  }

  async group(name: string): Promise<Group> {
    const group = await this.findGroup(name);
    if (!group)
      throw new Refusal(`There is no Auto Scaling group named ${name}. Check the name and the worker's region.`);
    return group;
  }

  /** With neither names nor filters, every group of the region. */
  async listGroups({
    names,
    filters,
    members,
  }: {
    names?: string[];
    filters?: Filter[];
    members?: false;
  }): Promise<Group[]> {
    const pages = paginateDescribeAutoScalingGroups(
      { client: this.clients.autoScaling, pageSize: 100 },
      { AutoScalingGroupNames: names, Filters: filters, IncludeInstances: members },
    );
    const groups: Group[] = [];
    for await (const page of pages) groups.push(...(page.AutoScalingGroups ?? []).map(toGroup));
    return groups;
  }

  /** A group's own list of members leaves these out. */
  async warmPool({ name, hasWarmPool }: Group): Promise<Member[]> {
    if (!hasWarmPool) return [];
    const members: Member[] = [];
    const pages = paginateDescribeWarmPool({ client: this.clients.autoScaling }, { AutoScalingGroupName: name });
    for await (const { Instances = [] } of pages) members.push(...Instances.map((each) => toMember(each, name)));
    return members;
  }

  /** The instance as its group sees it; `undefined` when it is in none. */
  async member(instanceId: string): Promise<Member | undefined> {
    const members = await this.memberReads.ask('', instanceId, async (InstanceIds) => {
      const found: Member[] = [];
      const pages = paginateDescribeAutoScalingInstances({ client: this.clients.autoScaling }, { InstanceIds });
      for await (const { AutoScalingInstances = [] } of pages) {
        found.push(...AutoScalingInstances.map((instance) => toMember(instance, instance.AutoScalingGroupName)));
      }
      return found;
    });
    return members.find((member) => member.instanceId === instanceId);
  }

  /** The instance as EC2 sees it; `undefined` when it is long gone, or so new that EC2 does not list it yet. */
  async machine(instanceId: string): Promise<Machine | undefined> {
    const machines = await this.machineReads.ask('', instanceId, (ids) => this.listMachines('instance-id', ids));
    return machines.find((machine) => machine.instanceId === instanceId);
  }

  async listMachines(filter: string, values: string[]): Promise<Machine[]> {
    const pages = paginateDescribeInstances(
      { client: this.clients.ec2, pageSize: 1000 },
      { Filters: [{ Name: filter, Values: values }] },
    );
    const machines: Machine[] = [];
    for await (const { Reservations = [] } of pages) {
      for (const instance of Reservations.flatMap(({ Instances = [] }) => Instances)) {
        machines.push({
          instanceId: instance.InstanceId ?? '',
          state: instance.State?.Name ?? 'pending',
          launchedAt: instance.LaunchTime?.getTime() ?? 0,
          image: instance.ImageId,
          vpcId: instance.VpcId,
          tags: toTags(instance.Tags),
        });
      }
    }
    return machines;
  }

  /** Newest first: the latest hundred, and further pages until they reach back to `since`. */
  activities(group: string, since = Infinity): Promise<ScalingActivity[]> {
    return this.activityReads.ask(`${group} ${since}`, null, async () => {
      const activities: ScalingActivity[] = [];
      let NextToken: string | undefined;
      do {
        const page = await this.clients.autoScaling.describeScalingActivities({
          AutoScalingGroupName: group,
          NextToken,
        });
        for (const each of page.Activities ?? []) {
          activities.push({
            startedAt: each.StartTime?.getTime() ?? 0,
            failed: each.StatusCode === 'Failed' || each.StatusCode === 'Cancelled',
            description: each.Description ?? '',
            cause: each.Cause ?? '',
            message: each.StatusMessage,
          });
        }
        NextToken = page.NextToken;
      } while (NextToken && (activities.at(-1)?.startedAt ?? 0) > since);
      return activities;
    });
  }
}

function toGroup(group: AutoScalingGroup): Group {
  return {
    name: group.AutoScalingGroupName ?? '',
    min: group.MinSize ?? 0,
    max: group.MaxSize ?? 0,
    desired: group.DesiredCapacity ?? 0,
    zones: group.AvailabilityZones ?? [],
    members: (group.Instances ?? []).map((instance) => toMember(instance, group.AutoScalingGroupName)),
    sources: sourcesOf(group),
    suspended: (group.SuspendedProcesses ?? []).flatMap(({ ProcessName }) => ProcessName ?? []),
    tags: toTags(group.Tags),
    isWeighted: isWeighted(group),
    hasWarmPool: group.WarmPoolConfiguration !== undefined,
    usesBalancerHealth: group.HealthCheckType?.includes('ELB') ?? false,
    targetGroups: group.TargetGroupARNs ?? [],
    classicBalancers: group.LoadBalancerNames ?? [],
  };
}

function isWeighted({ DesiredCapacityType = 'units', MixedInstancesPolicy }: AutoScalingGroup): boolean {
  const { Overrides = [] } = MixedInstancesPolicy?.LaunchTemplate ?? {};
  return DesiredCapacityType !== 'units' || Overrides.some(({ WeightedCapacity = '1' }) => WeightedCapacity !== '1');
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
  return Overrides.flatMap((override) => template(override.LaunchTemplateSpecification ?? base, override.InstanceType));
}

type RawMember = Omit<Instance, 'LifecycleState'> & { LifecycleState?: string };

function toMember(instance: RawMember, group = ''): Member {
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

function toTags(tags: { Key?: string; Value?: string }[] = []): Record<string, string> {
  return Object.fromEntries(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
}
