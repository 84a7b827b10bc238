import { setTimeout as sleep } from 'node:timers/promises';
import type * as As from '@aws-sdk/client-auto-scaling';
import type { _InstanceType, EC2, RequestLaunchTemplateData } from '@aws-sdk/client-ec2';
import type { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { reasonOf } from '../model/runtime/text';
import { until } from '../sandbox/until';

export const TAG = 'noderoll.dev/conformance';
/** How many settling times AWS gets for something that it is sure to do. */
const SETTLES_PER_WAIT = 30;

export interface Account {
  scaling: As.AutoScaling;
  ec2: EC2;
  elbv2: ElasticLoadBalancingV2;
  vpcId: string;
  subnets: { id: string; zone: string }[];
  image: string;
  instanceType: string;
  /** How long AWS gets before it is taken to do nothing. */
  settleMs: number;
  /** An instance profile, and a client that may do everything but pass its role. */
  passRole?: { instanceProfile: string; scaling: As.AutoScaling };
}

/** What one trial creates. It all has one name and one tag, and its removal is recorded before it is asked for. */
export class Scratch {
  readonly group;
  readonly tags;
  private readonly removals: { what: string; remove: () => Promise<unknown> }[] = [];

  constructor(
    readonly account: Account,
    readonly name: string,
    private readonly signal: AbortSignal,
  ) {
    this.group = { AutoScalingGroupName: name };
    this.tags = [{ Key: TAG, Value: name }];
  }

  /** Something that does not exist counts as removed. */
  onRemove(what: string, remove: () => Promise<unknown>): void {
    this.signal.throwIfAborted();
    this.removals.unshift({ what: `${what} ${this.name}`, remove });
  }

  /** Returns what is left, with the reason. Ctrl-C does not stop it. */
  async remove(): Promise<string[]> {
    const left: string[] = [];
    for (const { what, remove } of this.removals) {
      const attempt = () => remove().then(() => true, ignoreIfMissing);
      await until(`${what} is removed`, attempt, this.limits()).catch((error: unknown) => left.push(reasonOf(error)));
    }
    return left;
  }

  /** An empty group of at most two instances in two zones, on a launch template of its own. */
  async addGroup(settings: Partial<As.CreateAutoScalingGroupType> = {}, data: RequestLaunchTemplateData = {}) {
    const { ec2, scaling, image, instanceType, subnets } = this.account;
    const template = { LaunchTemplateName: this.name };
    this.onRemove('launch template', () => ec2.deleteLaunchTemplate(template));
    await ec2.createLaunchTemplate({
      ...template,
      TagSpecifications: [{ ResourceType: 'launch-template', Tags: this.tags }],
      LaunchTemplateData: {
        ImageId: image,
        InstanceType: instanceType as _InstanceType,
        TagSpecifications: (['instance', 'volume'] as const).map((ResourceType) => ({ ResourceType, Tags: this.tags })),
        ...data,
      },
    });
    this.onRemove('the instances of', () => this.terminateInstances());
    this.onRemove('group', () => scaling.deleteAutoScalingGroup({ ...this.group, ForceDelete: true }));
    await scaling.createAutoScalingGroup({
      ...this.group,
      LaunchTemplate: { ...template, Version: '$Latest' },
      MinSize: 0,
      MaxSize: 2,
      VPCZoneIdentifier: subnets.map(({ id }) => id).join(),
      Tags: this.tags.map((tag) => ({ ...tag, PropagateAtLaunch: false })),
      ...settings,
    });
  }

  async addHook(transition: 'LAUNCHING' | 'TERMINATING') {
    const hook = { ...this.group, LifecycleHookName: transition };
    const LifecycleTransition = `autoscaling:EC2_INSTANCE_${transition}`;
    await this.account.scaling.putLifecycleHook({ ...hook, LifecycleTransition, HeartbeatTimeout: 1200 });
    return hook;
  }

  /** Sets desired capacity, and returns the instances' ids once they are in service. */
  async fill(DesiredCapacity: number): Promise<string[]> {
    await this.account.scaling.setDesiredCapacity({ ...this.group, DesiredCapacity });
    const inService = ({ Instances = [] }: As.AutoScalingGroup) =>
      Instances.flatMap(({ InstanceId = '', LifecycleState }) => (LifecycleState === 'InService' ? InstanceId : []));
    return inService(await this.readWhen('it is in service', (group) => inService(group).length === DesiredCapacity));
  }

  /** One read, which may be so old that it does not show the group. */
  async readOnce(): Promise<As.AutoScalingGroup | undefined> {
    const input = { AutoScalingGroupNames: [this.name] };
    return (await this.account.scaling.describeAutoScalingGroups(input)).AutoScalingGroups?.[0];
  }

  async readSettled(): Promise<As.AutoScalingGroup> {
    await this.settle();
    return this.readWhen('the group is listed', () => true);
  }

  readWhen(description: string, holds: (group: As.AutoScalingGroup) => boolean): Promise<As.AutoScalingGroup> {
    return this.until(description, () => this.readOnce().then((group) => group && holds(group) && group));
  }

  async untilState(instanceId: string, holds: (state: string | undefined) => boolean): Promise<void> {
    await this.readWhen(`${instanceId} has moved on`, ({ Instances }) =>
      holds(Instances?.find(({ InstanceId }) => InstanceId === instanceId)?.LifecycleState),
    );
  }

  until<T>(description: string, condition: () => Promise<T | false | undefined>): Promise<T> {
    return until(description, condition, { ...this.limits(), signal: this.signal });
  }

  settle(): Promise<void> {
    return sleep(this.account.settleMs, undefined, { signal: this.signal });
  }

  private limits() {
    const { settleMs } = this.account;
    return { timeoutMs: Math.max(30_000, settleMs * SETTLES_PER_WAIT), intervalMs: settleMs / 30 };
  }

  /** Deleting a group spares an instance that was detached from it. */
  private async terminateInstances(): Promise<void> {
    const { ec2, settleMs } = this.account;
    // EC2 may not list an instance that was launched a moment ago.
    await sleep(settleMs);
    const { Reservations = [] } = await ec2.describeInstances({
      Filters: [
        { Name: `tag:${TAG}`, Values: [this.name] },
        { Name: 'instance-state-name', Values: ['pending', 'running', 'stopping', 'stopped'] },
      ],
    });
    const InstanceIds = Reservations.flatMap(({ Instances = [] }) =>
      Instances.flatMap((each) => each.InstanceId ?? []),
    );
    if (InstanceIds.length > 0) await ec2.terminateInstances({ InstanceIds });
  }
}

function ignoreIfMissing(error: unknown): true {
  // That code can also mean that EC2 does not know the instance yet.
  const isMissing = error instanceof Error && error.name !== 'InvalidInstanceID.NotFound';
  if (isMissing && /not ?found/i.test(`${error.name} ${error.message}`)) return true;
  throw error;
}
