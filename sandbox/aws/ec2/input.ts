import type { Filter, TagSpecification } from '@aws-sdk/client-ec2';
import { AwsError, refuse } from '../errors';
import { matchesWildcard } from '../names';
import { toTags, type Tags } from '../tags';

export function given<T>(value: T | undefined, parameter: string): T {
  return value ?? refuse(new AwsError('MissingParameter', `The request must contain the parameter ${parameter}`));
}

export function badValue(message: string): AwsError {
  return new AwsError('InvalidParameterValue', message);
}

export function tagsFor(type: string, specifications: TagSpecification[] = []): Tags {
  return toTags(specifications.filter(({ ResourceType }) => ResourceType === type).flatMap(({ Tags = [] }) => Tags));
}

/** Keeps what passes every filter, by any of its values. `fields` names the filters that there are, beside tags. */
export function applyFilters<T extends { tags?: Tags }>(
  items: Iterable<T>,
  filters: Filter[] | undefined,
  fields: Record<string, (item: T) => string | undefined>,
): T[] {
  checkFilterLimits(filters ?? []);
  let kept = [...items];
  for (const { Name = '', Values = [] } of filters ?? []) {
    const read = reader(Name, fields);
    const exact = new Set(Values);
    const patterns = Values.filter((value) => /[*?]/.test(value));
    const passes = (value: string | undefined) =>
      value !== undefined && (exact.has(value) || patterns.some((pattern) => matchesWildcard(pattern, value)));
    kept = kept.filter((item) => read(item).some(passes));
  }
  return kept;
}

/** The values of all of a call's filters count together. */
function checkFilterLimits(filters: Filter[]): void {
  const values = filters.flatMap(({ Values = [] }) => Values);
  const tooMany = (what: string, most: number) =>
    new AwsError('FilterLimitExceeded', `The maximum number of ${what} specified on a single call is ${most}`);
  if (filters.length > 50) throw tooMany('filters', 50);
  if (values.length > 200) throw tooMany('filter values', 200);
  if (values.some(({ length }) => length > 255)) throw badValue('A filter value may have at most 255 characters');
}

function reader<T extends { tags?: Tags }>(
  name: string,
  fields: Record<string, (item: T) => string | undefined>,
): (item: T) => (string | undefined)[] {
  if (name === 'tag-key') return (item) => [...(item.tags?.keys() ?? [])];
  if (name.startsWith('tag:')) return (item) => [item.tags?.get(name.slice('tag:'.length))];
  const field = fields[name] ?? refuse(badValue(`The filter '${name}' is invalid`));
  return (item) => [field(item)];
}

export function stopIfDryRun({ DryRun }: { DryRun?: boolean }): void {
  if (DryRun) throw new AwsError('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.', 412);
}
