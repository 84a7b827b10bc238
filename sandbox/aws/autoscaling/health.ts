import { isGone } from '../ec2/state';
import type { World } from '../world';
import { attachedBalancers } from './journey';
import type { Group, Member } from './state';

/** The check that the member fails, if any, in the words of a scaling activity. */
export function failedCheck(world: World, group: Group, member: Member): string | undefined {
  if (member.markedUnhealthy) return 'a user health-check';
  if (group.suspended.has('HealthCheck')) return undefined;
  if (isGone(member.machine)) return 'an EC2 health check indicating it has been terminated or stopped';
  return failsBalancerCheck(world, group, member) ? 'an ELB system health check failure' : undefined;
}

/** With ELB health checks, an instance that somebody takes out of one of the group's load balancers is unhealthy. */
function failsBalancerCheck(world: World, group: Group, { state, inServiceSince = 0, machine }: Member): boolean {
  const { HealthCheckType, HealthCheckGracePeriod } = group.settings;
  if (state !== 'InService' || !HealthCheckType.includes('ELB') || group.suspended.has('AddToLoadBalancer'))
    return false;
  if (Date.now() < inServiceSince + HealthCheckGracePeriod * 1000) return false;
  return attachedBalancers(world, group).some((balancer) => !balancer.serves(machine.id));
}
