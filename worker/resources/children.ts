import { isDeepStrictEqual } from 'node:util';
import { inParallel } from '../../activities/runtime/time';
import { isMapping } from '../../model/runtime/mapping';
import type { NodeStatus } from '../../model/status/status';
import { type Collection, type Resource, wasOvertaken } from './collection';
import { isDeleted, type Request } from './request';
import type { NodeSpec, NodeState } from './shapes';
import { nodeStateOf } from './status';

/**
 * Keeps one CycleNodeStatus for each of `nodes` that is under way. That of a failed node stays for as long as its request.
 * `existing` must have been read before `nodes`, so that the versions in it guard against a newer write.
 */
export async function syncChildren(
  children: Collection<NodeState>,
  request: Request,
  existing: Resource<NodeState>[],
  nodes: NodeStatus[],
): Promise<void> {
  const unwanted = new Map(existing.map((child) => [child.metadata.name, child]));
  const writes: (() => Promise<unknown>)[] = [];
  for (const node of nodes) {
    const name = childName(request, node);
    const child = unwanted.get(name);
    const status = nodeStateOf(node, child?.status);
    if (!status) continue;
    unwanted.delete(name);
    if (!child) writes.push(() => children.create(request.metadata.namespace, childOf(request, name, status)));
    else if (!isDeepStrictEqual(child.status, status)) writes.push(() => children.setStatus(child, status));
  }
  for (const child of unwanted.values()) {
    if (child.status?.phase !== 'Failed' || isDeleted(request)) writes.push(() => children.delete(child));
  }
  await inParallel(writes, 8, (write) =>
    write().catch((error: unknown) => {
      if (!wasOvertaken(error)) throw error;
    }),
  );
}

function childName({ metadata }: Request, { name, instanceId }: NodeStatus): string {
  const usual = `${metadata.name}-${name}`;
  return usual.length <= 253 ? usual : `${metadata.name}-${instanceId}`;
}

function childOf({ apiVersion, kind, metadata, spec: requested }: Request, name: string, status: NodeState) {
  const waits = isMapping(requested?.cycleSettings) && requested.cycleSettings.method === 'Wait';
  const spec: NodeSpec = { nodeName: status.currentNode.name, cycleSettings: { method: waits ? 'Wait' : 'Drain' } };
  const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
  return {
    kind: 'CycleNodeStatus',
    metadata: { name, labels: { name: metadata.name }, ownerReferences: [owner] },
    spec,
    status,
  };
}
