import { randomUUID } from 'node:crypto';
import type * as As from '@aws-sdk/client-auto-scaling';
import { CronExpressionParser } from 'cron-parser';
import { type Account, type Actions, delayOf } from '../account';
import { invalid, required } from '../errors';
import { arn } from '../names';
import { at } from './activities';
import { pageOf } from './describe';
import { findGroup, type Group } from './state';

/** What changes a group without a call: scheduled actions, scaling policies and the account's settings. */
export const scalingActions = {
  PutScheduledUpdateGroupAction(account, input: As.PutScheduledUpdateGroupActionType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    const name = required(input.ScheduledActionName, 'scheduledActionName');
    if ((input.MinSize ?? input.MaxSize ?? input.DesiredCapacity) === undefined)
      throw invalid('At least one of max size, min size, or desired capacity must be specified');
    const StartTime = input.StartTime ? new Date(input.StartTime) : nextRun(input);
    if (!StartTime) throw invalid('Scheduled start time must be specified for non-recurrent future scheduled actions');
    if (!(Number(StartTime) > Date.now())) throw invalid('Given start time is in the past');
    const description = { ...input, StartTime, EndTime: input.EndTime && new Date(input.EndTime) };
    group.scheduledActions.set(name, { description, lateMs: delayOf(account, 'scheduledActionMs', group.name) });
  },

  DeleteScheduledAction(account, input: As.DeleteScheduledActionType): void {
    const name = required(input.ScheduledActionName, 'scheduledActionName');
    if (!findGroup(account, input.AutoScalingGroupName).scheduledActions.delete(name))
      throw invalid(`Scheduled Update Group Action name not found - no scheduled action named ${name}`);
  },

  DescribeScheduledActions(account, input: As.DescribeScheduledActionsType): As.ScheduledActionsType {
    const { ScheduledActionNames: names = [], StartTime: from = 0, EndTime: to } = input;
    const found = groupsFor(account, input)
      .flatMap(({ scheduledActions }) => [...scheduledActions.values()].map(({ description }) => description))
      .filter(({ ScheduledActionName = '', StartTime }) =>
        names.length > 0
          ? names.includes(ScheduledActionName)
          : StartTime >= new Date(from) && (!to || StartTime <= new Date(to)),
      );
    const [ScheduledUpdateGroupActions, NextToken] = pageOf(found, input, 50, 100);
    return { ScheduledUpdateGroupActions, NextToken };
  },

  /** A policy is only stored: there are no metrics to set it off. */
  PutScalingPolicy(account, input: As.PutScalingPolicyType): As.PolicyARNType {
    const group = findGroup(account, input.AutoScalingGroupName);
    const name = required(input.PolicyName, 'policyName');
    const resource = `scalingPolicy:${randomUUID()}:autoScalingGroupName/${group.name}:policyName/${name}`;
    const PolicyARN = arn('autoscaling', account.region, resource);
    group.scalingPolicies.set(name, { PolicyType: 'SimpleScaling', Enabled: true, ...input, PolicyARN });
    return { PolicyARN };
  },

  DescribePolicies(account, input: As.DescribePoliciesType): As.PoliciesType {
    const { PolicyNames: names = [], PolicyTypes: types = [] } = input;
    const found = groupsFor(account, input)
      .flatMap(({ scalingPolicies }) => [...scalingPolicies.values()])
      .filter(({ PolicyName = '' }) => names.length === 0 || names.includes(PolicyName))
      .filter(({ PolicyType = '' }) => types.length === 0 || types.includes(PolicyType));
    const [ScalingPolicies, NextToken] = pageOf(found, input, 50, 100);
    return { ScalingPolicies, NextToken };
  },

  PutAccountSetting({ accountSettings }, input: As.PutAccountSettingType): void {
    const [name, value] = [required(input.Name, 'name'), required(input.Value, 'value')];
    if (!accountSettings.has(name)) throw invalid(`Unknown account setting: ${name}`);
    if (value !== 'enabled' && value !== 'disabled') throw invalid(`${name} must be enabled or disabled`);
    accountSettings.set(name, value);
  },

  DescribeAccountSettings(
    { accountSettings },
    input: As.DescribeAccountSettingsType,
  ): As.DescribeAccountSettingsAnswer {
    const found = [...accountSettings].filter(([name]) => name === (input.Name ?? name));
    return { Settings: found.map(([Name, Value]) => ({ Name, Value, EnforcementType: 'none' })) };
  },
} satisfies Actions;

/** A run that falls due while the process is suspended is lost. */
export function runScheduledActions(group: Group): void {
  for (const [name, { description, lateMs }] of group.scheduledActions) {
    if (Date.now() < Number(description.StartTime) + lateMs) continue;
    if (!group.suspended.has('ScheduledActions')) resize(group, description);
    const next = nextRun(description);
    if (next && next <= (description.EndTime ?? next)) description.StartTime = next;
    else group.scheduledActions.delete(name);
  }
}

/** An action whose sizes do not fit the group's fails, and changes nothing. */
function resize(group: Group, action: As.ScheduledUpdateGroupAction): void {
  const { MinSize: min = group.min, MaxSize: max = group.max } = action;
  const desired = action.DesiredCapacity ?? Math.min(Math.max(group.desired, min), max);
  if (desired < min || desired > max) return;
  const update = `a scheduled action update of AutoScalingGroup constraints to min: ${min}, max: ${max}, desired: ${desired}`;
  if (desired !== group.desired)
    group.requests.push(at(`${update} changing the desired capacity from ${group.desired} to ${desired}`));
  Object.assign(group, { min, max, desired, retryAt: 0 });
}

function nextRun({ Recurrence, TimeZone = 'UTC' }: As.ScheduledUpdateGroupAction): Date | undefined {
  if (Recurrence === undefined) return undefined;
  try {
    return CronExpressionParser.parse(Recurrence, { tz: TimeZone }).next().toDate();
  } catch {
    throw invalid(`Given recurrence string: ${Recurrence} is invalid`);
  }
}

function groupsFor(account: Account, { AutoScalingGroupName: name }: { AutoScalingGroupName?: string }): Group[] {
  return name === undefined ? [...account.groups.values()] : [findGroup(account, name)];
}
