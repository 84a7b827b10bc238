import type { Account } from '../account';
import { isGone, type Machine } from '../ec2/state';
import { at } from './activities';
import { launch, terminate } from './lifecycle';
import { provision } from './provision';
import { activeMembers, isActive, type Group, type Member } from './state';

export interface HealthyRange {
  MinHealthyPercentage: number;
  MaxHealthyPercentage: number;
}

/** The group's maintenance policy, or the one that the account's setting gives it. */
export function maintenancePolicyOf(account: Account, group: Group): HealthyRange {
  const launchesFirst = account.accountSettings.get('launchBeforeTerminate') === 'enabled';
  const { MinHealthyPercentage = launchesFirst ? 100 : 90, MaxHealthyPercentage = launchesFirst ? 110 : 100 } =
    group.settings.InstanceMaintenancePolicy ?? {};
  return { MinHealthyPercentage, MaxHealthyPercentage };
}

/** Terminates the member now, or once its replacement is in service if the group must keep all of its capacity. */
export function replace(account: Account, group: Group, member: Member, cause: string, range: HealthyRange): void {
  const launchesFirst = range.MinHealthyPercentage >= 100 && member.state === 'InService' && !isGone(member.machine);
  if (launchesFirst) member.replacement ??= { cause, maxHealthyPercentage: range.MaxHealthyPercentage };
  else terminate(account, group, member, cause);
}

export function rebalanceCapacity(account: Account, machine: Machine): void {
  const group = account.groups.get(machine.group ?? '');
  const member = group?.members.get(machine.id);
  if (!group?.settings.CapacityRebalance || member?.state !== 'InService') return;
  const cause = at('an instance was taken out of service in response to an EC2 instance rebalance recommendation');
  replace(account, group, member, cause, { MinHealthyPercentage: 100, MaxHealthyPercentage: 110 });
}

/** These launches leave desired capacity as it is, and may pass the maximum. */
export function launchReplacements(account: Account, group: Group): void {
  const awaited = new Set<string>();
  for (const member of group.members.values()) {
    if (member.extra?.reason !== 'replacing') continue;
    const replaced = group.members.get(member.extra.replaces);
    // Somebody else has taken the old instance away, so the new one counts from now on.
    if (replaced && isActive(replaced)) awaited.add(replaced.machine.id);
    else member.extra = undefined;
  }
  if (group.suspended.has('Launch')) return;

  for (const old of activeMembers(group)) {
    if (!old.replacement || awaited.has(old.machine.id)) continue;
    const most = Math.max(group.desired + 1, Math.ceil((group.desired * old.replacement.maxHealthyPercentage) / 100));
    if (activeMembers(group).length >= most) continue;
    const cause = at(`an instance was launched to replace ${old.machine.id} before its termination`);
    const staying = activeMembers(group).filter((each) => each !== old && !awaited.has(each.machine.id));
    const member = provision(account, group, staying, cause);
    if (!member) return;
    member.extra = { reason: 'replacing', replaces: old.machine.id };
    awaited.add(old.machine.id);
    void launch(account, group, member, cause);
  }
}
