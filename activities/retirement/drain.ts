import { nameOf, type Node, type Pod } from '../../model/clients/kubernetes';
import { type Pass, planPass, wouldDestroyData } from '../../model/retirement/drain';
import { type DrainFacts, type DrainMemory, type DrainRules, newMemory } from '../../model/retirement/drain-facts';
import { isIsolated, leavesBefore, retirementMarkOf, SELECTED_BY } from '../../model/retirement/marks';
import { describeObstacles } from '../../model/retirement/obstacles';
import { podsUnder } from '../../model/retirement/pods';
import { podsToMove, remainingPods } from '../../model/retirement/remaining';
import type { InstanceRef } from '../../model/retirement/reports';
import { isRollbackId } from '../../model/runtime/ids';
import { earliest, groupBy, unique } from '../../model/runtime/lists';
import { podsIn, Recheck } from '../clients/kubernetes/cluster';
import { DrainSurges } from '../pod-surge/drain';
import type { Task } from '../runtime/task';
import { inParallel, untilNextTick } from '../runtime/time';
import { CordonGuard } from './cordon-guard';
import { deleteIfUnready, deletePod, evict, removeLabels } from './evict';
import { instanceHasLeft } from './instance';
import { readLocalVolumesOf } from './volumes';

export interface Drain extends InstanceRef, DrainRules {
  epoch: string;
}

export type DrainResult =
  /** `abandoned`: pods that never finished shutting down. `cutShort`: those whose surge a deadline ended. */
  | { outcome: 'empty'; abandoned: string[]; cutShort?: string[] }
  | { outcome: 'instance-gone' }
  | { outcome: 'unreachable' }
  /** The node no longer carries this drain's mark. */
  | { outcome: 'superseded' };

/**
 * Takes the pods off a node, a pass for each change to them or their budgets.
 * A drain that AWS has `imposed` ends soon after the kubelet stops answering, whatever is left.
 */
export async function drainNode(task: Task, job: Drain, imposed: boolean): Promise<DrainResult> {
  const { cluster, settings } = task;
  const drain = { ...job, imposed };
  const { nodeName = '' } = drain;
  const guard = new CordonGuard(task);
  const surges = new DrainSurges(task, drain);
  const localVolumes = new Map<string, string[]>();
  let memory: DrainMemory | undefined;
  let pollAt = 0;
  let unreachableSince: number | undefined;

  return cluster.until<DrainResult>(task.signal, async () => {
    const [nodes, pods] = await Promise.all([cluster.nodes.view(), cluster.pods.view()]);
    let [node] = nodes.at(drain.instanceId);
    // The informer may not show our own mark, or our latest cordon, yet.
    if (!node || !isMarked(node, drain) || !isIsolated(node)) node = await cluster.nodeOf(drain);
    if (node && !isMarked(node, drain)) return { outcome: 'superseded' };
    if (!node?.ready && Date.now() >= pollAt) {
      pollAt = Date.now() + untilNextTick(settings.pollIntervalMs);
      if (await instanceHasLeft(task, drain)) return { outcome: 'instance-gone' };
    }
    if (!node && (await cluster.isNameTaken(drain))) return { outcome: 'empty', abandoned: [] };
    const heldUntil = node && (await guard.keep(node, imposed));
    if (heldUntil) return new Recheck([nodeName], earliest([heldUntil, pollAt > Date.now() ? pollAt : undefined]));

    const unreachable = node?.unreachable ?? true;
    unreachableSince = unreachable ? (unreachableSince ?? Date.now()) : undefined;
    let here = pods.at(nodeName);
    if (remainingPods(drain, { unreachable, limits: settings, now: Date.now(), pods: here }).length === 0) {
      here = await cluster.listPodsOn(nodeName, { mayLag: true });
    }
    if (node && wouldDestroyData(drain)) await learnLocalVolumes(task, node, here, localVolumes);
    memory ??= { ...newMemory(Date.now(), here), surges: surges.attempts };
    const surge = await surges.factsFor(here);
    const facts = { ...(await factsOf(task, node, here, memory, localVolumes)), surge };
    const pass = planPass(rulesOn(node, drain), facts);
    if (pass.obstacles.length === 0) {
      return { outcome: 'empty', abandoned: podsToMove(drain, facts).map(nameOf), cutShort: surges.cutShort };
    }

    for (const { kind, pod } of pass.obstacles) {
      const owner = kind === 'last-ready' ? pod.owner?.uid : undefined;
      if (owner && !memory.keptSince.has(owner)) memory.keptSince.set(owner, facts.now);
    }
    const { attempts } = memory;
    const acted = pass.evict.length + pass.delete.length > 0;
    if (acted) await task.ifStillWanted(() => carryOut(task, pass, drain, attempts));
    const hasMoved = ({ pod }: { pod: Pod }) => ['evicted', 'deleted'].includes(attempts.get(pod.uid)?.result ?? '');
    const moved = [...pass.evict, ...pass.delete].filter(hasMoved).map(({ pod }) => pod);
    surges.record(pass, moved);
    if (moved.length > 0) await task.keepActive();
    await surges.carryOut(pass);
    const step = pass.obstacles[0]?.kind === 'awaited' ? 'WaitingPods' : 'Draining';
    task.report({ ...describeObstacles(pass.obstacles, facts.covered), step });

    const giveUpAt = imposed && unreachableSince ? unreachableSince + settings.unreachableMs : undefined;
    if (Date.now() >= (giveUpAt ?? Infinity)) return { outcome: 'unreachable' };
    const longestGraceMs = Math.max(0, ...here.map(({ graceMs }) => graceMs));
    // Going idle would lose the memory that bounds these waits.
    const remembers = pass.obstacles.some(({ kind }) => kind === 'last-ready' || kind === 'returning');
    const { keys, lookAt, activeFrom } = surges.waitsOf(pass, surge);
    const deleteFrom = drain.deleteBy && drain.deleteBy - longestGraceMs;
    task.keepActiveFrom(remembers ? 0 : earliest([giveUpAt, deleteFrom, activeFrom]));
    return new Recheck(
      [nodeName, ...unique(here.map((pod) => pod.namespace)), ...memory.keptSince.keys(), ...keys],
      earliest([acted ? 0 : pass.reviewAt, giveUpAt, lookAt, node?.ready ? undefined : pollAt]),
    );
  });
}

