import { paginateDescribeLoadBalancers } from '@aws-sdk/client-elastic-load-balancing';
import { paginateDescribeTargetGroups, type TargetDescription } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Registration } from '../../model/aws';
import type { BalancerType } from '../../model/settings';
import { Batcher } from '../batcher';
import { Readings } from '../readings';
import { type AwsClients, isRejection } from './clients';

interface Target {
  instanceId?: string;
  port?: number;
  /** It gets traffic, or still has connections. */
  inUse: boolean;
  draining: boolean;
}

export interface Search {
  instanceId: string;
  /** Asked only if there are target groups to choose from. */
  findVpc: () => Promise<string | undefined>;
  types: BalancerType[];
  /** A reading that began after this time is not repeated. */
  notBefore: number;
}

/**
 * Finds, removes and restores an instance's places in load balancers. No AWS call maps an instance to its target
 * groups, so each has to be read. Those reads queue up, and whoever asks while one is queued shares it: a retirement
 * that arrives in mid-scan joins in, and the scan wraps around for it.
 */
export class Balancers {
  private readonly targetGroupLists = new Readings<{ arn: string; vpcId?: string }[]>({ lanes: 1 });
  private readonly classicLists = new Readings<{ name: string; instances: string[] }[]>({ lanes: 1 });
  private readonly scans = new Readings<Target[]>();
  /** Apart from the scans, so that a long scan does not hold up those who only wait for their targets to drain. */
  private readonly polls = new Batcher<string, Target[]>();
  private readonly removals = new Batcher<TargetDescription, unknown>({ size: 100 });

  constructor(private readonly clients: AwsClients) {}

  async find(search: Search): Promise<Found[]> {
    const { types } = search;
    const [inTargetGroups, inClassic] = await Promise.all([
      types.includes('target-group') ? this.findInTargetGroups(search) : [],
      types.includes('classic-elb') ? this.findInClassic(search) : [],
    ]);
    return [...inTargetGroups, ...inClassic];
  }

  async deregister(instanceId: string, place: Registration): Promise<void> {
    const { elb, elbv2 } = this.clients;
    const target = { Id: instanceId, Port: place.type === 'target-group' ? place.port : undefined };
    const remove = (Targets: TargetDescription[]): Promise<unknown> =>
      place.type === 'target-group'
        ? elbv2.deregisterTargets({ TargetGroupArn: place.arn, Targets })
        : elb.deregisterInstancesFromLoadBalancer({
            LoadBalancerName: place.name,
            Instances: Targets.map(({ Id }) => ({ InstanceId: Id })),
          });
    try {
      await this.removals.ask(keyOf(place), target, remove);
    } catch (error) {
      // One bad id fails the whole call, so each member of that batch tries alone.
      if (!isRejection(error)) throw error;
      await unlessGone(remove([target]));
    }
  }

  async register(instanceId: string, place: Registration): Promise<void> {
    const { elb, elbv2 } = this.clients;
    await unlessGone<unknown>(
      place.type === 'target-group'
        ? elbv2.registerTargets({ TargetGroupArn: place.arn, Targets: [{ Id: instanceId, Port: place.port }] })
        : elb.registerInstancesWithLoadBalancer({
            LoadBalancerName: place.name,
            Instances: [{ InstanceId: instanceId }],
          }),
    );
  }

  async stateOf(instanceId: string, place: Registration): Promise<'serving' | 'draining' | 'drained'> {
    const read = (ids: string[]) =>
      place.type === 'target-group' ? this.readTargetGroup(place.arn) : this.readClassic(place.name, ids);
    const targets = await this.polls.ask(keyOf(place), instanceId, read).catch(async (error: unknown) => {
      if (!isRejection(error)) throw error;
      return (await unlessGone(read([instanceId]))) ?? [];
    });
    const port = place.type === 'target-group' ? place.port : undefined;
    const target = targets.find((each) => each.instanceId === instanceId && each.port === port);
    if (!target?.inUse) return 'drained';
    return target.draining ? 'draining' : 'serving';
  }

  private async findInTargetGroups({ instanceId, findVpc, notBefore }: Search): Promise<Found[]> {
    const groups = await this.targetGroupLists.since('', notBefore, async () => {
      const all = [];
      for await (const page of paginateDescribeTargetGroups({ client: this.clients.elbv2, pageSize: 400 }, {})) {
        all.push(...(page.TargetGroups ?? []).filter(({ TargetType }) => TargetType === 'instance'));
      }
      this.scans.keepOnly(all.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []));
      return all.map(({ TargetGroupArn = '', VpcId }) => ({ arn: TargetGroupArn, vpcId: VpcId }));
    });
    const vpcId = groups.length > 0 ? await findVpc() : undefined;
    const scan = async ({ arn }: { arn: string }) =>
      (await this.scans.since(arn, notBefore, () => this.readTargetGroup(arn)))
        .filter((target) => target.instanceId === instanceId)
        .map(({ port, draining }): Found => ({ place: { type: 'target-group', arn, port }, draining }));
    return (await Promise.all(groups.filter((group) => !vpcId || group.vpcId === vpcId).map(scan))).flat();
  }

  private async findInClassic({ instanceId, notBefore }: Search): Promise<Found[]> {
    const balancers = await this.classicLists.since('', notBefore, async () => {
      const all = [];
      for await (const page of paginateDescribeLoadBalancers({ client: this.clients.elb }, {})) {
        all.push(...(page.LoadBalancerDescriptions ?? []));
      }
      return all.map(({ LoadBalancerName = '', Instances = [] }) => ({
        name: LoadBalancerName,
        instances: Instances.flatMap(({ InstanceId }) => InstanceId ?? []),
      }));
    });
    return balancers
      .filter(({ instances }) => instances.includes(instanceId))
      .map(({ name }) => ({ place: { type: 'classic-elb', name }, draining: false }));
  }

  private async readTargetGroup(TargetGroupArn: string): Promise<Target[]> {
    const health = await unlessGone(this.clients.elbv2.describeTargetHealth({ TargetGroupArn }));
    return (health?.TargetHealthDescriptions ?? []).map(({ Target, TargetHealth }) => ({
      instanceId: Target?.Id,
      port: Target?.Port,
      inUse: TargetHealth?.State !== 'unused',
      draining: TargetHealth?.State === 'draining',
    }));
  }

  /** Asked about no instance, AWS promises only those that are registered, and so not those that are draining. */
  private async readClassic(LoadBalancerName: string, ids: string[]): Promise<Target[]> {
    const Instances = ids.map((InstanceId) => ({ InstanceId }));
    const { InstanceStates = [] } = await this.clients.elb.describeInstanceHealth({ LoadBalancerName, Instances });
    return InstanceStates.map(({ InstanceId, Description = '' }) => ({
      instanceId: InstanceId,
      inUse: !Description.includes('not currently registered'),
      draining: Description.includes('deregistration currently in progress'),
    }));
  }
}

export interface Found {
  place: Registration;
  /** Somebody else has deregistered it already: it is awaited, but never registered again. */
  draining: boolean;
}

const keyOf = (place: Registration) => (place.type === 'target-group' ? place.arn : place.name);

/** A balancer that was deleted, or an instance that has gone, leaves nothing to do. */
async function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isRejection(error) && /NotFound|InvalidTarget|InvalidInstance|InvalidEndPoint/.test(error.name))
      return undefined;
    throw error;
  }
}
