import type { Node, Volume } from '../clients/kubernetes';
import { isLocalTo, namesOf } from '../retirement/volumes';
import { some } from '../runtime/text';
import type { Finding } from './plan';

/** What is to become of a node whose disks hold a volume's data. */
export type OnLocalData = 'refuse' | 'leave-out' | 'accept';

const CONSENT = 'Move the data and delete the claim or, to destroy it, set acceptDataLoss (--accept-data-loss)';

/** The nodes whose end would destroy the data of a claim, whether or not a pod uses that now. */
export function findLocalData(
  nodes: Node[],
  volumes: Volume[],
  on: OnLocalData,
): { held: Node[]; findings: Finding[] } {
  const byName = new Map(nodes.flatMap((node) => namesOf(node).map((name) => [name, node] as const)));
  const local = volumes.flatMap((volume) => {
    const values = volume.terms.flatMap(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].flatMap((requirement) => requirement.values ?? []),
    );
    const node = values.flatMap((value) => byName.get(value) ?? []).find((each) => isLocalTo(volume, each));
    return node ? { node, title: `${volume.name} (claim ${volume.claim ?? ''})` } : [];
  });
  if (local.length === 0) return { held: [], findings: [] };
  const held = [...new Set(local.map(({ node }) => node))];
  const where = some(held.map(({ name }) => name));
  const problem = `The data of volume ${some(local.map(({ title }) => title))} is on the disks of ${where}`;
  const message = {
    refuse: `${problem}, and would be destroyed. ${CONSENT}`,
    'leave-out': `${problem}, which is therefore left out. ${CONSENT}`,
    accept: `${problem}, and would be destroyed, as the request accepts`,
  }[on];
  return { held, findings: [{ severity: on === 'refuse' ? 'blocker' : 'warning', kind: 'local-volume', message }] };
}
