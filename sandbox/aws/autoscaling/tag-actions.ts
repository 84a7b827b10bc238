import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, invalid, noLongerThan, refuse, required } from '../errors';
import type { Actions, Account } from '../account';
import { describeTags, pageOf } from './describe';
import { findGroup, type Group } from './state';

const FILTERS: Record<string, keyof As.TagDescription> = {
  'auto-scaling-group': 'ResourceId',
  key: 'Key',
  value: 'Value',
  'propagate-at-launch': 'PropagateAtLaunch',
};

export const groupTagActions = {
  /** A tag propagates to later launches only. */
  CreateOrUpdateTags(account, input: As.CreateOrUpdateTagsType): void {
    const updated = new Map<Group, Group['tags']>();
    for (const tag of required(input.Tags, 'tags')) {
      const group = groupOf(account, tag);
      if (tag.PropagateAtLaunch === undefined) throw invalid('PropagateAtLaunch must be set for every tag.');
      updated.set(group, withTags(updated.get(group) ?? group.tags, [tag]));
    }
    for (const [group, tags] of updated) group.tags = tags;
  },

  DeleteTags(account, input: As.DeleteTagsType): void {
    const named = required(input.Tags, 'tags').map((tag) => ({ group: groupOf(account, tag), key: tag.Key ?? '' }));
    for (const { group, key } of named) group.tags.delete(key);
  },

  DescribeTags(account, input: As.DescribeTagsType): As.TagsType {
    let found = [...account.groups.values()].flatMap(describeTags);
    for (const { Name = '', Values = [] } of input.Filters ?? []) {
      const field =
        FILTERS[Name] ??
        refuse(
          invalid(`Filter type ${Name} is not correct. Allowed Filter types are: ${Object.keys(FILTERS).join(' ')}`),
        );
      found = found.filter((tag) => Values.includes(String(tag[field])));
    }
    const [Tags, NextToken] = pageOf(found, input, 50, 100);
    return { Tags, NextToken };
  },
} satisfies Actions;

export function withTags(existing: Group['tags'], added: As.Tag[]): Group['tags'] {
  const tags = new Map(existing);
  added.forEach(({ Key, Value = '', PropagateAtLaunch = true }, index) => {
    const field = `tags.${index + 1}.member`;
    const key = noLongerThan(required(Key, `${field}.key`), `${field}.key`, 128);
    if (key.startsWith('aws:')) throw invalid("Tag keys starting with 'aws:' are reserved for internal use");
    tags.set(key, { value: noLongerThan(Value, `${field}.value`, 256), propagate: PropagateAtLaunch });
  });
  if (tags.size > 50) throw new AwsError('LimitExceeded', 'You may only have 50 tags per Auto Scaling group.');
  return tags;
}

function groupOf(account: Account, { ResourceId, ResourceType }: As.Tag): Group {
  if (ResourceType !== 'auto-scaling-group') throw invalid('The only supported resource type is auto-scaling-group.');
  return findGroup(account, ResourceId);
}
