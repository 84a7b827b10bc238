// One function to an import: all of es-toolkit would add 300 KB to the workflow bundle, and 150 ms to every command.
export { chunk as chunks } from 'es-toolkit/array/chunk';
export { sum } from 'es-toolkit/math/sum';
export { sumBy } from 'es-toolkit/math/sumBy';

/** Gives a Map, as Node 21's `Map.groupBy` does. es-toolkit's gives an object, which reorders keys such as "10". */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Unlike es-toolkit's `uniq`, it takes any iterable. */
export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** The earliest of the times that are set. */
export function earliest(times: readonly (number | undefined)[]): number | undefined {
  const set = times.filter((time) => time !== undefined);
  return set.length > 0 ? Math.min(...set) : undefined;
}
