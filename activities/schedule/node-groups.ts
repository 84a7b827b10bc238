import type { KubernetesObject } from '@kubernetes/client-node';
import { InputError, type NodeGroupManifest, parseStored } from '../../model/input';
import { CYCLOPS_API, NODEROLL_API } from '../../model/input/schema';
import type { Labels } from '../../model/clients/label-selector';
import { failedWith } from '../clients/kubernetes/transport';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';

export type NodeGroupResource = { name: string; labels: Labels } & (
  { manifest: NodeGroupManifest; invalid?: undefined } | { manifest?: undefined; invalid: string }
);

export interface NodeGroupResources {
  found: NodeGroupResource[];
  /** Why there may be more. A cluster needs neither the CRD nor the permission. */
  unreadable: string[];
}

/** The cluster's NodeGroups. Ours wins over one of Cyclops' that has the same name. */
export async function readNodeGroups(task: Pick<Task, 'cluster' | 'settings'>): Promise<NodeGroupResources> {
  const byName = new Map<string, NodeGroupResource>();
  const unreadable: string[] = [];
  for (const apiVersion of task.settings.serveCyclops ? [CYCLOPS_API, NODEROLL_API] : [NODEROLL_API]) {
    try {
      const convert = (raw: KubernetesObject) => toResource({ ...raw, apiVersion, kind: 'NodeGroup' });
      const { items } = await task.cluster.api.list(`/apis/${apiVersion}/nodegroups`, convert);
      for (const item of items) byName.set(item.name, item);
    } catch (error) {
      if (failedWith(error, 404)) unreadable.push(`The cluster has no NodeGroup CRD of ${apiVersion}`);
      else if (error instanceof Refusal) unreadable.push(error.message);
      else throw error;
    }
  }
  return { found: [...byName.values()], unreadable };
}

function toResource(raw: KubernetesObject): NodeGroupResource {
  const name = raw.metadata?.name ?? '';
  const labels = raw.metadata?.labels ?? {};
  try {
    return { name, labels, manifest: parseStored(raw) as NodeGroupManifest };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { name, labels, invalid: `NodeGroup ${name} is invalid: ${error.message}` };
  }
}

/** Those of the names that are NodeGroups, with their manifests. */
export async function findNodeGroups(task: Task, names: string[]): Promise<NodeGroupManifest[]> {
  const { found } = await readNodeGroups(task);
  return found.filter(({ name }) => names.includes(name)).map(manifestOf);
}

export function manifestOf({ manifest, invalid }: NodeGroupResource): NodeGroupManifest {
  if (!manifest) throw new Refusal(invalid);
  return manifest;
}
