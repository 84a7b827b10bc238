import { hasLeft } from '../../model/clients/aws';
import type { Registration } from '../../model/clients/aws';
import type { Node, Pod } from '../../model/clients/kubernetes';
import { groupBy } from '../../model/runtime/lists';
import { fenced, isolated, restored, retirementMarkOf } from '../../model/retirement/marks';
import { canReturn, isMovable, isServing } from '../../model/retirement/pods';
import { protectionOf } from '../../model/retirement/protection';
import type { InstanceRef, Workload } from '../../model/retirement/reports';
import type { DrainPolicy } from '../../model/cycle/request';
import { waiting } from '../../model/status/progress';
import type { WaitReason } from '../../model/status/wait-reasons';
import { isTakenOver, mayTouch, readInstance } from './instance';
import { readLocalVolumesOf } from './volumes';
import { Recheck } from '../clients/kubernetes/cluster';
import type { View } from '../clients/kubernetes/informer';
import { undoSurges } from '../pod-surge/changes';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { untilNextTick } from '../runtime/time';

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
  await task.keepActive();
  if (node && !instanceGone) {
    await cluster.editNode(
      node,
      (current) => isolated(current, { ...isolation, workflow, now: Date.now() }),
      task.signal,
    );
  }
  const nodeName = node?.name ?? isolation.nodeName;
  const hasNoPods = nodeName === undefined || instanceGone || (!node && (await cluster.isNameTaken(isolation)));
  const here = hasNoPods ? [] : await cluster.listPodsOn(nodeName, { mayLag: true });
  const movable = here.filter((pod) => isMovable(pod, isolation.policy));
  return {
    instanceGone,
    node: node && { name: node.name, uid: node.uid, zone: node.zone, address: node.address },
    pods: movable.length,
    longestGraceMs: Math.max(0, ...movable.map((pod) => pod.graceMs)),
    tolerant: movable.filter(canReturn).map((pod) => pod.uid),
    workloads: workloadsOf(await withoutDoomed(task, node, movable, isolation), await cluster.pods.view()),
    deregistered: node && retirementMarkOf(node.annotations)?.deregistered,
  };
}

function findNode(task: Task, isolation: Isolation): Promise<{ node?: Node; instanceGone: boolean }> {
  const { cluster, fleet, settings } = task;
  const { instanceId } = isolation;
  const waitFor = (reason: WaitReason, atLatest?: number) => {
    task.report(waiting(reason));
    return new Recheck([instanceId], atLatest);
  };
  return cluster.until(task.signal, async () => {
    const node = await cluster.nodeOf(isolation);
    const seen = node?.ready ? undefined : await readInstance(task, isolation);
    if (seen && hasLeft(seen.member, seen.machine)) return { node, instanceGone: true };
    if (node && (await isTakenOver(task, node))) return { instanceGone: true };
    if (!(await mayTouch(task, instanceId, node, seen?.member))) {
      throw new Refusal(
        `${instanceId} is not a Node of cluster ${settings.cluster} in a group that this worker manages.`,
      );
    }
    const protection = node && isolation.deferToNode ? protectionOf(node.annotations) : undefined;
    if (protection) return waitFor({ kind: 'node-protected', annotation: protection });
    if (node || !isolation.awaitRegistration) return { node, instanceGone: false };

    const limit = ((await fleet.machine(instanceId))?.launchedAt ?? task.scheduledAt) + settings.registrationWaitMs;
    if (Date.now() >= limit) return { instanceGone: false };
    const nextLook = Math.min(limit, Date.now() + untilNextTick(5 * settings.pollIntervalMs));
    return waitFor({ kind: 'node-registration' }, nextLook);
  });
}

/**
 * Leaves out the workloads that cannot come back, because the loss of all their pods' volumes has been accepted. One
 * that has pods elsewhere is still awaited: those may hold the last copies of its data.
 */
async function withoutDoomed(task: Task, node: Node | undefined, here: Pod[], { policy }: Isolation): Promise<Pod[]> {
  if (!node || !policy.acceptDataLoss) return here;
  const pods = await task.cluster.pods.view();
  const isDoomed = async (pod: Pod) =>
    pods.at(pod.owner?.uid ?? '').every(({ nodeName }) => nodeName === node.name) &&
    (await readLocalVolumesOf(task, pod, node)).length > 0;
  const doomed = await Promise.all(here.map(isDoomed));
  return here.filter((_, at) => !doomed[at]);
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

/**
 * Moves the node's mark to a new epoch, which stops any drain attempt that Temporal has lost sight of. Its surges are
 * undone: a released pod would miss rollouts, and hold up other nodes, for as long as the pause lasts.
 */
export async function fenceNode(task: Task, instance: InstanceRef, epoch: string): Promise<void> {
  const node = await task.cluster.nodeOf(instance);
  if (!node) return;
  await task.cluster.editNode(node, (current) => fenced(current, epoch), task.signal);
  await undoSurges(task, node.name);
}

export async function restoreNode(task: Task, instance: InstanceRef, keepCordon: boolean): Promise<void> {
  const node = await task.cluster.nodeOf(instance);
  if (!node) return;
  await task.cluster.editNode(node, (current) => restored(current, keepCordon), task.signal);
  await undoSurges(task, node.name);
}

export async function deleteNode(task: Task, instance: InstanceRef): Promise<boolean> {
  const node = await task.cluster.nodeOf(instance);
  if (node && (await isTakenOver(task, node))) {
    await restoreNode(task, instance, false);
    return false;
  }
  if (node) await task.cluster.deleteNode(node, task.signal);
  return node !== undefined;
}
