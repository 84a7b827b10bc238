import { nameOf } from '../../model/clients/kubernetes';
import type { DrainPolicy } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { homelessAmong, toBeEvicted } from '../../model/migrate/destination';
import { SELECTED_BY } from '../../model/retirement/marks';
import type { Task } from '../runtime/task';

export interface HomelessQuery {
  targets: Selected[];
  /** An instance of the destination that is a Node. */
  sample: string;
  zones: string[];
  policy: DrainPolicy;
}

/**
 * The first pod of these nodes that would have nowhere to run once the migration is over. Evicting it would only move
 * it among the old nodes, until the last of them had gone.
 */
export async function findHomelessPod(
  { cluster, workflowId }: Task,
  { targets, sample, zones, policy }: HomelessQuery,
) {
  const [nodes, pods] = await Promise.all([cluster.nodes.view(), cluster.pods.view()]);
  const [model] = nodes.at(sample);
  if (!model) return undefined;
  const leaving = new Set(targets.map(({ name }) => name));
  const staying = nodes.all().filter((node) => node.annotations[SELECTED_BY] !== workflowId && !leaving.has(node.name));
  for (const { name, zone } of targets) {
    const [first] = homelessAmong(toBeEvicted(pods.at(name), policy, Date.now()), zone, model, zones, staying);
    if (first) return { node: name, pod: nameOf(first.pod), why: first.why };
  }
  return undefined;
}
