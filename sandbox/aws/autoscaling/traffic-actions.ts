import type * as As from '@aws-sdk/client-auto-scaling';
import type { Balancer } from '../balancers/balancer';
import { invalid, refuse } from '../errors';
import type { Actions, Account } from '../account';
import { findGroup, type Group } from './state';

type Request = Pick<As.CreateAutoScalingGroupType, 'AutoScalingGroupName' | 'TargetGroupARNs' | 'LoadBalancerNames'>;

/** A group's own load balancers, which it keeps filled with its instances. */
export const trafficActions = {
  AttachLoadBalancerTargetGroups: attach,
  AttachLoadBalancers: attach,
  DetachLoadBalancerTargetGroups: detach,
  DetachLoadBalancers: detach,

  DescribeLoadBalancerTargetGroups(account, input: Request): As.DescribeLoadBalancerTargetGroupsResponse {
    const arns = [...findGroup(account, input.AutoScalingGroupName).targetGroupArns];
    return { LoadBalancerTargetGroups: arns.map((arn) => ({ LoadBalancerTargetGroupARN: arn, State: 'InService' })) };
  },

  DescribeLoadBalancers(account, input: Request): As.DescribeLoadBalancersResponse {
    const names = [...findGroup(account, input.AutoScalingGroupName).classicBalancerNames];
    return { LoadBalancers: names.map((name) => ({ LoadBalancerName: name, State: 'InService' })) };
  },
} satisfies Actions;

function attach(account: Account, input: Request): void {
  attachBalancers(account, findGroup(account, input.AutoScalingGroupName), input);
}

export function attachBalancers(account: Account, group: Group, input: Request): void {
  const balancers = balancersIn(account, input);
  for (const arn of input.TargetGroupARNs ?? []) group.targetGroupArns.add(arn);
  for (const name of input.LoadBalancerNames ?? []) group.classicBalancerNames.add(name);
  for (const [id, { state }] of group.members) {
    if (state === 'InService') for (const balancer of balancers) balancer.register(id);
  }
}

function detach(account: Account, input: Request): void {
  const group = findGroup(account, input.AutoScalingGroupName);
  const balancers = balancersIn(account, input);
  for (const arn of input.TargetGroupARNs ?? []) group.targetGroupArns.delete(arn);
  for (const name of input.LoadBalancerNames ?? []) group.classicBalancerNames.delete(name);
  for (const id of group.members.keys()) for (const balancer of balancers) void balancer.deregisterAll(id);
}

function balancersIn(account: Account, { TargetGroupARNs = [], LoadBalancerNames = [] }: Request): Balancer[] {
  const unknown = (what: string) =>
    refuse(invalid(`Provided ${what} may not be valid. Please ensure they exist and try again.`));
  const targetGroups = TargetGroupARNs.map((arn) => account.targetGroups.get(arn) ?? unknown('Target Groups'));
  if (targetGroups.some(({ targetType }) => targetType !== 'instance')) {
    throw invalid(
      "Provided Target Groups have invalid target type. Please ensure all provided Target Groups have target type of 'instance'.",
    );
  }
  return [
    ...targetGroups,
    ...LoadBalancerNames.map((name) => account.classicBalancers.get(name) ?? unknown('Load Balancers')),
  ];
}
