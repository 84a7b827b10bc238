import { isLive, type Member } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { baselineOf } from '../../model/gates/new-nodes';
import { changesOf } from '../../model/rollout/rollout';
import { type ClusterSighting, type ClusterWatch, isNews, type WatchPlan } from '../../model/rollout/watch';
import { SECOND } from '../../model/runtime/duration';
import { reasonOf, truncate } from '../../model/runtime/text';
import { readRequest } from '../cycle/survey';
import { readHealthGates } from '../gates/health';
import type { Task } from '../runtime/task';
import { sleep, unlessAborted } from '../runtime/time';
import { staleAmong } from '../schedule/launches';
import { lookAtCycle } from './cycle';
import { inWords, type Launching, readLaunching } from './launches';

// These run on the cluster's own task queue, so only its own worker and credentials ever look at it.

const ANSWER_MS = 60 * SECOND;
/** The rollout keeps a baseline for each cluster of a stage. */
const MOST_IN_BASELINE = 100;
const MOST_STRAYS = 20;

/** One look. Groups that cannot be read are part of the answer, so that they never hide how the cycle stands. */
export async function lookAtCluster(task: Task, watch: ClusterWatch): Promise<ClusterSighting> {
  const cycle = watch.cycle && (await lookAtCycle(task, watch.cycle));
  const patience = AbortSignal.any([task.signal, AbortSignal.timeout(ANSWER_MS)]);
  try {
    const all = await unlessAborted(readGroups(task, watch), patience);
    const launches = inWords(all);
    const isAsFixed = 'fixed' in watch.groups && changesOf(watch.groups.fixed, launches).length === 0;
    if (watch.cycle && cycle?.phase === 'Successful' && isAsFixed) {
      cycle.strays = await unlessAborted(findStrays(task, all, watch.cycle.startedAt), patience);
    }
    const readings = watch.soak && (await unlessAborted(readGates(task, all, watch.soak), patience));
    const baseline = watch.takeBaseline ? await unlessAborted(takeBaseline(task), patience) : undefined;
    return { launches, cycle, readings, baseline };
  } catch (error) {
    task.signal.throwIfAborted();
    return { cycle, problem: patience.aborted ? 'AWS or Kubernetes does not answer' : truncate(reasonOf(error), 300) };
  }
}

/** Looks at each interval, and returns only with news, so that a quiet day adds little to the history. */
export async function watchCluster(task: Task, watch: ClusterWatch, plan: WatchPlan): Promise<ClusterSighting> {
  const { pollIntervalMs } = task.settings;
  const cycleAsSeen = JSON.stringify({ ...plan.last.cycle, strays: undefined });
  for (;;) {
    const dueAt = Math.min(plan.until, Date.now() + plan.intervalMs);
    // A cycle is followed more closely than AWS is asked.
    do await sleep(Math.min(dueAt - Date.now(), watch.cycle ? 2 * pollIntervalMs : Infinity), task.signal);
    while (
      Date.now() < dueAt &&
      (!watch.cycle || JSON.stringify(await lookAtCycle(task, watch.cycle)) === cycleAsSeen)
    );
    const seen = await lookAtCluster(task, watch);
    if (Date.now() >= plan.until || isNews(seen, plan)) return seen;
  }
}

async function readGroups(task: Task, { groups }: ClusterWatch): Promise<Launching[]> {
  const names = 'fixed' in groups ? Object.keys(groups.fixed) : (await readRequest(task, groups.of)).groups;
  return readLaunching(task, await Promise.all(names.map((name) => task.fleet.group(name, task))));
}

async function findStale(task: Task, all: Launching[]): Promise<Member[]> {
  const stale = all.map(({ group, launches }) => staleAmong(task, group.members.filter(isLive), launches));
  return (await Promise.all(stale)).flat();
}

/** A template that was changed and put back while the cycle ran may have left such instances. */
async function findStrays(task: Task, all: Launching[], since: number): Promise<string[]> {
  const stale = await findStale(task, all);
  const machines = await Promise.all(stale.map(({ instanceId }) => task.fleet.machine(instanceId)));
  return machines.flatMap((each) => (each && each.launchedAt > since ? each.instanceId : [])).slice(0, MOST_STRAYS);
}

/**
 * The instances that the soak judges: those that joined during the cycle or, with none of them there, all that run the
 * fixed version. A node that joins during the soak is not Ready at first, through no fault of the image.
 */
export async function findSoaking(task: Task, all: Launching[], from: number, to: number): Promise<string[]> {
  const nodes = await task.cluster.nodes.view();
  const members = all.flatMap(({ group }) => group.members.filter(isLive));
  const those = (test: (node: Node) => boolean) =>
    members.flatMap(({ instanceId }) => (nodes.at(instanceId).some(test) ? instanceId : []));
  // Kubernetes records whole seconds.
  const joined = those(({ createdAt }) => createdAt > from - SECOND && createdAt <= to);
  if (joined.length > 0) return joined;
  const stale = new Set((await findStale(task, all)).map(({ instanceId }) => instanceId));
  return those(({ createdAt, ready }) => createdAt <= to || ready).filter((id) => !stale.has(id));
}

async function readGates(task: Task, all: Launching[], { gates, from, to, baseline }: Required<ClusterWatch>['soak']) {
  const newNodes = Object.fromEntries((await findSoaking(task, all, from, to)).map((id) => [id, to]));
  const subject = { gates, startedAt: from, newNodes, oldNodes: [], hasMovedPods: true, baseline };
  return (await readHealthGates(task, subject)).readings;
}

async function takeBaseline({ cluster }: Task) {
  const baseline = baselineOf((await cluster.pods.view()).all(), Date.now());
  return Object.fromEntries(Object.entries(baseline).slice(0, MOST_IN_BASELINE));
}
