import { type Assumption, needs, open } from './assumption';
import type { Scratch } from './scratch';

/** A target group behind an internal network load balancer. It checks port 22, on which most images listen. */
async function addTargetGroup(scratch: Scratch, delaySeconds: number): Promise<string | undefined> {
  const { elbv2, vpcId, subnets } = scratch.account;
  const named = { Name: scratch.name, Tags: scratch.tags };
  const port = { Protocol: 'TCP', Port: 22 } as const;
  scratch.onRemove('target group', async () => {
    const { TargetGroups = [] } = await elbv2.describeTargetGroups({ Names: [scratch.name] });
    for (const { TargetGroupArn } of TargetGroups) await elbv2.deleteTargetGroup({ TargetGroupArn });
  });
  const { TargetGroups } = await elbv2.createTargetGroup({ ...named, ...port, VpcId: vpcId });
  const TargetGroupArn = TargetGroups?.[0]?.TargetGroupArn;
  const Attributes = [{ Key: 'deregistration_delay.timeout_seconds', Value: String(delaySeconds) }];
  await elbv2.modifyTargetGroupAttributes({ TargetGroupArn, Attributes });

  scratch.onRemove('load balancer', async () => {
    const { LoadBalancers = [] } = await elbv2.describeLoadBalancers({ Names: [scratch.name] });
    for (const { LoadBalancerArn } of LoadBalancers) await elbv2.deleteLoadBalancer({ LoadBalancerArn });
  });
  const Subnets = subnets.map(({ id }) => id);
  const { LoadBalancers } = await elbv2.createLoadBalancer({ ...named, Type: 'network', Scheme: 'internal', Subnets });
  const LoadBalancerArn = LoadBalancers?.[0]?.LoadBalancerArn;
  await elbv2.createListener({ LoadBalancerArn, ...port, DefaultActions: [{ Type: 'forward', TargetGroupArn }] });
  return TargetGroupArn;
}

export const BALANCERS: Assumption[] = [
  open('idleTargetDrain', async (scratch) => {
    const { elbv2, settleMs } = scratch.account;
    await scratch.addGroup();
    const [Id] = await scratch.fill(1);
    const delaySeconds = Math.ceil((20 * settleMs) / 1000);
    const target = { TargetGroupArn: await addTargetGroup(scratch, delaySeconds), Targets: [{ Id }] };
    const isIn = async (...states: string[]) => {
      const { TargetHealthDescriptions } = await elbv2.describeTargetHealth(target);
      return states.includes(TargetHealthDescriptions?.[0]?.TargetHealth?.State ?? 'unused');
    };
    await elbv2.registerTargets(target);
    await scratch.until('the target has been checked', () => isIn('healthy', 'unhealthy'));
    const start = Date.now();
    await elbv2.deregisterTargets(target);
    await scratch.until('the target has drained', () => isIn('unused'));
    return Date.now() - start < delaySeconds * 900 ? 'ends-early' : 'whole-delay';
  }),

  { name: 'nlbLag', assumed: ['under-5m'], trial: needs('a client that sends traffic from inside the VPC') },
];
