import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { nameOf, type Node, type Pod } from '../model/cluster';
import { type Attempt, type DrainRules, type Pass, planPass, podsToMove, remainingPods } from '../model/drain';
import { earliest, unique } from '../model/lists';
import { retirementMarkOf } from '../model/marks';
import { describeObstacles } from '../model/obstacles';
import { isFinished } from '../model/pods';
import type { InstanceRef } from '../model/reports';
import { some } from '../model/text';
import { instanceHasLeft } from './instance';
import { Again } from './kubernetes/cluster';
import { deletePod, evict, removeLabels } from './kubernetes/evict';
import type { Task } from './task';
import { inParallel, untilNextTick } from './time';

export interface Drain extends InstanceRef, DrainRules {
  epoch: string;
}

export type DrainResult =
  /** `abandoned`: pods that never finished shutting down. */
  | { outcome: 'empty'; abandoned: string[] }
  | { outcome: 'instance-gone' }
  | { outcome: 'unreachable' }
  /** The node no longer carries this drain's mark. */
  | { outcome: 'superseded' };

/**
 * Takes the pods off a node, a pass for each change to them or their budgets.
 * With `giveUpIfUnreachable` it ends soon after the kubelet stops answering, whatever is left.
 */
export async function drainNode(task: Task, drain: Drain, giveUpIfUnreachable: boolean): Promise<DrainResult> {
  const { cluster, settings } = task;
  const attempts = new Map<string, Attempt>();
  let pollAt = 0;
  let unreachableSince: number | undefined;

  return cluster.until<DrainResult>(task.signal, async () => {
    const { nodeName = '' } = drain;
    const [nodes, pods, budgets] = await Promise.all([
      cluster.nodes.view(),
      cluster.pods.view(),
      cluster.budgets.view(),
    ]);
    let [node] = nodes.at(drain.instanceId);
    // The mirror may not show our own mark yet.
    if (!node || !isMarked(node, drain)) node = await cluster.nodeOf(drain);
    if (node && !isMarked(node, drain)) return { outcome: 'superseded' };
    if (!node?.ready && Date.now() >= pollAt) {
      pollAt = Date.now() + untilNextTick(settings.pollIntervalMs);
      if (await instanceHasLeft(task, drain.instanceId)) return { outcome: 'instance-gone' };
    }

    const unreachable = node?.unreachable ?? true;
    unreachableSince = unreachable ? (unreachableSince ?? Date.now()) : undefined;
    const scene = { unreachable, limits: settings, attempts, budgets: budgets.all() };
    let here = pods.at(nodeName);
    if (remainingPods(drain, { ...scene, now: Date.now(), pods: here }).length === 0) {
      here = await cluster.listPodsOn(nodeName);
    }
    const pass = planPass(drain, { ...scene, now: Date.now(), pods: here });
    if (pass.obstacles.length === 0) return { outcome: 'empty', abandoned: podsToMove(drain, here).map(nameOf) };

    await carryOut(task, pass, drain, attempts);
    const step = pass.obstacles[0]?.kind === 'awaited' ? 'WaitingPods' : 'Draining';
    task.report({ ...describeObstacles(pass.obstacles), step });

    const giveUpAt = giveUpIfUnreachable && unreachableSince ? unreachableSince + settings.unreachableMs : undefined;
    if (Date.now() >= (giveUpAt ?? Infinity)) return { outcome: 'unreachable' };
    const acted = pass.evict.length + pass.delete.length > 0;
    return new Again(
      [nodeName, ...unique(here.map((pod) => pod.namespace))],
      earliest([acted ? 0 : pass.reviewAt, giveUpAt, node?.ready ? undefined : pollAt]),
    );
  });
}

const isMarked = (node: Node, { epoch }: Drain) => retirementMarkOf(node.annotations)?.epoch === epoch;

async function carryOut(task: Task, pass: Pass, { policy }: Drain, attempts: Map<string, Attempt>): Promise<void> {
  await inParallel(pass.delete, 16, async ({ pod, graceSeconds }) => {
    attempts.set(pod.uid, await deletePod(task, pod, graceSeconds));
  });
  await inParallel(pass.evict, 16, async ({ pod, budget }) => {
    // Without its labels a pod may escape its budget. So under a budget the eviction goes first: only the API server
    // can take a disruption from it atomically.
    if (!budget) await removeLabels(task, pod, policy.labelsToRemove);
    const attempt = await evict(task, pod, budget, attempts.get(pod.uid));
    attempts.set(pod.uid, attempt);
    if (budget && attempt.result === 'evicted') await removeLabels(task, pod, policy.labelsToRemove);
  });
}

/** The last look before an instance is let go. It asks the API server, to catch a pod or a Node that came late. */
export async function isStillEmpty(task: Task, drain: Drain): Promise<boolean> {
  const node = await task.cluster.nodeOf(drain);
  if (!node) return true;
  if (!isMarked(node, drain)) return false;
  const pods = await task.cluster.listPodsOn(node.name);
  const scene = { now: Date.now(), pods, unreachable: node.unreachable, limits: task.settings };
  return remainingPods(drain, scene).length === 0;
}

/** Waits for the volumes of the pods that left to be detached. Returns those still attached at the time limit. */
export async function waitForVolumes(task: Task, nodeName: string): Promise<string[]> {
  const { cluster } = task;
  const limit = task.scheduledAt + task.settings.volumeWaitMs;
  return cluster.until(task.signal, async () => {
    const attached = (await cluster.attachments.view()).at(nodeName).flatMap(({ volume }) => volume ?? []);
    if (attached.length === 0) return [];
    const staying = (await cluster.pods.view()).at(nodeName).filter((pod) => !isFinished(pod) && !pod.deletion);
    const inUse = await volumesOf(task, staying);
    const awaited = attached.filter((volume) => !inUse.includes(volume));
    if (awaited.length === 0 || Date.now() >= limit) return awaited;
    task.report({ step: 'DetachingVolumes', waitingFor: [`volume ${some(awaited)}: still attached`], blocked: false });
    return new Again([nodeName], limit);
  });
}

/** The names of the PersistentVolumes that the pods' claims are bound to. */
export async function volumesOf({ cluster }: Task, pods: Pod[]): Promise<string[]> {
  const paths = pods.flatMap(({ namespace, claims }) =>
    claims.map((claim) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${claim}`),
  );
  const claims = await Promise.all(paths.map((path) => cluster.api.find<V1PersistentVolumeClaim>(path)));
  return claims.flatMap((claim) => claim?.spec?.volumeName ?? []);
}
