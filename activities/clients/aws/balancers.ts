import { paginateDescribeLoadBalancers } from '@aws-sdk/client-elastic-load-balancing';
import { paginateDescribeTargetGroups, type TargetDescription } from '@aws-sdk/client-elastic-load-balancing-v2';
import { type Balancer, type BalancerReading, keyOf, type Target } from '../../../model/balancers/balancer';
import type { Registration } from '../../../model/clients/aws';
import { MINUTE, SECOND } from '../../../model/runtime/duration';
import type { BalancerType } from '../../../model/settings';
import { type Attempt, currentAttempts, onBehalfOf, Superseded } from '../../runtime/attempts';
import { Batcher } from '../../runtime/batcher';
import { Readings } from '../../runtime/readings';
import { Refusal } from '../../runtime/refusal';
import { fromClassic, fromInstanceHealth, fromTargetGroup, fromTargetHealth } from './balancer-shapes';
import { type AwsClients, isRejection } from './clients';

/** A delay only paces polls and estimates, so an old reading of it does no harm. */
const DELAY_FRESH_MS = 10 * MINUTE;

interface Removal {
  target: TargetDescription;
  askedBy: Attempt[];
}

export interface Search {
  /** Classic load balancers that hold none of these are left out. */
  instanceIds: string[];
  /** Asked only if there are target groups to choose from. */
  findVpc: () => Promise<string | undefined>;
  types: BalancerType[];
  /** A reading that began after this time is not repeated. */
  notBefore: number;
  /** The same for the lists of load balancers. Default: `notBefore`. */
  listedAfter?: number;
}

/**
 * Finds, removes and restores an instance's places in load balancers. No AWS call maps an instance to its target
 * groups, so each has to be read. Those reads queue up, and whoever asks while one is queued shares it: a retirement
 * that arrives in mid-scan joins in, and the scan wraps around for it.
 */
export class Balancers {
  private readonly targetGroupLists = new Readings<ReturnType<typeof fromTargetGroup>[]>({ lanes: 1 });
  private readonly classicLists = new Readings<ReturnType<typeof fromClassic>[]>({ lanes: 1 });
  private readonly scans = { 'target-group': new Readings<Target[]>(), 'classic-elb': new Readings<Target[]>() };
  private readonly delays = new Readings<number | undefined>();
  /** Apart from the scans, so that a long scan does not hold up those who only wait for their targets to drain. */
  private readonly polls = new Batcher<string, Target[]>();
  private readonly removals = new Batcher<Removal, unknown>({ size: 100 });

  constructor(private readonly clients: AwsClients) {}

  /** The load balancers that the instances could be in, with all their targets. */
  async scan(search: Search): Promise<BalancerReading[]> {
    const { types, notBefore } = search;
    const lists = await Promise.all([
      types.includes('target-group') ? this.listTargetGroups(search) : [],
      types.includes('classic-elb') ? this.listClassic(search) : [],
    ]);
    return Promise.all(lists.flat().map((balancer) => this.read(balancer, notBefore)));
  }

  async read(balancer: Balancer, notBefore: number): Promise<BalancerReading> {
    const { place } = balancer;
    const read = async () => (await unlessGone(this.readTargets(place))) ?? [];
    return { ...balancer, targets: await this.scans[place.type].since(keyOf(place), notBefore, read) };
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
    const removeAll = (removals: Removal[]) => {
      const owners = removals.flatMap(({ askedBy }) => askedBy);
      return onBehalfOf(owners, () => remove(removals.map((each) => each.target)));
    };
    try {
      await this.removals.ask(keyOf(place), { target, askedBy: currentAttempts() }, removeAll);
    } catch (error) {
      // One bad id or superseded attempt fails the whole call, so each member of that batch tries alone.
      if (!isRejection(error) && !(error instanceof Superseded)) throw error;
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
    const read = (ids: string[]) => this.readTargets(place, ids);
    const targets = await this.polls.ask(keyOf(place), instanceId, read).catch(async (error: unknown) => {
      if (!isRejection(error)) throw error;
      return (await unlessGone(read([instanceId]))) ?? [];
    });
    const port = place.type === 'target-group' ? place.port : undefined;
    const { state = 'unused' } = targets.find((each) => each.instanceId === instanceId && each.port === port) ?? {};
    if (state === 'unused') return 'drained';
    return state === 'draining' ? 'draining' : 'serving';
  }

  /** How long a deregistered target drains. `undefined` under the first release's policy, which may not ask. */
  delayOf(place: Registration): Promise<number | undefined> {
    return this.delays.since(keyOf(place), Date.now() - DELAY_FRESH_MS, async () => {
      try {
        return (await this.readDelaySeconds(place)) * SECOND;
      } catch (error) {
        if (error instanceof Refusal || isRejection(error)) return undefined;
        throw error;
      }
    });
  }

  private async readDelaySeconds(place: Registration): Promise<number> {
    const { elb, elbv2 } = this.clients;
    if (place.type === 'target-group') {
      const { Attributes } = await elbv2.describeTargetGroupAttributes({ TargetGroupArn: place.arn });
      return Number(Attributes?.find(({ Key }) => Key === 'deregistration_delay.timeout_seconds')?.Value ?? 0);
    }
    const { LoadBalancerAttributes } = await elb.describeLoadBalancerAttributes({ LoadBalancerName: place.name });
    const { Enabled, Timeout = 0 } = LoadBalancerAttributes?.ConnectionDraining ?? {};
    return Enabled ? Timeout : 0;
  }

  private async listTargetGroups({ findVpc, notBefore, listedAfter = notBefore }: Search): Promise<Balancer[]> {
    const groups = await this.targetGroupLists.since('', listedAfter, async () => {
      const all = [];
      for await (const page of paginateDescribeTargetGroups({ client: this.clients.elbv2, pageSize: 400 }, {})) {
        all.push(...(page.TargetGroups ?? []).filter(({ TargetType }) => TargetType === 'instance'));
      }
      this.scans['target-group'].keepOnly(all.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []));
      return all.map(fromTargetGroup);
    });
    const vpcId = groups.length > 0 ? await findVpc() : undefined;
    return groups.filter((group) => !vpcId || group.vpcId === vpcId);
  }

  private async listClassic({ instanceIds, notBefore, listedAfter = notBefore }: Search): Promise<Balancer[]> {
    const balancers = await this.classicLists.since('', listedAfter, async () => {
      const all = [];
      for await (const page of paginateDescribeLoadBalancers({ client: this.clients.elb }, {})) {
        all.push(...(page.LoadBalancerDescriptions ?? []));
      }
      this.scans['classic-elb'].keepOnly(all.flatMap(({ LoadBalancerName }) => LoadBalancerName ?? []));
      return all.map(fromClassic);
    });
    const wanted = new Set(instanceIds);
    return balancers.filter(({ instances }) => instances.some((id) => wanted.has(id)));
  }

  /** Asked about no `ids`, a classic load balancer promises only those that are registered, and so none that drains. */
  private async readTargets(place: Registration, ids?: string[]): Promise<Target[]> {
    const { elb, elbv2 } = this.clients;
    if (place.type === 'target-group') {
      const { TargetHealthDescriptions = [] } = await elbv2.describeTargetHealth({ TargetGroupArn: place.arn });
      return TargetHealthDescriptions.map(fromTargetHealth);
    }
    const Instances = ids?.map((InstanceId) => ({ InstanceId }));
    const { InstanceStates = [] } = await elb.describeInstanceHealth({ LoadBalancerName: place.name, Instances });
    return InstanceStates.map(fromInstanceHealth);
  }
}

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
