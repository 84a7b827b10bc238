import { CLUSTER_NAME_TAGS, CLUSTER_TAG_PREFIX, type Group, isClusterTagged } from '../../model/clients/aws';
import type { Task } from '../runtime/task';

/** The groups that the worker is limited to, or else those with one of the cluster's tags, by name. */
export async function findGroups({ fleet, settings: { cluster, groups: names } }: Task): Promise<Group[]> {
  // Filters of one call must all hold, so each tag takes a call of its own.
  const searches = [
    { Name: 'tag-key', Values: [CLUSTER_TAG_PREFIX + cluster] },
    ...CLUSTER_NAME_TAGS.map((key) => ({ Name: `tag:${key}`, Values: [cluster] })),
  ];
  const tagged = async () =>
    (await Promise.all(searches.map((filter) => fleet.listGroups({ filters: [filter] }))))
      .flat()
      .filter(({ tags }) => isClusterTagged(tags, cluster));
  const found = names.length > 0 ? await Promise.all(names.map((name) => fleet.findGroup(name))) : await tagged();
  const byName = new Map(found.flatMap((group) => (group ? [[group.name, group] as const] : [])));
  return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name));
}
