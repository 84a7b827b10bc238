import { randomUUID } from 'node:crypto';
import type * as As from '@aws-sdk/client-auto-scaling';
import { type Account, type Actions, delayOf } from '../account';
import { AwsError, invalid, refuse } from '../errors';
import { at } from './activities';
import { pageOf } from './describe';
import { parseSource } from './launch-source';
import { maintenancePolicyOf, replace } from './replacements';
import { launchFor, replaceRootVolume } from './root-volume';
import { findGroup, findLiveGroup, isActive, type Group, type Member, type Refresh } from './state';

export const refreshActions = {
  /** A desired configuration becomes the group's at once. AWS saves it only when the refresh has succeeded. */
  StartInstanceRefresh(account, input: As.StartInstanceRefreshType): As.StartInstanceRefreshAnswer {
    const group = findLiveGroup(account, input.AutoScalingGroupName);
    if (activeRefresh(group)) {
      const message = 'An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.';
      throw new AwsError('InstanceRefreshInProgress', message);
    }
    const { Strategy = 'Rolling', DesiredConfiguration, Preferences = {} } = input;
    const source = parseSource(account, DesiredConfiguration ?? {}, group) ?? group.source;
    const overrides = source.MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? [{}];
    if (Strategy === 'ReplaceRootVolume' && (group.warmPool || overrides.some(({ ImageId }) => !ImageId)))
      throw invalid(
        'ReplaceRootVolume needs an ImageId in every override of a mixed instances policy, and no warm pool.',
      );
    group.source = source;

    const waiting = [...group.members.values()]
      .filter((member) => isActive(member) || member.state === 'Standby')
      .filter((member) => !(Preferences.SkipMatching && matchesGroup(account, group, member)))
      .map(({ machine }) => machine.id);
    const InstanceRefreshId = randomUUID();
    const description = {
      InstanceRefreshId,
      AutoScalingGroupName: group.name,
      Status: 'Pending' as const,
      StartTime: new Date(),
      Strategy,
      DesiredConfiguration,
      Preferences,
    };
    group.refreshes.push({ description, waiting, total: waiting.length, givesUpAt: undefined });
    return { InstanceRefreshId };
  },

  /** Replacements that have begun go on. */
  CancelInstanceRefresh(account, input: As.CancelInstanceRefreshType): As.CancelInstanceRefreshAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const message = `No in progress or pending Instance Refresh found for Auto Scaling group ${group.name}`;
    const { description } = activeRefresh(group) ?? refuse(new AwsError('ActiveInstanceRefreshNotFound', message));
    description.Status = 'Cancelling';
    return { InstanceRefreshId: description.InstanceRefreshId };
  },

  DescribeInstanceRefreshes(account, input: As.DescribeInstanceRefreshesType): As.DescribeInstanceRefreshesAnswer {
    const { InstanceRefreshIds: ids = [] } = input;
    const found = findGroup(account, input.AutoScalingGroupName)
      .refreshes.map(({ description, waiting, total }) => ({
        ...description,
        InstancesToUpdate: waiting.length,
        PercentageComplete: total === 0 ? 100 : Math.floor(100 - (100 * waiting.length) / total),
      }))
      .filter(({ InstanceRefreshId = '' }) => ids.length === 0 || ids.includes(InstanceRefreshId));
    const [InstanceRefreshes, NextToken] = pageOf(found.reverse(), input, 50, 100);
    return { InstanceRefreshes, NextToken };
  },
} satisfies Actions;

/** Begins the next batch once the group has recovered from the last. */
export function advanceRefresh(account: Account, group: Group): void {
  const refresh = activeRefresh(group);
  if (!refresh || group.suspended.has('InstanceRefresh')) return;
  const { description } = refresh;
  const end = (Status: As.InstanceRefreshStatus, StatusReason?: string) =>
    void Object.assign(description, { Status, StatusReason, EndTime: new Date() });
  if (description.Status === 'Pending') description.Status = 'InProgress';
  if (!hasRecovered(group, description.Preferences.InstanceWarmup ?? 0)) return;
  if (description.Status === 'Cancelling') return end('Cancelled');

  const left = refresh.waiting
    .flatMap((id) => group.members.get(id) ?? [])
    .filter((member) => (isActive(member) || member.state === 'Standby') && treatment(refresh, member) !== 'Ignore');
  if (left.length === 0) {
    refresh.waiting = [];
    return end('Successful');
  }
  const due = left.filter((member) => treatment(refresh, member) !== 'Wait');
  if (due.length === 0) {
    refresh.givesUpAt ??= Date.now() + delayOf(account, 'refreshPatienceMs', group.name);
    if (Date.now() >= refresh.givesUpAt) end('Failed', 'Instances are protected from scale-in, or in standby.');
    return;
  }

  const range = { ...maintenancePolicyOf(account, group), ...description.Preferences };
  const size = Math.floor((group.desired * (range.MaxHealthyPercentage - range.MinHealthyPercentage)) / 100);
  const batch = due.slice(0, Math.max(1, size));
  refresh.waiting = left.filter((member) => !batch.includes(member)).map(({ machine }) => machine.id);
  refresh.givesUpAt = undefined;
  const cause = at('an instance was taken out of service in response to an instance refresh');
  for (const member of batch) {
    if (description.Strategy === 'ReplaceRootVolume') void replaceRootVolume(account, group, member, cause);
    else replace(account, group, member, cause, range);
  }
}

function activeRefresh(group: Group): Refresh | undefined {
  return group.refreshes.find(({ description }) => description.EndTime === undefined);
}

function hasRecovered(group: Group, warmupSeconds: number): boolean {
  const active = [...group.members.values()].filter(isActive);
  const isSettled = ({ state, replacement, inServiceSince = 0 }: Member) =>
    state === 'InService' && !replacement && Date.now() >= inServiceSince + warmupSeconds * 1000;
  return active.length >= group.desired && active.every(isSettled);
}

function treatment({ description: { Preferences } }: Refresh, member: Member): string {
  if (member.state === 'Standby') return Preferences.StandbyInstances ?? 'Wait';
  return member.protected ? (Preferences.ScaleInProtectedInstances ?? 'Wait') : 'Refresh';
}

function matchesGroup(account: Account, group: Group, member: Member): boolean {
  const next = launchFor(account, group, member);
  const [has, wanted] = [member.source, next?.source].map((source) =>
    [source?.LaunchConfigurationName, source?.LaunchTemplate?.LaunchTemplateId, source?.LaunchTemplate?.Version].join(),
  );
  return has === wanted && member.machine.image === next?.spec.image;
}
