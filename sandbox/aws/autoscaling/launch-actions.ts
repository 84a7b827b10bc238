import { isDeepStrictEqual } from 'node:util';
import type * as As from '@aws-sdk/client-auto-scaling';
import type { Account, Actions } from '../account';
import { AwsError, inRange, invalid, noLongerThan, refuse, required, violation } from '../errors';
import { subnetOf, zoneIdOf } from '../names';
import { at } from './activities';
import { nextLaunch } from './launch-source';
import { launch } from './lifecycle';
import { provisionIn } from './provision';
import { findLiveGroup, type Group, type Member } from './state';

const TOKEN_LIFE_MS = 8 * 3600_000;

/** What a client token of LaunchInstances stands for. */
export interface StoredLaunch {
  input: As.LaunchInstancesRequest;
  reply: As.LaunchInstancesResult;
  at: number;
}

export const launchActions = {
  /** A lack of capacity is part of the reply, not an error. A repeat with the same token gets the first reply. */
  LaunchInstances(account, input: As.LaunchInstancesRequest): As.LaunchInstancesResult {
    const token = noLongerThan(required(input.ClientToken, 'clientToken'), 'clientToken', 64);
    if (!/^[\w/-]+$/.test(token))
      throw violation('clientToken', token, 'satisfy regular expression pattern: [A-Za-z0-9\\-_\\/]+');
    const stored = account.launches.get(token);
    if (stored && Date.now() < stored.at + TOKEN_LIFE_MS) {
      if (isDeepStrictEqual(stored.input, input)) return stored.reply;
      throw new AwsError('IdempotentParameterMismatch', 'The client token was used before, with other parameters.');
    }

    const group = findLiveGroup(account, input.AutoScalingGroupName);
    const count = inRange(required(input.RequestedCapacity, 'requestedCapacity'), 'requestedCapacity', 1, 100);
    const zone = parseZone(group, input);
    checkSupported(account, group, zone);
    const outcome = launchIn(account, group, zone, count, input.RetryStrategy === 'retry-with-group-configuration');
    const reply = { AutoScalingGroupName: group.name, ClientToken: token, ...outcome };
    if (outcome.Instances.length > 0 || account.switches.get('failedLaunchToken', group.name) === 'stored')
      account.launches.set(token, { input, reply, at: Date.now() });
    return reply;
  },
} satisfies Actions;

function parseZone(group: Group, input: As.LaunchInstancesRequest): string {
  const { AvailabilityZones = [], AvailabilityZoneIds = [], SubnetIds = [] } = input;
  if (AvailabilityZones.length > 0 && AvailabilityZoneIds.length > 0)
    throw invalid('AvailabilityZones and AvailabilityZoneIds cannot be specified together.');
  const named = (values: string[], field: string, spell: (zone: string) => string) =>
    noLongerThan(values, field, 1).map(
      (value) =>
        group.zones.find((zone) => spell(zone) === value) ??
        refuse(invalid(`${value} is not configured for Auto Scaling group ${group.name}.`)),
    );
  const zones = new Set([
    ...named(AvailabilityZones, 'availabilityZones', String),
    ...named(AvailabilityZoneIds, 'availabilityZoneIds', zoneIdOf),
    ...named(SubnetIds, 'subnetIds', subnetOf),
  ]);
  const [zone, another] = zones.size > 0 ? zones : group.zones;
  if (zone === undefined || another !== undefined)
    throw invalid('Specify exactly one Availability Zone or subnet for a group that has several.');
  return zone;
}

function checkSupported({ switches, interference }: Account, group: Group, zone: string): void {
  if (group.warmPool)
    throw new AwsError('UnsupportedOperation', 'LaunchInstances is not supported for a group with a warm pool.');
  if (group.source.LaunchConfigurationName !== undefined)
    throw invalid('LaunchInstances is not supported for a group that uses a launch configuration.');
  const { OnDemandBaseCapacity: base = 0, OnDemandPercentageAboveBaseCapacity: share = 100 } =
    group.source.MixedInstancesPolicy?.InstancesDistribution ?? {};
  if (share < 100 && (share > 0 || base > 0))
    throw invalid('LaunchInstances is not supported for a group that mixes On-Demand and Spot Instances.');
  if (group.suspended.has('Launch') && switches.get('launchWhileSuspended', group.name) === 'refused')
    throw invalid('Cannot launch instances while the Launch process is suspended.');
  const isShifted = interference.get(group.name)?.shiftedZone === zone;
  if (isShifted && switches.get('launchInShiftedZone', group.name) === 'refused')
    throw invalid(`Cannot launch instances in ${zone} during a zonal shift away from it.`);
}

function launchIn(account: Account, group: Group, zone: string, count: number, retries: boolean) {
  const fitting = makeRoom(account, group, count);
  const cause = at(`an instance was launched in ${zone} in response to a user request`);
  const members: Member[] = [];
  let failure = fitting < count ? new AwsError('ValidationError', aboveMaximum(group, count)) : undefined;
  while (members.length < fitting) {
    const result = provisionIn(account, group, zone, cause);
    if (result instanceof AwsError) {
      failure = result;
      if (retries && result.code === 'InsufficientInstanceCapacity') group.desired += fitting - members.length;
      break;
    }
    members.push(result);
  }

  const raises = account.switches.get('launchRaisesDesired', group.name);
  if (raises === 'at-once') group.desired += members.length;
  for (const member of members) {
    if (raises === 'when-in-service') member.extra = { reason: 'uncounted' };
    void launch(account, group, member, cause);
  }
  const placement = placementOf(account, group, zone);
  return {
    Instances: members.length > 0 ? [{ ...placement, InstanceIds: members.map(({ machine }) => machine.id) }] : [],
    Errors: failure ? [{ ...placement, ErrorCode: failure.code, ErrorMessage: failure.message }] : [],
  };
}

/** How many of the instances may be launched. */
function makeRoom(account: Account, group: Group, count: number): number {
  const uncounted = [...group.members.values()].filter(({ extra }) => extra?.reason === 'uncounted').length;
  const room = Math.max(0, group.max - group.desired - uncounted);
  if (count <= room) return count;
  switch (account.switches.get('launchAtMaximum', group.name)) {
    case 'refused':
      throw invalid(aboveMaximum(group, count));
    case 'launches-what-fits':
      return room;
    case 'raises-maximum':
      group.max += count - room;
      return count;
  }
}

function aboveMaximum({ name, max }: Group, count: number): string {
  return `A requested capacity of ${count} would take AutoScalingGroup ${name} above its max value ${max}.`;
}

function placementOf(account: Account, group: Group, zone: string): Omit<As.InstanceCollection, 'InstanceIds'> {
  const place = { SubnetId: subnetOf(zone), AvailabilityZone: zone, AvailabilityZoneId: zoneIdOf(zone) };
  try {
    const { instanceType, spot } = nextLaunch(account, group).spec;
    return { InstanceType: instanceType, MarketType: spot ? 'Spot' : 'OnDemand', ...place };
  } catch (error) {
    // The template or its image has gone, which the reply's errors say.
    if (error instanceof AwsError) return place;
    throw error;
  }
}
