import {
  paginateDescribeAutoScalingGroups,
  paginateDescribeAutoScalingInstances,
  paginateDescribeWarmPool,
  type Filter,
} from '@aws-sdk/client-auto-scaling';
import { paginateDescribeInstances } from '@aws-sdk/client-ec2';
import type { Group, GroupOutline, Machine, Member, ScalingActivity } from '../../../model/clients/aws';
import type { Settings } from '../../../model/settings';
import { Batcher } from '../../runtime/batcher';
import { Refusal } from '../../runtime/refusal';
import { sleep, unlessAborted, untilNextTick } from '../../runtime/time';
import { type AwsClients, isRejection } from './clients';
import { CurrentReads } from './current-reads';
import { toGroup, toMember, toTags } from './convert';

/** Whoever asks a question whose answer may take a while. */
interface Asker {
  signal: AbortSignal;
  settings: Pick<Settings, 'settleMs' | 'pollIntervalMs' | 'launchWaitMs'>;
}

/** Reads groups and instances. Concurrent questions share calls, and an unknown id never fails the others. */
export class Fleet {
  private readonly groupReads = new Batcher<string, Group[]>({ size: 50 });
  private readonly memberReads = new Batcher<string, Member[]>({ size: 50 });
  private readonly machineReads = new Batcher<string, Machine[]>({ size: 200 });
  private readonly activityReads = new Batcher<null, ScalingActivity[]>();
  private readonly currentReads: CurrentReads;

  constructor(private readonly clients: AwsClients) {
    this.currentReads = new CurrentReads(clients, (name) => this.findGroup(name));
  }

  findGroup(name: string): Promise<Group | undefined> {
    return this.readGroup(name);
  }

  /** For questions about a group that each of its nodes asks: listing the members of a large one is slow. */
  findOutline(name: string): Promise<GroupOutline | undefined> {
    return this.readGroup(name, false);
  }

  private async readGroup(name: string, members?: false): Promise<Group | undefined> {
    const groups = await this.groupReads.ask(String(members), name, (names) => this.listGroups({ names, members }));
    return groups.find((group) => group.name === name);
  }

  /** An old answer lacks a group that has only just been made, so it takes a current read to say that there is none. */
  async group(name: string, asker: Asker): Promise<Group> {
    return (await this.findGroup(name)) ?? this.currentGroup(name, asker);
  }

  /** The group as it was at some moment after this call. That takes writing a tag, so the group must be ours. */
  async findCurrentGroup(name: string, { signal, settings }: Asker): Promise<Group | undefined> {
    signal.throwIfAborted();
    try {
      return await unlessAborted(this.currentReads.of(name), signal);
    } catch (error) {
      if (!isRejection(error) && !(error instanceof Refusal)) throw error;
      // The group has gone, or has all the 50 tags that it may.
      await sleep(settings.settleMs, signal);
      return this.findGroup(name);
    }
  }

  async currentGroup(name: string, asker: Asker): Promise<Group> {
    return (await this.findCurrentGroup(name, asker)) ?? missing(name);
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
      // A filter leaves out the instances that an AWS service manages, unless asked for them.
      { Filters: [{ Name: filter, Values: values }], IncludeManagedResources: true },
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
          address: instance.PrivateIpAddress,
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

  /**
   * The activities, once they show what the asker knows to have happened. An old answer lacks the latest ones, but what
   * it has is true. After the time that a launch may take, it returns what there is.
   */
  async activitiesShowing(
    { group, since }: { group: string; since: number },
    shows: (activities: ScalingActivity[]) => boolean,
    { signal, settings }: Asker,
  ): Promise<ScalingActivity[]> {
    for (const limit = Date.now() + settings.launchWaitMs; ;) {
      const activities = await this.activities(group, since);
      if (shows(activities) || Date.now() >= limit) return activities;
      await sleep(untilNextTick(settings.pollIntervalMs), signal);
    }
  }
}

function missing(name: string): never {
  throw new Refusal(`There is no Auto Scaling group named ${name}. Check the name and the worker's region.`);
}