const isMarked = (node: Node, { epoch }: Drain) => retirementMarkOf(node.annotations)?.epoch === epoch;

/** A rollback's mark counts for every drain of the node, since the rollback has to wait for those under way. */
function rulesOn(node: Node | undefined, rules: DrainRules): DrainRules {
  const isRejected = isRollbackId(node?.annotations[SELECTED_BY] ?? '');
  return isRejected ? { ...rules, policy: { ...rules.policy, deleteUnready: true } } : rules;
}

/** A Pending pod's claim may not be bound yet, so it is read again. */
function learnLocalVolumes(task: Task, node: Node, here: Pod[], known: Map<string, string[]>): Promise<void> {
  const unknown = here.filter(
    ({ uid, claims, phase }) => claims.length > 0 && (!known.has(uid) || phase === 'Pending'),
  );
  return inParallel(unknown, 16, async (pod) => known.set(pod.uid, await readLocalVolumesOf(task, pod, node)));
}

async function factsOf(
  { cluster, settings }: Task,
  node: Node | undefined,
  here: Pod[],
  memory: DrainMemory,
  localVolumes?: Map<string, string[]>,
): Promise<DrainFacts> {
  const [nodes, pods, budgets] = await Promise.all([cluster.nodes.view(), cluster.pods.view(), cluster.budgets.view()]);
  const cycle = node?.annotations[SELECTED_BY];
  const isPeer = (other: Node) => other.name !== node?.name && other.annotations[SELECTED_BY] === cycle;
  const since = retirementMarkOf(node?.annotations ?? {})?.since ?? 0;
  return {
    now: Date.now(),
    pods: here,
    budgets: unique(here.map(({ namespace }) => namespace)).flatMap((namespace) => budgets.at(namespace)),
    unreachable: node?.unreachable ?? true,
    limits: settings,
    memory,
    podsOf: (owner) => pods.at(owner),
    covered: (budget) => podsUnder(budget, pods.at(podsIn(budget.namespace))),
    leavesFirst: (name = '') => nodes.at(name).some((other) => node !== undefined && leavesBefore(other, node)),
    peers: cycle === undefined ? undefined : { has: (name = '') => nodes.at(name).some(isPeer), since },
    localVolumesOf: ({ uid }) => localVolumes?.get(uid) ?? [],
  };
}

async function carryOut(task: Task, pass: Pass, { policy }: Drain, attempts: DrainMemory['attempts']): Promise<void> {
  await inParallel(pass.delete, 16, async ({ pod, graceSeconds }) => {
    attempts.set(pod.uid, await deletePod(task, pod, graceSeconds));
  });
  const evictOne = async ({ pod, budget, charged, orDelete }: Pass['evict'][number]) => {
    // Without its labels a pod may escape its budget. So under a budget the eviction goes first: only the API server
    // can take a disruption from it atomically.
    if (!budget) await removeLabels(task, pod, policy.labelsToRemove);
    const hasChanged = !budget && policy.labelsToRemove.some((key) => key in pod.labels);
    const version = pass.surge.get(pod.uid)?.is === 'evict' && !hasChanged ? pod.version : undefined;
    const attempt = await evict(task, pod, budget, attempts.get(pod.uid), version);
    const deletion = orDelete && attempt.result === 'over-budget' ? await deleteIfUnready(task, pod) : undefined;
    attempts.set(pod.uid, deletion ?? { ...attempt, charged });
    if (budget && attempt.result === 'evicted') await removeLabels(task, pod, policy.labelsToRemove);
  };
  // A surge frees many pods of one budget at once. Their evictions would race to update it, and the API server makes
  // each loser wait for half a second.
  const lanes = groupBy(pass.evict, ({ pod, budget }) => (pod.surge && budget) ?? pod);
  await inParallel([...lanes.values()], 16, (lane) => inParallel(lane, 1, evictOne));
}

/** The last look before an instance is let go. It asks the API server, to catch a pod or a Node that came late. */
export async function isStillEmpty(task: Task, drain: Drain): Promise<boolean> {
  const node = await task.cluster.nodeOf(drain);
  if (!node) return true;
  if (!isMarked(node, drain)) return false;
  const here = await task.cluster.listPodsOn(node.name);
  return planPass(drain, await factsOf(task, node, here, newMemory(Date.now(), here))).obstacles.length === 0;
}
