import type { Registration } from '../model/aws';
import type { Node, Pod } from '../model/cluster';
import { groupBy } from '../model/lists';
import { fenced, isolated, restored, retirementMarkOf } from '../model/marks';
import { canReturn, isMovable, isServing } from '../model/pods';
import { protectionOf } from '../model/protection';
import type { InstanceRef, Workload } from '../model/reports';
import type { DrainPolicy } from '../model/request';
import { instanceHasLeft, mayTouch } from './instance';
import { Again } from './kubernetes/cluster';
import type { View } from './kubernetes/mirror';
import { Refusal } from './refusal';
import type { Task } from './task';
import { untilNextTick } from './time';

export interface Isolation extends InstanceRef {
  epoch: string;
  policy: DrainPolicy;
  leaveBalancers: boolean;
  /** Wait while the Node is annotated do-not-disrupt. */
  deferToNode: boolean;
  /** A young instance may be about to register, and would get pods if nobody waited to cordon it. */
  awaitRegistration: boolean;
}

export interface Isolated {
  instanceGone: boolean;
  node?: { name: string; uid: string; zone?: string; address?: string };
  pods: number;
  longestGraceMs: number;
  tolerant: string[];
  workloads: Workload[];
  /** What the Node's mark records, perhaps of an earlier run that was terminated. */
  deregistered?: Registration[];
}

/** Cordons and taints the instance's Node, and takes stock of what runs on it. */
export async function isolateNode(task: Task, isolation: Isolation): Promise<Isolated> {
  const { cluster, workflowId: workflow } = task;
  const { node, instanceGone } = await findNode(task, isolation);
  if (node && !instanceGone) {
    await cluster.editNode(node, (current) => isolated(current, { ...isolation, workflow }), task.signal);
  }
  const nodeName = node?.name ?? isolation.nodeName;
  const here = nodeName === undefined || instanceGone ? [] : await cluster.listPodsOn(nodeName);
  const movable = here.filter((pod) => isMovable(pod, isolation.policy));
  return {
    instanceGone,
    node: node && { name: node.name, uid: node.uid, zone: node.zone, address: node.address },
    pods: movable.length,
    longestGraceMs: Math.max(0, ...movable.map((pod) => pod.graceMs)),
    tolerant: movable.filter(canReturn).map((pod) => pod.uid),
    workloads: workloadsOf(movable, await cluster.pods.view()),
    deregistered: node && retirementMarkOf(node.annotations)?.deregistered,
  };
}

function findNode(task: Task, isolation: Isolation): Promise<{ node?: Node; instanceGone: boolean }> {
  const { cluster, fleet, settings } = task;
  const { instanceId } = isolation;
  const waitFor = (line: string, blocked: boolean, atLatest?: number) => {
    task.report({ waitingFor: [line], blocked });
    return new Again([instanceId], atLatest);
  };
  return cluster.until(task.signal, async () => {
    const node = await cluster.nodeOf(isolation);
    if (!node?.ready && (await instanceHasLeft(task, instanceId))) return { node, instanceGone: true };
    if (!(await mayTouch(task, instanceId, node))) {
      throw new Refusal(
        `${instanceId} is not a Node of cluster ${settings.cluster} in a group that this worker manages.`,
      );
    }
    const protection = node && isolation.deferToNode ? protectionOf(node.annotations) : undefined;
    if (protection) return waitFor(`the node is annotated ${protection}`, true);
    if (node || !isolation.awaitRegistration) return { node, instanceGone: false };

    const limit = ((await fleet.machine(instanceId))?.launchedAt ?? task.scheduledAt) + settings.registrationWaitMs;
    if (Date.now() >= limit) return { instanceGone: false };
    const nextLook = Math.min(limit, Date.now() + untilNextTick(5 * settings.pollIntervalMs));
    return waitFor('the instance is new, and may yet register as a Node', false, nextLook);
  });
}

function workloadsOf(here: Pod[], pods: View<Pod>): Workload[] {
  const replicated = here.filter(({ owner }) => owner?.kind === 'ReplicaSet' || owner?.kind === 'StatefulSet');
  return [...groupBy(replicated, ({ owner }) => owner?.uid ?? '')].map(([uid, own]) => ({
    uid,
    title: `${own[0]?.owner?.kind ?? ''} ${own[0]?.namespace ?? ''}/${own[0]?.owner?.name ?? ''}`,
    ready: pods.at(uid).filter(isServing).length,
    readyHere: own.filter(isServing).length,
  }));
}

/** Moves the node's mark to a new epoch, which stops any drain attempt that Temporal has lost sight of. */
export async function fenceNode(task: Task, instance: InstanceRef, epoch: string): Promise<void> {
  const node = await task.cluster.nodeOf(instance);
  if (node) await task.cluster.editNode(node, (current) => fenced(current, epoch), task.signal);
}

export async function restoreNode(task: Task, instance: InstanceRef, keepCordon: boolean): Promise<void> {
  const node = await task.cluster.nodeOf(instance);
  if (node) await task.cluster.editNode(node, (current) => restored(current, keepCordon), task.signal);
}

export async function deleteNode(task: Task, instance: InstanceRef): Promise<boolean> {
  const node = await task.cluster.nodeOf(instance);
  if (node) await task.cluster.deleteNode(node, task.signal);
  return node !== undefined;
}
