import { type Group, liveIdsOf } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { type Manifest, manifestFrom, parkedReason, toCycleRequest } from '../../model/input';
import { isKarpenters, roleOf } from '../../model/schedule/inventory';
import { type Entry, inCycleOrder } from '../../model/schedule/group-order';
import { unique } from '../../model/runtime/lists';
import type { CycleRequest } from '../../model/cycle/request';
import { nodesAskedFor } from '../../model/cycle/selection';
import type { Task } from '../runtime/task';
import { findGroups } from './groups';
import { manifestOf, readNodeGroups } from './node-groups';

/**
 * Puts manifests in the order in which they are cycled. Given none, it takes the cluster's NodeGroups, and a plain
 * request for each group that none of them covers. A parked NodeGroup covers its groups like any other.
 */
export async function lineUp(task: Task, { manifests }: { manifests?: Manifest[] }): Promise<Entry[]> {
  const nodes = await task.cluster.listNodes();
  const enter = (all: Manifest[]) => Promise.all(all.map(async (each) => (await locate(task, each, nodes)).entry));
  if (manifests) return inCycleOrder(await enter(manifests));

  const declared = await enter((await readNodeGroups(task)).found.map(manifestOf));
  const covered = new Set(declared.flatMap(({ groups }) => groups));
  const rest = (await findGroups(task)).filter(({ name }) => !covered.has(name));
  return inCycleOrder([...declared, ...(await enter(rest.map(({ name }) => manifestFrom({ groups: [name] }))))]);
}

/** Finds a manifest's groups. One that does not exist is left for the plan or the check to report. */
export async function locate(task: Task, manifest: Manifest, nodes: Node[]): Promise<{ entry: Entry; found: Group[] }> {
  const request = toCycleRequest(manifest);
  const groups = await groupsFor(task, request, nodes);
  const found = (await Promise.all(groups.map((name) => task.fleet.findGroup(name)))).flatMap((group) => group ?? []);
  const members = new Set(found.flatMap(liveIdsOf));
  const own = nodesAskedFor(request, nodes).filter((node) => members.has(node.instanceId ?? '') && !isKarpenters(node));
  const name = manifest.metadata?.name ?? groups[0] ?? request.name;
  const isEmpty = own.length === 0 && found.length === groups.length && !request.nodeNames;
  const entry: Entry = {
    name,
    manifest,
    groups,
    role: roleOf({ tags: Object.fromEntries(found.flatMap(({ tags }) => Object.entries(tags))) }, own),
    priority: (manifest.kind === 'NodeGroup' ? manifest.spec.priority : undefined) ?? 0,
    skipped: parkedReason(manifest) ?? (isEmpty ? `${name} has no node to cycle` : undefined),
  };
  return { entry, found };
}

/** The groups that a request names, or else those of the nodes that it selects. */
export async function groupsFor({ fleet }: Task, request: CycleRequest, nodes: Node[]): Promise<string[]> {
  if (request.groups.length > 0) return request.groups;
  const ids = nodesAskedFor(request, nodes).flatMap(({ instanceId }) => instanceId ?? []);
  const members = await Promise.all(ids.map((id) => fleet.member(id)));
  return unique(members.flatMap((member) => member?.group ?? [])).sort();
}
