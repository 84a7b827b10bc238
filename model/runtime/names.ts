import { groupBy } from './lists';

interface Named {
  name: string;
  instanceId?: string;
}

/**
 * Gives the nodes that a name may mean. A node goes by its name and its instance id and, unless another is called exactly
 * that, by its name without its domain, which is how it is printed. Only the last can match several.
 */
export function nodeFinder<Node extends Named>(nodes: readonly Node[]): (name: string) => Node[] {
  const exact = new Map<string | undefined, Node>();
  for (const node of [...nodes].reverse()) exact.set(node.instanceId, node).set(node.name, node);
  const byHost = groupBy(nodes, ({ name }) => name.split('.')[0]);
  return (name) => {
    const node = exact.get(name);
    return node ? [node] : (byHost.get(name.split('.')[0]) ?? []).filter((each) => each.name.startsWith(`${name}.`));
  };
}

/** Set if `name` matched several nodes. */
export function ambiguityOf(name: string, [first, second]: readonly Named[]): string | undefined {
  return first && second && `"${name}" could be ${first.name} or ${second.name}. Give the full name.`;
}
