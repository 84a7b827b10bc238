import type { Node } from '../model/cluster';
import { deselected, type NodeEdit, selected, shielded, unshielded } from '../model/marks';
import type { Task } from './task';
import { inParallel } from './time';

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

/** Keeps the autoscaler from removing replacements while they sit empty. */
export async function shieldReplacements(
  task: Task,
  spares: { instanceId: string; nodeName?: string }[],
): Promise<void> {
  const nodes = await Promise.all(spares.map((spare) => task.cluster.nodeOf(spare)));
  await mark(
    task,
    nodes.filter((node) => node !== undefined),
    shielded,
  );
}

export async function unshieldReplacements(task: Task): Promise<void> {
  await mark(task, await task.cluster.listNodes(), unshielded);
}
