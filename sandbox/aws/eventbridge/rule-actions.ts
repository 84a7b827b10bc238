import type * as Events from '@aws-sdk/client-eventbridge';
import { AwsError, refuse } from '../errors';
import { arn } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, Account } from '../account';
import { isPattern, type Rule } from './rule';

/** Rules on the default bus. Only targets that are queues receive anything. */
export const ruleActions = {
  /** An update replaces all but the rule's targets and tags. */
  PutRule(account, input: Events.PutRuleRequest): Events.PutRuleResponse {
    const { Name: name = '', EventPattern: pattern, State: state = 'ENABLED' } = input;
    if (!/^[\w.-]{1,64}$/.test(name)) {
      throw invalid(
        `Value '${name}' at 'name' failed to satisfy constraint: Member must match [\\.\\-_A-Za-z0-9]{1,64}`,
      );
    }
    if (pattern === undefined) throw invalid('Parameter(s) EventPattern or ScheduleExpression must be specified.');
    checkPattern(pattern);
    const { targets, tags } = account.rules.get(name) ?? {
      targets: new Map<string, Events.Target>(),
      tags: toTags(input.Tags),
    };
    const RuleArn = arn('events', account.region, `rule/${name}`);
    account.rules.set(name, { name, arn: RuleArn, description: input.Description, pattern, state, targets, tags });
    return { RuleArn };
  },

  DescribeRule(account, input: Events.DescribeRuleRequest): Events.DescribeRuleResponse {
    return describeRule(findRule(account, input.Name));
  },

  ListRules(
    account,
    { NamePrefix = '', Limit = 100, NextToken: token }: Events.ListRulesRequest,
  ): Events.ListRulesResponse {
    const found = [...account.rules.values()].filter(({ name }) => name.startsWith(NamePrefix));
    const [rules, NextToken] = page(found, Limit, token, 'InvalidToken');
    return { Rules: rules.map(describeRule), NextToken };
  },

  /** It succeeds for a rule that does not exist. */
  DeleteRule(account, { Name = '' }: Events.DeleteRuleRequest): void {
    if (account.rules.get(Name)?.targets.size) throw invalid("Rule can't be deleted since it has targets.");
    account.rules.delete(Name);
  },

  PutTargets(account, input: Events.PutTargetsRequest): Events.PutTargetsResponse {
    const rule = findRule(account, input.Rule);
    const targets = new Map(rule.targets);
    for (const target of input.Targets ?? []) targets.set(target.Id ?? '', target);
    if (targets.size > 5)
      throw new AwsError('LimitExceededException', 'The requested resource exceeds the maximum number allowed.');
    rule.targets = targets;
    return { FailedEntryCount: 0, FailedEntries: [] };
  },

  RemoveTargets(account, input: Events.RemoveTargetsRequest): Events.RemoveTargetsResponse {
    const { targets } = findRule(account, input.Rule);
    for (const id of input.Ids ?? []) targets.delete(id);
    return { FailedEntryCount: 0, FailedEntries: [] };
  },

  ListTargetsByRule(account, input: Events.ListTargetsByRuleRequest): Events.ListTargetsByRuleResponse {
    return { Targets: [...findRule(account, input.Rule).targets.values()] };
  },

  TagResource(account, input: Events.TagResourceRequest): void {
    addTags(findRule(account, input.ResourceARN?.split('/').at(-1)).tags, toTags(input.Tags));
  },

  ListTagsForResource(account, input: Events.ListTagsForResourceRequest): Events.ListTagsForResourceResponse {
    return { Tags: tagList(findRule(account, input.ResourceARN?.split('/').at(-1)).tags) };
  },
} satisfies Actions;

function invalid(message: string): AwsError {
  return new AwsError('ValidationException', message);
}

function findRule(account: Account, name = ''): Rule {
  return (
    account.rules.get(name) ??
    refuse(new AwsError('ResourceNotFoundException', `Rule ${name} does not exist on EventBus default.`))
  );
}

function checkPattern(pattern: string): void {
  let reason = 'Each value must be an object or a list of conditions that is not empty';
  try {
    if (isPattern(JSON.parse(pattern))) return;
  } catch {
    reason = 'It is not JSON';
  }
  throw new AwsError('InvalidEventPatternException', `Event pattern is not valid. Reason: ${reason}`);
}

function describeRule({ name, arn: Arn, description, pattern, state }: Rule): Events.Rule {
  return { Name: name, Arn, Description: description, EventPattern: pattern, State: state, EventBusName: 'default' };
}
