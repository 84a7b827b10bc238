import type * as Elb from '@aws-sdk/client-elastic-load-balancing';
import { AwsError, inRange, noLongerThan, refuse, required } from '../errors';
import { VPC_ID } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, Account } from '../account';
import { ClassicBalancer } from './balancer';

export const classicActions = {
  CreateLoadBalancer(account, input: Elb.CreateAccessPointInput): Elb.CreateAccessPointOutput {
    const name = noLongerThan(required(input.LoadBalancerName, 'loadBalancerName'), 'loadBalancerName', 32);
    if (account.classicBalancers.has(name)) {
      throw new AwsError(
        'DuplicateLoadBalancerName',
        `Load Balancer named ${name} already exists and it is configured with different parameters.`,
      );
    }
    const balancer = new ClassicBalancer(account, name, toTags(input.Tags));
    balancer.listeners = required(input.Listeners, 'listeners');
    balancer.zones = input.AvailabilityZones ?? account.zones;
    account.classicBalancers.set(name, balancer);
    return { DNSName: dnsName(account, balancer) };
  },

  DeleteLoadBalancer(account, input: Elb.DeleteAccessPointInput): void {
    account.classicBalancers.delete(required(input.LoadBalancerName, 'loadBalancerName'));
  },

  DescribeLoadBalancers(account, input: Elb.DescribeAccessPointsInput): Elb.DescribeAccessPointsOutput {
    const names = input.LoadBalancerNames?.length ? input.LoadBalancerNames : [...account.classicBalancers.keys()];
    const size = inRange(input.PageSize ?? 400, 'pageSize', 1, 400);
    const [balancers, NextMarker] = page(
      names.map((name) => findBalancer(account, name)),
      size,
      input.Marker,
      'ValidationError',
    );
    return {
      LoadBalancerDescriptions: balancers.map((balancer) => ({
        LoadBalancerName: balancer.name,
        DNSName: dnsName(account, balancer),
        ListenerDescriptions: balancer.listeners.map((Listener) => ({ Listener, PolicyNames: [] })),
        AvailabilityZones: balancer.zones,
        VPCId: VPC_ID,
        Instances: membersOf(balancer),
        CreatedTime: balancer.created,
      })),
      NextMarker,
    };
  },

  DescribeLoadBalancerAttributes(
    account,
    input: Elb.DescribeLoadBalancerAttributesInput,
  ): Elb.DescribeLoadBalancerAttributesOutput {
    return {
      LoadBalancerAttributes: { ConnectionDraining: findBalancer(account, input.LoadBalancerName).connectionDraining },
    };
  },

  ModifyLoadBalancerAttributes(
    account,
    input: Elb.ModifyLoadBalancerAttributesInput,
  ): Elb.ModifyLoadBalancerAttributesOutput {
    const balancer = findBalancer(account, input.LoadBalancerName);
    const { Enabled = false, Timeout = 300 } =
      input.LoadBalancerAttributes?.ConnectionDraining ?? balancer.connectionDraining;
    balancer.connectionDraining = { Enabled, Timeout: inRange(Timeout, 'connectionDraining.timeout', 1, 3600) };
    return {
      LoadBalancerName: balancer.name,
      LoadBalancerAttributes: { ConnectionDraining: balancer.connectionDraining },
    };
  },

  RegisterInstancesWithLoadBalancer(account, input: Elb.RegisterEndPointsInput): Elb.RegisterEndPointsOutput {
    const balancer = findBalancer(account, input.LoadBalancerName);
    for (const id of knownIds(account, required(input.Instances, 'instances'))) balancer.register(id);
    return { Instances: membersOf(balancer) };
  },

  DeregisterInstancesFromLoadBalancer(account, input: Elb.DeregisterEndPointsInput): Elb.DeregisterEndPointsOutput {
    const balancer = findBalancer(account, input.LoadBalancerName);
    for (const id of knownIds(account, required(input.Instances, 'instances'))) void balancer.deregister(id);
    return { Instances: membersOf(balancer) };
  },

  /** A terminated instance is left out, even if it is named. */
  DescribeInstanceHealth(account, input: Elb.DescribeEndPointStateInput): Elb.DescribeEndPointStateOutput {
    const balancer = findBalancer(account, input.LoadBalancerName);
    const ids = input.Instances?.length ? knownIds(account, input.Instances) : balancer.targets().map(({ id }) => id);
    const shown = ids.filter((id) => account.machines.get(id)?.state !== 'terminated');
    return { InstanceStates: shown.map((id) => ({ InstanceId: id, ...healthOf(account, balancer, id) })) };
  },

  AddTags(account, input: Elb.AddTagsInput): void {
    const balancers = required(input.LoadBalancerNames, 'loadBalancerNames').map((name) => findBalancer(account, name));
    for (const { tags } of balancers) addTags(tags, toTags(input.Tags));
  },

  DescribeTags(account, input: Elb.DescribeTagsInput): Elb.DescribeTagsOutput {
    const names = noLongerThan(required(input.LoadBalancerNames, 'loadBalancerNames'), 'loadBalancerNames', 20);
    return {
      TagDescriptions: names.map((name) => ({
        LoadBalancerName: name,
        Tags: tagList(findBalancer(account, name).tags),
      })),
    };
  },
} satisfies Actions;

function findBalancer(account: Account, balancerName: string | undefined): ClassicBalancer {
  const name = required(balancerName, 'loadBalancerName');
  return (
    account.classicBalancers.get(name) ??
    refuse(new AwsError('LoadBalancerNotFound', `There is no ACTIVE Load Balancer named '${name}'`))
  );
}

function knownIds(account: Account, instances: Elb.Instance[]): string[] {
  return instances.map(({ InstanceId: id = '' }) =>
    account.machines.has(id) ? id : refuse(new AwsError('InvalidInstance', `Could not find EC2 instance ${id}.`)),
  );
}

/** A draining instance is no longer listed as a member: only DescribeInstanceHealth still shows it. */
function membersOf(balancer: ClassicBalancer): Elb.Instance[] {
  return balancer.targets().flatMap(({ id, drained }) => (drained ? [] : { InstanceId: id }));
}

function healthOf(account: Account, balancer: ClassicBalancer, id: string): Elb.InstanceState {
  const target = balancer.find(id);
  if (!target) {
    return {
      State: 'OutOfService',
      ReasonCode: 'N/A',
      Description: 'Instance is not currently registered with the LoadBalancer.',
    };
  }
  if (account.machines.get(id)?.state !== 'running') {
    return { State: 'OutOfService', ReasonCode: 'Instance', Description: 'Instance is in stopped state.' };
  }
  if (!target.drained && target.health === 'initial')
    return { State: 'OutOfService', ReasonCode: 'ELB', Description: 'Instance registration is still in progress.' };
  if (!target.drained && target.health === 'unhealthy') {
    const Description = 'Instance has failed at least the UnhealthyThreshold number of health checks consecutively.';
    return { State: 'OutOfService', ReasonCode: 'Instance', Description };
  }
  return {
    State: 'InService',
    ReasonCode: 'N/A',
    Description: target.drained ? 'Instance deregistration currently in progress.' : 'N/A',
  };
}

function dnsName(account: Account, { name }: ClassicBalancer): string {
  return `${name}.${account.region}.elb.invalid`;
}
