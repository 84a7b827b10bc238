import { createMachine } from '../ec2/machines';
import { AwsError } from '../errors';
import type { World } from '../world';
import { at, causedByRequests, endActivity, startActivity } from './activities';
import { failedCheck } from './health';
import { nextLaunch } from './launch-source';
import { enlist, launch, launchIntoWarmPool, returnToWarmPool, terminate } from './lifecycle';
import { chooseForScaleIn, emptiestZone, isUnbalanced } from './placement';
import { activeMembers, isActive, isTerminating, isWarm, type Group, type Member } from './state';

const TICK_MS = 50;
const LAUNCH_RETRY_MS = 1000;
/** How long a quiet group stays unbalanced before it is rebalanced. */
const REBALANCE_AFTER_MS = 2000;

const DIFFERENCE = 'in response to a difference between desired and actual capacity';

/** Auto Scaling's control loop. As in AWS, a call only changes the numbers, and instances follow a little later. */
export function startScaler(world: World): void {
  world.clock.every(TICK_MS, () => {
    for (const group of world.groups.values()) {
      if (group.deleting) {
        dismantle(world, group);
        continue;
      }
      replaceUnhealthy(world, group);
      scaleOut(world, group);
      scaleIn(world, group);
      rebalance(world, group);
      sizeWarmPool(world, group);
      if (activeMembers(group).length === group.desired) group.requests = [];
    }
  });
}

function replaceUnhealthy(world: World, group: Group): void {
  if (group.suspended.has('ReplaceUnhealthy') || group.suspended.has('Terminate')) return;
  for (const member of group.members.values()) {
    const check = (isActive(member) || isPooled(member)) && failedCheck(world, group, member);
    if (check) terminate(world, group, member, at(`an instance was taken out of service in response to ${check}`));
  }
}

function scaleOut(world: World, group: Group): void {
  const active = activeMembers(group);
  if (active.length >= group.desired || group.suspended.has('Launch')) return;
  const started = at(
    `an instance was started ${DIFFERENCE}, increasing the capacity from ${active.length} to ${group.desired}`,
  );
  const cause = causedByRequests(group, started);
  const warm = [...group.members.values()].filter(isResting);
  while (active.length < group.desired) {
    const zone = emptiestZone(group, active);
    const [fromPool] = warm.splice(
      Math.max(
        0,
        warm.findIndex(({ machine }) => machine.zone === zone),
      ),
      1,
    );
    const member = fromPool ?? provision(world, group, zone, cause);
    if (!member) return;
    void launch(world, group, member, cause);
    active.push(member);
  }
}

function scaleIn(world: World, group: Group): void {
  const active = activeMembers(group).filter((member) => !member.rebalancing);
  if (active.length <= group.desired || group.suspended.has('Terminate')) return;
  const shrinking = at(
    `an instance was taken out of service ${DIFFERENCE}, shrinking the capacity from ${active.length} to ${group.desired}`,
  );
  while (active.length > group.desired) {
    const member = chooseForScaleIn(group, active);
    if (!member) reportAllProtected(group);
    // A chosen instance that is still launching is left to finish first.
    if (member?.state !== 'InService') return;
    const cause = causedByRequests(group, shrinking, at(`instance ${member.machine.id} was selected for termination`));
    if (group.warmPool?.InstanceReusePolicy?.ReuseOnScaleIn) void returnToWarmPool(world, group, member, cause);
    else terminate(world, group, member, cause);
    active.splice(active.indexOf(member), 1);
  }
}

function reportAllProtected(group: Group): void {
  if (group.requests.length === 0) return;
  const message = 'Could not scale to desired capacity because all remaining instances are protected from scale-in.';
  endActivity(startActivity(group, message, causedByRequests(group)), 'Cancelled', message);
  group.requests = [];
}

export function isDueForRebalancing(world: World, group: Group): boolean {
  const members = [...group.members.values()].filter((member) => !isWarm(member));
  const quiet = members.length === group.desired && members.every(({ state }) => state === 'InService');
  const { zone: forcedZone, noCapacity } = world.interference.get(group.name) ?? {};
  const allowed = !group.suspended.has('AZRebalance') && !group.suspended.has('Launch') && !forcedZone && !noCapacity;
  return quiet && allowed && isUnbalanced(group, members);
}

