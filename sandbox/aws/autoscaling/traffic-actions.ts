import type * as As from '@aws-sdk/client-auto-scaling';
import type { Balancer } from '../balancers/balancer';
import { invalid, refuse } from '../errors';
import type { Actions, World } from '../world';
import { findGroup, type Group } from './state';

type Request = Pick<As.CreateAutoScalingGroupType, 'AutoScalingGroupName' | 'TargetGroupARNs' | 'LoadBalancerNames'>;

/** A group's own load balancers, which it keeps filled with its instances. */
export const trafficActions = {
  AttachLoadBalancerTargetGroups: attach,
  AttachLoadBalancers: attach,
  DetachLoadBalancerTargetGroups: detach,
  DetachLoadBalancers: detach,

  DescribeLoadBalancerTargetGroups(world, input: Request): As.DescribeLoadBalancerTargetGroupsResponse {
    const arns = [...findGroup(world, input.AutoScalingGroupName).targetGroupArns];
    return { LoadBalancerTargetGroups: arns.map((arn) => ({ LoadBalancerTargetGroupARN: arn, State: 'InService' })) };
  },

  DescribeLoadBalancers(world, input: Request): As.DescribeLoadBalancersResponse {
    const names = [...findGroup(world, input.AutoScalingGroupName).classicBalancerNames];
    return { LoadBalancers: names.map((name) => ({ LoadBalancerName: name, State: 'InService' })) };
  },
} satisfies Actions;

function attach(world: World, input: Request): void {
  attachBalancers(world, findGroup(world, input.AutoScalingGroupName), input);
}

export function attachBalancers(world: World, group: Group, input: Request): void {
  const balancers = balancersIn(world, input);
  for (const arn of input.TargetGroupARNs ?? []) group.targetGroupArns.add(arn);
  for (const name of input.LoadBalancerNames ?? []) group.classicBalancerNames.add(name);
  for (const [id, { state }] of group.members) {
    if (state === 'InService') for (const balancer of balancers) balancer.register(id);
  }
}

function detach(world: World, input: Request): void {
  const group = findGroup(world, input.AutoScalingGroupName);
  const balancers = balancersIn(world, input);
  for (const arn of input.TargetGroupARNs ?? []) group.targetGroupArns.delete(arn);
  for (const name of input.LoadBalancerNames ?? []) group.classicBalancerNames.delete(name);
  for (const id of group.members.keys()) for (const balancer of balancers) void balancer.deregisterAll(id);
}

function balancersIn(world: World, { TargetGroupARNs = [], LoadBalancerNames = [] }: Request): Balancer[] {
  const unknown = (what: string) =>
    refuse(invalid(`Provided ${what} may not be valid. Please ensure they exist and try again.`));
  const targetGroups = TargetGroupARNs.map((arn) => world.targetGroups.get(arn) ?? unknown('Target Groups'));
  if (targetGroups.some(({ targetType }) => targetType !== 'instance')) {
    throw invalid(
      "Provided Target Groups have invalid target type. Please ensure all provided Target Groups have target type of 'instance'.",
    );
  }
  return [
    ...targetGroups,
    ...LoadBalancerNames.map((name) => world.classicBalancers.get(name) ?? unknown('Load Balancers')),
  ];
}
