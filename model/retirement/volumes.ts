import type { Node, Placement, Volume } from '../clients/kubernetes';

const HOSTNAME = 'kubernetes.io/hostname';

/** The one value that each of the terms requires of a key that `isKey` accepts. */
function soleValueOf(terms: Placement['terms'], isKey: (key: string, value: string) => boolean): string | undefined {
  const values = terms.map(({ matchExpressions = [], matchFields = [] }) =>
    [...matchExpressions, ...matchFields].find(
      ({ key, operator, values = [] }) => operator === 'In' && values.length === 1 && isKey(key, values[0] ?? ''),
    ),
  );
  const [first] = values.map((requirement) => requirement?.values?.[0]);
  return values.every((requirement) => requirement?.values?.[0] === first) ? first : undefined;
}

/** Whether a pod's selector or affinity allows one node only, by name. */
export function namesOneNode({ nodeSelector, terms }: Placement): boolean {
  const isName = (key: string) => key === HOSTNAME || key === 'metadata.name';
  return HOSTNAME in nodeSelector || soleValueOf(terms, isName) !== undefined;
}

/**
 * Whether the volume's data is on this machine, by its node affinity. Drivers such as TopoLVM and OpenEBS use a key of
 * their own, so any key counts whose value names the node.
 */
export function isLocalTo({ terms }: Volume, node: Node): boolean {
  return soleValueOf(terms, (_, value) => namesOf(node).includes(value)) !== undefined;
}

export const namesOf = (node: Node) => [node.name, node.labels[HOSTNAME], node.instanceId];
