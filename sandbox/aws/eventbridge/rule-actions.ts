import type * as Events from '@aws-sdk/client-eventbridge';
import { AwsError, refuse } from '../errors';
import { arn } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, World } from '../world';
import { isPattern, type Rule } from './rule';

/** Rules on the default bus. Only targets that are queues receive anything. */
export const ruleActions = {
  /** An update replaces all but the rule's targets and tags. */
  PutRule(world, input: Events.PutRuleRequest): Events.PutRuleResponse {
    const { Name: name = '', EventPattern: pattern, State: state = 'ENABLED' } = input;
    if (!/^[\w.-]{1,64}$/.test(name)) {
      throw invalid(
        `Value '${name}' at 'name' failed to satisfy constraint: Member must match [\\.\\-_A-Za-z0-9]{1,64}`,
      );
    }
    if (pattern === undefined) throw invalid('Parameter(s) EventPattern or ScheduleExpression must be specified.');
    checkPattern(pattern);
    const { targets, tags } = world.rules.get(name) ?? {
      targets: new Map<string, Events.Target>(),
      tags: toTags(input.Tags),
    };
    const RuleArn = arn('events', world.region, `rule/${name}`);
    world.rules.set(name, { name, arn: RuleArn, description: input.Description, pattern, state, targets, tags });
    return { RuleArn };
  },

  DescribeRule(world, input: Events.DescribeRuleRequest): Events.DescribeRuleResponse {
    return describeRule(findRule(world, input.Name));
  },

  ListRules(
    world,
    { NamePrefix = '', Limit = 100, NextToken: token }: Events.ListRulesRequest,
  ): Events.ListRulesResponse {
    const found = [...world.rules.values()].filter(({ name }) => name.startsWith(NamePrefix));
    const [rules, NextToken] = page(found, Limit, token, 'InvalidToken');
    return { Rules: rules.map(describeRule), NextToken };
  },

  /** It succeeds for a rule that does not exist. */
  DeleteRule(world, { Name = '' }: Events.DeleteRuleRequest): void {
    if (world.rules.get(Name)?.targets.size) throw invalid("Rule can't be deleted since it has targets.");
    world.rules.delete(Name);
  },

  PutTargets(world, input: Events.PutTargetsRequest): Events.PutTargetsResponse {
    const rule = findRule(world, input.Rule);
    const targets = new Map(rule.targets);
    for (const target of input.Targets ?? []) targets.set(target.Id ?? '', target);
    if (targets.size > 5)
      throw new AwsError('LimitExceededException', 'The requested resource exceeds the maximum number allowed.');
    rule.targets = targets;
    return { FailedEntryCount: 0, FailedEntries: [] };
  },

  RemoveTargets(world, input: Events.RemoveTargetsRequest): Events.RemoveTargetsResponse {
    const { targets } = findRule(world, input.Rule);
    for (const id of input.Ids ?? []) targets.delete(id);
    return { FailedEntryCount: 0, FailedEntries: [] };
  },

  ListTargetsByRule(world, input: Events.ListTargetsByRuleRequest): Events.ListTargetsByRuleResponse {
    return { Targets: [...findRule(world, input.Rule).targets.values()] };
  },

  TagResource(world, input: Events.TagResourceRequest): void {
    addTags(findRule(world, input.ResourceARN?.split('/').at(-1)).tags, toTags(input.Tags));
  },

  ListTagsForResource(world, input: Events.ListTagsForResourceRequest): Events.ListTagsForResourceResponse {
    return { Tags: tagList(findRule(world, input.ResourceARN?.split('/').at(-1)).tags) };
  },
} satisfies Actions;

function invalid(message: string): AwsError {
  return new AwsError('ValidationException', message);
}

function findRule(world: World, name = ''): Rule {
  return (
    world.rules.get(name) ??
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
