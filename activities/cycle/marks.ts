import type { Node } from '../../model/clients/kubernetes';
import { deselected, type NodeEdit, selected, shielded, SHIELDED_BY, unshielded } from '../../model/retirement/marks';
import type { Batch } from '../../model/rollback/origins';
import { originsIfKnown } from '../rollback/origins';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';

type Marking = (node: Node, cycle: string) => NodeEdit | undefined;

function mark(task: Task, nodes: Node[], marking: Marking): Promise<void> {
  return inParallel(nodes, 16, (node) =>
    task.cluster.editNode(node, (current) => marking(current, task.workflowId), task.signal),
  );
}

/** Steers evicted pods away from the nodes that are still to go, so that each pod moves once. */
export async function markTargets(task: Task, instanceIds: string[]): Promise<void> {
  const wanted = new Set<string | undefined>(instanceIds);
  await mark(
    task,
    (await task.cluster.listNodes()).filter((node) => wanted.has(node.instanceId)),
    selected,
  );
}

export async function unmarkTargets(task: Task): Promise<void> {
  await mark(task, await task.cluster.listNodes(), deselected);
}

/** Keeps the autoscaler from removing replacements while they sit empty. Its result puts their origins on record. */
export async function shieldReplacements(
  task: Task,
  spares: { instanceId: string; nodeName?: string }[],
): Promise<Batch[]> {
  const origins = originsIfKnown(
    task,
    spares.map(({ instanceId }) => instanceId),
  );
  const nodes = await Promise.all(spares.map((spare) => task.cluster.nodeOf(spare)));
  await mark(
    task,
    nodes.filter((node) => node !== undefined),
    shielded,
  );
  return origins;
}

/** It gives the origins once more, since EC2 may not have known an instance that was very new. */
export async function unshieldReplacements(task: Task): Promise<Batch[]> {
  const nodes = (await task.cluster.listNodes()).filter(
    ({ annotations }) => annotations[SHIELDED_BY] === task.workflowId,
  );
  const origins = originsIfKnown(
    task,
    nodes.flatMap(({ instanceId }) => instanceId ?? []),
  );
  await mark(task, nodes, unshielded);
  return origins;
}
