import { type Account, delayOf } from '../account';
import { at, causedByRequests, endActivity, startActivity } from './activities';
import { failedCheck } from './health';
import { launch, launchIntoWarmPool, returnToWarmPool, terminate } from './lifecycle';
import { chooseForScaleIn, emptiestZone, isUnbalanced } from './placement';
import { provision } from './provision';
import { advanceRefresh } from './refresh-actions';
import { launchReplacements, maintenancePolicyOf, replace } from './replacements';
import { runScheduledActions } from './scaling-actions';
import { activeMembers, isActive, isTerminating, isWarm, type Group, type Member } from './state';

const TICK_MS = 50;

const DIFFERENCE = 'in response to a difference between desired and actual capacity';

/** Auto Scaling's control loop. As in AWS, a call only changes the numbers, and instances follow a little later. */
export function startScaler(account: Account): void {
  account.clock.every(TICK_MS, () => {
    for (const group of account.groups.values()) {
      if (group.deleting) {
        emptyAndDelete(account, group);
        continue;
      }
      runScheduledActions(group);
      replaceUnhealthy(account, group);
      advanceRefresh(account, group);
      launchReplacements(account, group);
      scaleOut(account, group);
      scaleIn(account, group);
      rebalance(account, group);
      sizeWarmPool(account, group);
      if (activeMembers(group).length === group.desired) group.requests = [];
    }
  });
}

function replaceUnhealthy(account: Account, group: Group): void {
  if (group.suspended.has('ReplaceUnhealthy') || group.suspended.has('Terminate')) return;
  for (const member of group.members.values()) {
    const check = (isActive(member) || isPooled(member)) && failedCheck(account, group, member);
    if (!check) continue;
    const cause = at(`an instance was taken out of service in response to ${check}`);
    replace(account, group, member, cause, maintenancePolicyOf(account, group));
  }
}

function scaleOut(account: Account, group: Group): void {
  const active = activeMembers(group).filter(({ extra }) => !extra || extra.reason === 'rebalancing');
  if (!isDue(account, group, 'scaleOutMs', active.length < group.desired && !group.suspended.has('Launch'))) return;
  const started = at(
    `an instance was started ${DIFFERENCE}, increasing the capacity from ${active.length} to ${group.desired}`,
  );
  const cause = causedByRequests(group, started);
  const warm = [...group.members.values()].filter(isIdleInPool);
  while (active.length < group.desired) {
    const zone = emptiestZone(group, active);
    const [fromPool] = warm.splice(
      Math.max(
        0,
        warm.findIndex(({ machine }) => machine.zone === zone),
      ),
      1,
    );
    const member = fromPool ?? provision(account, group, active, cause);
    if (!member) return;
    void launch(account, group, member, cause);
    active.push(member);
  }
}

function scaleIn(account: Account, group: Group): void {
  const active = activeMembers(group).filter((member) => !member.extra);
  if (!isDue(account, group, 'scaleInMs', active.length > group.desired && !group.suspended.has('Terminate'))) return;
  const shrinking = at(
    `an instance was taken out of service ${DIFFERENCE}, shrinking the capacity from ${active.length} to ${group.desired}`,
  );
  while (active.length > group.desired) {
    const member = chooseForScaleIn(group, active);
    if (!member) reportAllProtected(group);
    // A chosen instance that is still launching is left to finish first.
    if (member?.state !== 'InService') return;
    const cause = causedByRequests(group, shrinking, at(`instance ${member.machine.id} was selected for termination`));
    if (group.warmPool?.InstanceReusePolicy?.ReuseOnScaleIn) void returnToWarmPool(account, group, member, cause);
    else terminate(account, group, member, cause);
    active.splice(active.indexOf(member), 1);
  }
}

function reportAllProtected(group: Group): void {
  if (group.requests.length === 0) return;
  const message = 'Could not scale to desired capacity because all remaining instances are protected from scale-in.';
  endActivity(startActivity(group, message, causedByRequests(group)), 'Cancelled', message);
  group.requests = [];
}

export function isDueForRebalancing(account: Account, group: Group): boolean {
  const members = [...group.members.values()].filter((member) => !isWarm(member) && member.state !== 'Standby');
  const quiet = members.length === group.desired && members.every(({ state }) => state === 'InService');
  const { zone: forcedZone, noCapacity = [], shiftedZone } = account.interference.get(group.name) ?? {};
  const canLaunch = !forcedZone && ![...noCapacity, shiftedZone].includes(emptiestZone(group, members));
  const allowed = !group.suspended.has('AZRebalance') && !group.suspended.has('Launch') && canLaunch;
  return quiet && allowed && isUnbalanced(group, members);
}

/** It launches first, above the maximum if need be. Once that instance is in service, `scaleIn` removes the surplus. */
function rebalance(account: Account, group: Group): void {
  if (!isDue(account, group, 'rebalanceMs', isDueForRebalancing(account, group))) return;

  const zone = emptiestZone(group, activeMembers(group));
  const cause = at(
    `instances were launched to balance instances in zones ${zone} with other zones ` +
      'resulting in more than desired number of instances in the group',
  );
  const member = provision(account, group, activeMembers(group), cause);
  if (!member) return;
  member.extra = { reason: 'rebalancing' };
  group.requests.push(cause);
  void launch(account, group, member, cause);
}

function sizeWarmPool(account: Account, group: Group): void {
  if (!group.warmPool) return;
  const { MinSize = 0, MaxGroupPreparedCapacity = group.max, Status } = group.warmPool;
  const size = Status === 'PendingDelete' ? 0 : Math.max(MinSize, MaxGroupPreparedCapacity - group.desired);
  const pool = [...group.members.values()].filter(isPooled);
  const change = (verb: string, direction: string) =>
    at(`an instance was ${verb} in response to ${direction} in warm pool size from ${pool.length} to ${size}`);

  if (pool.length > size && !group.suspended.has('Terminate')) {
    const cause = change('taken out of service', 'a decrease');
    for (const member of pool.filter(isIdleInPool).slice(0, pool.length - size))
      terminate(account, group, member, cause);
  }
  const cause = change('launched', 'an increase');
  while (pool.length < size && !group.suspended.has('Launch')) {
    const member = provision(account, group, pool, cause);
    if (!member) break;
    void launchIntoWarmPool(account, group, member, cause);
    pool.push(member);
  }
  if (Status === 'PendingDelete' && ![...group.members.values()].some(isWarm)) group.warmPool = undefined;
}

function emptyAndDelete(account: Account, group: Group): void {
  for (const member of group.members.values()) {
    if (isTerminating(member) && member.activity) continue;
    terminate(
      account,
      group,
      member,
      at('an instance was taken out of service in response to the deletion of its group'),
    );
  }
  if (group.members.size === 0) account.groups.delete(group.name);
}

/** The loop acts on a difference only once it has lasted for a while. */
function isDue(account: Account, group: Group, delay: keyof Group['dueAt'], differs: boolean): boolean {
  const dueAt = differs ? (group.dueAt[delay] ?? Date.now() + delayOf(account, delay, group.name)) : undefined;
  group.dueAt[delay] = dueAt;
  return dueAt !== undefined && Date.now() >= dueAt;
}

/** In the warm pool or on its way there. */
function isPooled(member: Member): boolean {
  return isWarm(member) && !isTerminating(member);
}

function isIdleInPool(member: Member): boolean {
  return isWarm(member) && member.activity === undefined;
}
