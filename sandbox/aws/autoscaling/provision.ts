import { type Account, delayOf } from '../account';
import { createMachine } from '../ec2/machines';
import { AwsError } from '../errors';
import { endActivity, startActivity } from './activities';
import { nextLaunch } from './launch-source';
import { addMember } from './lifecycle';
import { zonesByNeed } from './placement';
import type { Group, Member } from './state';

/** Gets an instance from EC2 in exactly this zone. A failure is recorded as a scaling activity, and returned. */
export function provisionIn(account: Account, group: Group, zone: string, cause: string): Member | AwsError {
  try {
    const { spec, source } = nextLaunch(account, group);
    if (!hasCapacity(account, group, zone)) throw insufficientCapacity(spec.instanceType, zone);
    return addMember(group, createMachine(account, spec, zone, group.name), source);
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    const reason = `${error.message.replace(/\.$/, '')}. Launching EC2 instance failed.`;
    const activity = startActivity(group, `Launching a new EC2 instance.  Status Reason: ${reason}`, cause, zone);
    endActivity(activity, 'Failed', reason);
    return error;
  }
}

/** As the group launches by itself: in the zone that has the fewest `peers`, and failing that in the next. */
export function provision(account: Account, group: Group, peers: Member[], cause: string): Member | undefined {
  if (Date.now() < group.retryAt) return undefined;
  for (const zone of zonesToTry(account, group, peers)) {
    const result = provisionIn(account, group, zone, cause);
    if (!(result instanceof AwsError)) return result;
    if (!group.zones.some((other) => hasCapacity(account, group, other))) break;
    if (result.code !== 'InsufficientInstanceCapacity') break;
  }
  group.retryAt = Date.now() + delayOf(account, 'launchRetryMs', group.name);
  return undefined;
}

function hasCapacity(account: Account, group: Group, zone: string): boolean {
  const { noCapacity = [] } = account.interference.get(group.name) ?? {};
  return !noCapacity.includes(zone);
}

function zonesToTry(account: Account, group: Group, peers: Member[]): string[] {
  const { zone: forced, shiftedZone } = account.interference.get(group.name) ?? {};
  if (forced !== undefined) return [forced];
  const zones = zonesByNeed(group, peers).filter((zone) => zone !== shiftedZone);
  const strategy = group.settings.AvailabilityZoneDistribution?.CapacityDistributionStrategy;
  return strategy === 'balanced-only' ? zones.slice(0, 1) : zones;
}

function insufficientCapacity(instanceType: string, zone: string): AwsError {
  return new AwsError(
    'InsufficientInstanceCapacity',
    'Could not launch On-Demand Instances. InsufficientInstanceCapacity - ' +
      `We currently do not have sufficient ${instanceType} capacity in the Availability Zone you requested (${zone}). ` +
      'Our system will be working on provisioning additional capacity.',
  );
}
