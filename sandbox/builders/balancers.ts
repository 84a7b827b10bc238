import type { World } from '../world';

export interface BalancerSpec {
  name: string;
  /** Registered directly, as a Kubernetes controller does. Default none. */
  nodes?: { instanceId: string }[];
  /** A group to attach it to, so that Auto Scaling registers and deregisters the instances. Default none. */
  attachTo?: string;
  /** How long a deregistered target drains. Default 1. */
  drainSeconds?: number;
}

export interface TargetGroupSpec extends BalancerSpec {
  /** Each node is registered on every one. Default `[30080]`. */
  ports?: number[];
}

const NODE_PORT = 30080;

/** Returns the target group's ARN. */
export async function addTargetGroup({ aws }: World, spec: TargetGroupSpec): Promise<string> {
  const { name, nodes = [], ports = [NODE_PORT], drainSeconds = 1, attachTo } = spec;
  const created = await aws.call('elbv2', 'CreateTargetGroup', {
    Name: name,
    Protocol: 'TCP',
    Port: ports[0],
    TargetType: 'instance',
    VpcId: aws.vpcId,
  });
  const [{ TargetGroupArn }] = created.TargetGroups as [{ TargetGroupArn: string }];
  await aws.call('elbv2', 'ModifyTargetGroupAttributes', {
    TargetGroupArn,
    Attributes: [{ Key: 'deregistration_delay.timeout_seconds', Value: String(drainSeconds) }],
  });
  if (nodes.length > 0) {
    const Targets = nodes.flatMap(({ instanceId }) => ports.map((Port) => ({ Id: instanceId, Port })));
    await aws.call('elbv2', 'RegisterTargets', { TargetGroupArn, Targets });
  }
  if (attachTo) {
    const params = { AutoScalingGroupName: attachTo, TargetGroupARNs: [TargetGroupArn] };
    await aws.call('autoscaling', 'AttachLoadBalancerTargetGroups', params);
  }
  return TargetGroupArn;
}

/** Returns the load balancer's name. */
export async function addClassicBalancer({ aws }: World, spec: BalancerSpec): Promise<string> {
  const { name: LoadBalancerName, nodes = [], drainSeconds = 1, attachTo } = spec;
  await aws.call('elb', 'CreateLoadBalancer', {
    LoadBalancerName,
    AvailabilityZones: aws.zones,
    Listeners: [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: NODE_PORT }],
  });
  await aws.call('elb', 'ModifyLoadBalancerAttributes', {
    LoadBalancerName,
    LoadBalancerAttributes: { ConnectionDraining: { Enabled: drainSeconds > 0, Timeout: Math.max(drainSeconds, 1) } },
  });
  if (nodes.length > 0) {
    const Instances = nodes.map(({ instanceId }) => ({ InstanceId: instanceId }));
    await aws.call('elb', 'RegisterInstancesWithLoadBalancer', { LoadBalancerName, Instances });
  }
  if (attachTo) {
    const params = { AutoScalingGroupName: attachTo, LoadBalancerNames: [LoadBalancerName] };
    await aws.call('autoscaling', 'AttachLoadBalancers', params);
  }
  return LoadBalancerName;
}
