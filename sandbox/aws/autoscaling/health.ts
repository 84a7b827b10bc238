import type { Account } from '../account';
import { attachedBalancers } from './member-activity';
import type { Group, Member } from './state';

/** The check that the member fails, if any, in the words of a scaling activity. */
export function failedCheck(account: Account, group: Group, member: Member): string | undefined {
  if (member.state === 'Standby') return undefined;
  if (member.markedUnhealthy) return 'a user health-check';
  if (group.suspended.has('HealthCheck')) return undefined;
  if (Date.now() >= member.machine.missedAt) return 'an EC2 health check indicating it has been terminated or stopped';
  return failsBalancerCheck(account, group, member) ? 'an ELB system health check failure' : undefined;
}

/** With ELB health checks, an instance that somebody takes out of one of the group's load balancers is unhealthy. */
function failsBalancerCheck(account: Account, group: Group, { state, inServiceSince = 0, machine }: Member): boolean {
  const { HealthCheckType, HealthCheckGracePeriod } = group.settings;
  if (state !== 'InService' || !HealthCheckType.includes('ELB') || group.suspended.has('AddToLoadBalancer'))
    return false;
  if (Date.now() < inServiceSince + HealthCheckGracePeriod * 1000) return false;
  return attachedBalancers(account, group).some((balancer) => !balancer.serves(machine.id));
}
