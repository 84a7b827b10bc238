import { controlTargets, localBackend } from '../controllers/targets';
import type { KubeObject } from '../kubernetes/types';
import type { Systems } from '../systems';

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
  /** `TCP` is a network load balancer's, and `HTTP` an application load balancer's. Default `TCP`. */
  protocol?: 'TCP' | 'HTTP';
  /** A group whose Nodes a controller keeps registered, the new ones too. Default none. */
  controllerFor?: string;
  /** Whether that controller deregisters a Node that gets the exclusion label. Default true. */
  obeysExclusion?: boolean;
  /** Makes it the target group of a Service with `externalTrafficPolicy: Local` for these pods. Default none. */
  local?: { namespace: string; app: string };
  /** Whether a load balancer uses it. Default true. */
  inUse?: boolean;
  /** Whether its health checks are on. Default true. */
  checked?: boolean;
}

const NODE_PORT = 30080;

/** Returns the target group's ARN, once the targets that it starts with have had their first check. */
export async function addTargetGroup(systems: Systems, spec: TargetGroupSpec): Promise<string> {
  const { aws } = systems;
  const { name, nodes = [], drainSeconds = 1, attachTo, controllerFor, obeysExclusion = true, local } = spec;
  const service = local && (await addLocalService(systems, name, local));
  const ports = service ? [service.Port] : (spec.ports ?? [NODE_PORT]);
  const created = await aws.call('elbv2', 'CreateTargetGroup', {
    Name: name,
    Protocol: spec.protocol ?? 'TCP',
    Port: ports[0],
    TargetType: 'instance',
    VpcId: aws.vpcId,
    HealthCheckEnabled: spec.checked,
    ...service,
  });
  const [{ TargetGroupArn }] = created.TargetGroups as [{ TargetGroupArn: string }];
  await aws.call('elbv2', 'ModifyTargetGroupAttributes', {
    TargetGroupArn,
    Attributes: [{ Key: 'deregistration_delay.timeout_seconds', Value: String(drainSeconds) }],
  });
  if (spec.inUse === false) aws.removeLoadBalancer(name);

  const change = (verb: string, ...ids: string[]) => {
    const Targets = ids.flatMap((Id) => ports.map((Port) => ({ Id, Port })));
    return aws.call('elbv2', `${verb}Targets`, { TargetGroupArn, Targets });
  };
  const restoreTimings = aws.setTimings({ nlbRegisterMs: 0, albRegisterMs: 0 }, name);
  if (nodes.length > 0) await change('Register', ...nodes.map(({ instanceId }) => instanceId));
  if (controllerFor) controlTargets(systems, { group: controllerFor, obeysExclusion }, change);
  if (attachTo) {
    const params = { AutoScalingGroupName: attachTo, TargetGroupARNs: [TargetGroupArn] };
    await aws.call('autoscaling', 'AttachLoadBalancerTargetGroups', params);
  }
  restoreTimings();
  return TargetGroupArn;
}

/** Returns the settings that a controller gives the Service's target group. */
async function addLocalService(systems: Systems, name: string, { namespace, app }: { namespace: string; app: string }) {
  type Service = KubeObject & { spec: { healthCheckNodePort: number; ports: [{ nodePort: number }] } };
  const { spec } = await systems.kube.apply<Service>({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace },
    spec: { type: 'LoadBalancer', externalTrafficPolicy: 'Local', selector: { app }, ports: [{ port: 80 }] },
  });
  systems.aws.setBackends((instanceId) => localBackend(systems, namespace, app, instanceId), name);
  return {
    Port: spec.ports[0].nodePort,
    HealthCheckProtocol: 'HTTP',
    HealthCheckPort: String(spec.healthCheckNodePort),
    HealthCheckPath: '/healthz',
    Tags: [{ Key: 'kubernetes.io/service-name', Value: `${namespace}/${name}` }],
  };
}

/** Returns the load balancer's name. */
export async function addClassicBalancer({ aws }: Systems, spec: BalancerSpec): Promise<string> {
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