/** It launches first, above the maximum if need be. Once that instance is in service, `scaleIn` removes the surplus. */
function rebalance(world: World, group: Group): void {
  group.unbalancedSince = isDueForRebalancing(world, group) ? (group.unbalancedSince ?? Date.now()) : undefined;
  if (group.unbalancedSince === undefined || Date.now() < group.unbalancedSince + REBALANCE_AFTER_MS) return;

  const zone = emptiestZone(group, activeMembers(group));
  const cause = at(
    `instances were launched to balance instances in zones ${zone} with other zones ` +
      'resulting in more than desired number of instances in the group',
  );
  const member = provision(world, group, zone, cause);
  if (!member) return;
  member.rebalancing = true;
  group.requests.push(cause);
  void launch(world, group, member, cause);
}

function sizeWarmPool(world: World, group: Group): void {
  if (!group.warmPool) return;
  const { MinSize = 0, MaxGroupPreparedCapacity = group.max, Status } = group.warmPool;
  const size = Status === 'PendingDelete' ? 0 : Math.max(MinSize, MaxGroupPreparedCapacity - group.desired);
  const pool = [...group.members.values()].filter(isPooled);
  const change = (verb: string, direction: string) =>
    at(`an instance was ${verb} in response to ${direction} in warm pool size from ${pool.length} to ${size}`);

  if (pool.length > size && !group.suspended.has('Terminate')) {
    const cause = change('taken out of service', 'a decrease');
    for (const member of pool.filter(isResting).slice(0, pool.length - size)) terminate(world, group, member, cause);
  }
  const cause = change('launched', 'an increase');
  while (pool.length < size && !group.suspended.has('Launch')) {
    const member = provision(world, group, emptiestZone(group, pool), cause);
    if (!member) break;
    void launchIntoWarmPool(world, group, member, cause);
    pool.push(member);
  }
  if (Status === 'PendingDelete' && ![...group.members.values()].some(isWarm)) group.warmPool = undefined;
}

function dismantle(world: World, group: Group): void {
  for (const member of group.members.values()) {
    if (isTerminating(member) && member.activity) continue;
    terminate(
      world,
      group,
      member,
      at('an instance was taken out of service in response to the deletion of its group'),
    );
  }
  if (group.members.size === 0) world.groups.delete(group.name);
}

/** Gets an instance from EC2, or records why it could not. */
function provision(world: World, group: Group, preferredZone: string, cause: string): Member | undefined {
  if (Date.now() < group.retryAt) return undefined;
  const { zone = preferredZone, noCapacity } = world.interference.get(group.name) ?? {};
  try {
    const { blueprint, source } = nextLaunch(world, group);
    if (noCapacity) throw insufficientCapacity(blueprint.instanceType, zone);
    return enlist(group, createMachine(world, blueprint, zone), source);
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    const reason = `${error.message.replace(/\.$/, '')}. Launching EC2 instance failed.`;
    endActivity(
      startActivity(group, `Launching a new EC2 instance.  Status Reason: ${reason}`, cause, zone),
      'Failed',
      reason,
    );
    group.retryAt = Date.now() + LAUNCH_RETRY_MS;
    return undefined;
  }
}

function insufficientCapacity(instanceType: string, zone: string): AwsError {
  return new AwsError(
    'InsufficientInstanceCapacity',
    'Could not launch On-Demand Instances. InsufficientInstanceCapacity - ' +
      `We currently do not have sufficient ${instanceType} capacity in the Availability Zone you requested (${zone}). ` +
      'Our system will be working on provisioning additional capacity.',
  );
}

/** In the warm pool or on its way there. */
function isPooled(member: Member): boolean {
  return isWarm(member) && !isTerminating(member);
}

function isResting(member: Member): boolean {
  return isWarm(member) && member.activity === undefined;
}
