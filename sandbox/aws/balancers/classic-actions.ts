import type * as Elb from '@aws-sdk/client-elastic-load-balancing';
import { AwsError, inRange, noLongerThan, refuse, required } from '../errors';
import { VPC_ID } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, World } from '../world';
import { ClassicBalancer } from './balancer';

export const classicActions = {
  CreateLoadBalancer(world, input: Elb.CreateAccessPointInput): Elb.CreateAccessPointOutput {
    const name = noLongerThan(required(input.LoadBalancerName, 'loadBalancerName'), 'loadBalancerName', 32);
    if (world.classicBalancers.has(name)) {
      throw new AwsError(
        'DuplicateLoadBalancerName',
        `Load Balancer named ${name} already exists and it is configured with different parameters.`,
      );
    }
    const balancer = new ClassicBalancer(world.clock, name, toTags(input.Tags));
    balancer.listeners = required(input.Listeners, 'listeners');
    balancer.zones = input.AvailabilityZones ?? world.zones;
    world.classicBalancers.set(name, balancer);
    return { DNSName: dnsName(world, balancer) };
  },

  DeleteLoadBalancer(world, input: Elb.DeleteAccessPointInput): void {
    world.classicBalancers.delete(required(input.LoadBalancerName, 'loadBalancerName'));
  },

  DescribeLoadBalancers(world, input: Elb.DescribeAccessPointsInput): Elb.DescribeAccessPointsOutput {
    const names = input.LoadBalancerNames?.length ? input.LoadBalancerNames : [...world.classicBalancers.keys()];
    const size = inRange(input.PageSize ?? 400, 'pageSize', 1, 400);
    const [balancers, NextMarker] = page(
      names.map((name) => findBalancer(world, name)),
      size,
      input.Marker,
      'ValidationError',
    );
    return {
      LoadBalancerDescriptions: balancers.map((balancer) => ({
        LoadBalancerName: balancer.name,
        DNSName: dnsName(world, balancer),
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
    world,
    input: Elb.DescribeLoadBalancerAttributesInput,
  ): Elb.DescribeLoadBalancerAttributesOutput {
    return {
      LoadBalancerAttributes: { ConnectionDraining: findBalancer(world, input.LoadBalancerName).connectionDraining },
    };
  },

  ModifyLoadBalancerAttributes(
    world,
    input: Elb.ModifyLoadBalancerAttributesInput,
  ): Elb.ModifyLoadBalancerAttributesOutput {
    const balancer = findBalancer(world, input.LoadBalancerName);
    const { Enabled = false, Timeout = 300 } =
      input.LoadBalancerAttributes?.ConnectionDraining ?? balancer.connectionDraining;
    balancer.connectionDraining = { Enabled, Timeout: inRange(Timeout, 'connectionDraining.timeout', 1, 3600) };
    return {
      LoadBalancerName: balancer.name,
      LoadBalancerAttributes: { ConnectionDraining: balancer.connectionDraining },
    };
  },

  RegisterInstancesWithLoadBalancer(world, input: Elb.RegisterEndPointsInput): Elb.RegisterEndPointsOutput {
    const balancer = findBalancer(world, input.LoadBalancerName);
    for (const id of knownIds(world, required(input.Instances, 'instances'))) balancer.register(id);
    return { Instances: membersOf(balancer) };
  },

  DeregisterInstancesFromLoadBalancer(world, input: Elb.DeregisterEndPointsInput): Elb.DeregisterEndPointsOutput {
    const balancer = findBalancer(world, input.LoadBalancerName);
    for (const id of knownIds(world, required(input.Instances, 'instances'))) void balancer.deregister(id);
    return { Instances: membersOf(balancer) };
  },

  /** A terminated instance is left out, even if it is named. */
  DescribeInstanceHealth(world, input: Elb.DescribeEndPointStateInput): Elb.DescribeEndPointStateOutput {
    const balancer = findBalancer(world, input.LoadBalancerName);
    const ids = input.Instances?.length ? knownIds(world, input.Instances) : balancer.targets().map(({ id }) => id);
    const shown = ids.filter((id) => world.machines.get(id)?.state !== 'terminated');
    return { InstanceStates: shown.map((id) => ({ InstanceId: id, ...healthOf(world, balancer, id) })) };
  },

  AddTags(world, input: Elb.AddTagsInput): void {
    const balancers = required(input.LoadBalancerNames, 'loadBalancerNames').map((name) => findBalancer(world, name));
    for (const { tags } of balancers) addTags(tags, toTags(input.Tags));
  },

  DescribeTags(world, input: Elb.DescribeTagsInput): Elb.DescribeTagsOutput {
    const names = noLongerThan(required(input.LoadBalancerNames, 'loadBalancerNames'), 'loadBalancerNames', 20);
    return {
      TagDescriptions: names.map((name) => ({ LoadBalancerName: name, Tags: tagList(findBalancer(world, name).tags) })),
    };
  },
} satisfies Actions;

function findBalancer(world: World, balancerName: string | undefined): ClassicBalancer {
  const name = required(balancerName, 'loadBalancerName');
  return (
    world.classicBalancers.get(name) ??
    refuse(new AwsError('LoadBalancerNotFound', `There is no ACTIVE Load Balancer named '${name}'`))
  );
}

function knownIds(world: World, instances: Elb.Instance[]): string[] {
  return instances.map(({ InstanceId: id = '' }) =>
    world.machines.has(id) ? id : refuse(new AwsError('InvalidInstance', `Could not find EC2 instance ${id}.`)),
  );
}

/** A draining instance is no longer listed as a member: only DescribeInstanceHealth still shows it. */
function membersOf(balancer: ClassicBalancer): Elb.Instance[] {
  return balancer.targets().flatMap(({ id, drained }) => (drained ? [] : { InstanceId: id }));
}

function healthOf(world: World, balancer: ClassicBalancer, id: string): Elb.InstanceState {
  const target = balancer.find(id);
  if (!target) {
    return {
      State: 'OutOfService',
      ReasonCode: 'N/A',
      Description: 'Instance is not currently registered with the LoadBalancer.',
    };
  }
  if (world.machines.get(id)?.state !== 'running') {
    return { State: 'OutOfService', ReasonCode: 'Instance', Description: 'Instance is in stopped state.' };
  }
  return {
    State: 'InService',
    ReasonCode: 'N/A',
    Description: target.drained ? 'Instance deregistration currently in progress.' : 'N/A',
  };
}

function dnsName(world: World, { name }: ClassicBalancer): string {
  return `${name}.${world.region}.elb.invalid`;
}
