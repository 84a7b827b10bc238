import type * as Elb from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Actions } from '../account';
import { AwsError, refuse, required } from '../errors';
import { arn, randomHex, VPC_ID } from '../names';
import { findTargetGroup } from './target-group-actions';

/** A load balancer of the second generation does nothing but put target groups to use. */
export const loadBalancerActions = {
  CreateLoadBalancer(account, input: Elb.CreateLoadBalancerInput): Elb.CreateLoadBalancerOutput {
    const { Type = 'application', Scheme = 'internet-facing' } = input;
    const name = required(input.Name, 'name');
    const resource = `loadbalancer/${Type === 'network' ? 'net' : 'app'}/${name}/${randomHex(16)}`;
    const LoadBalancerArn = arn('elasticloadbalancing', account.region, resource);
    const balancer = { LoadBalancerArn, LoadBalancerName: name, Type, Scheme, VpcId: VPC_ID };
    account.loadBalancers.set(LoadBalancerArn, balancer);
    return { LoadBalancers: [balancer] };
  },

  DescribeLoadBalancers(account, input: Elb.DescribeLoadBalancersInput): Elb.DescribeLoadBalancersOutput {
    const all = [...account.loadBalancers.values()];
    const find = (key: string) =>
      all.find((each) => each.LoadBalancerName === key || each.LoadBalancerArn === key) ?? refuse(notFound());
    const keys = [...(input.Names ?? []), ...(input.LoadBalancerArns ?? [])];
    return { LoadBalancers: keys.length > 0 ? keys.map(find) : all };
  },

  CreateListener(account, input: Elb.CreateListenerInput): Elb.CreateListenerOutput {
    const LoadBalancerArn = required(input.LoadBalancerArn, 'loadBalancerArn');
    if (!account.loadBalancers.has(LoadBalancerArn)) throw notFound();
    const groups = (input.DefaultActions ?? []).map(({ TargetGroupArn }) => findTargetGroup(account, TargetGroupArn));
    for (const { description } of groups) description.LoadBalancerArns = [LoadBalancerArn];
    return { Listeners: [{ LoadBalancerArn, Port: input.Port, Protocol: input.Protocol }] };
  },

  DeleteLoadBalancer(account, input: Elb.DeleteLoadBalancerInput): void {
    const deleted = required(input.LoadBalancerArn, 'loadBalancerArn');
    account.loadBalancers.delete(deleted);
    for (const { description } of account.targetGroups.values())
      description.LoadBalancerArns = description.LoadBalancerArns.filter((each) => each !== deleted);
  },
} satisfies Actions;

function notFound(): AwsError {
  return new AwsError('LoadBalancerNotFound', 'One or more load balancers not found');
}
