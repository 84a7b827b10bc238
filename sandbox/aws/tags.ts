export type Tags = Map<string, string>;

export function toTags(list: readonly { Key?: string; Value?: string }[] = []): Tags {
  return new Map(list.map(({ Key = '', Value = '' }) => [Key, Value]));
}

export function tagList(tags: Tags): { Key: string; Value: string }[] {
  return [...tags].map(([Key, Value]) => ({ Key, Value }));
}

export function addTags(tags: Tags, more: Iterable<readonly [string, string]>): void {
  for (const [key, value] of more) tags.set(key, value);
}
