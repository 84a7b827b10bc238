import type { InstanceState, LoadBalancerDescription } from '@aws-sdk/client-elastic-load-balancing';
import type { TargetGroup, TargetHealthDescription } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Balancer, Target } from '../../../model/balancers/balancer';

const STATES: Record<string, Target['state'] | undefined> = {
  initial: 'initial',
  healthy: 'healthy',
  unavailable: 'unchecked',
  unused: 'unused',
  draining: 'draining',
};

export function fromTargetGroup(group: TargetGroup): Balancer & { vpcId?: string } {
  const { TargetGroupArn: arn = '', LoadBalancerArns = [], HealthCheckPath: path, HealthCheckPort } = group;
  const port = Number(HealthCheckPort);
  return {
    place: { type: 'target-group', arn },
    vpcId: group.VpcId,
    isNetwork: LoadBalancerArns.some((each) => each.includes(':loadbalancer/net/')),
    ports: [],
    healthCheck: path && port ? { port, path } : undefined,
  };
}

export function fromClassic(balancer: LoadBalancerDescription): Balancer & { instances: string[] } {
  const { LoadBalancerName: name = '', ListenerDescriptions = [], Instances = [], HealthCheck } = balancer;
  const [, port, path] = /^HTTPS?:(\d+)(\/.*)$/i.exec(HealthCheck?.Target ?? '') ?? [];
  return {
    place: { type: 'classic-elb', name },
    instances: Instances.flatMap(({ InstanceId }) => InstanceId ?? []),
    isNetwork: false,
    ports: ListenerDescriptions.flatMap(({ Listener }) => Listener?.InstancePort ?? []),
    healthCheck: path ? { port: Number(port), path } : undefined,
  };
}

/** `unhealthy.draining` is still registered, and so counts as unhealthy. */
export function fromTargetHealth({ Target, TargetHealth }: TargetHealthDescription): Target {
  const state = STATES[TargetHealth?.State ?? ''] ?? 'unhealthy';
  return { instanceId: Target?.Id ?? '', port: Target?.Port, state, why: TargetHealth?.Description };
}

/** A classic load balancer tells most states apart in its description alone. */
export function fromInstanceHealth({ InstanceId = '', State, Description: why = '' }: InstanceState): Target {
  const target = (state: Target['state']) => ({ instanceId: InstanceId, state, why });
  if (/not currently registered|Availability Zone/.test(why)) return target('unused');
  if (why.includes('deregistration currently in progress')) return target('draining');
  if (State === 'InService') return target('healthy');
  return target(/registration is still in progress|not passed the configured/.test(why) ? 'initial' : 'unhealthy');
}
