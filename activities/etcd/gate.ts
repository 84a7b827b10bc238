import {
  type Disturbance,
  followersOf,
  membersOn,
  obstaclesTo,
  type Quorum,
  refusalOf,
  stillMissing,
} from '../../model/etcd/quorum';
import { isControlPlaneNode, isTaggedControlPlane } from '../../model/etcd/control-plane';
import { retirementId } from '../../model/runtime/ids';
import { unique } from '../../model/runtime/lists';
import type { InstanceRef } from '../../model/retirement/reports';
import { waiting } from '../../model/status/progress';
import type { WaitReason } from '../../model/status/wait-reasons';
import { findClosed, giveLocksBack, takeLocks } from '../coordinator/requests';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { backoff, sleep } from '../runtime/time';
import { readControlPlane } from './control-plane';
import { findDruids, readDruids, takeSnapshot } from './druid';

export type EtcdCandidate = InstanceRef & Disturbance;

/** The quorums that a node has members of, which are awaited once it has gone. */
export interface Hosted {
  controlPlane: boolean;
  druids: string[];
}

/**
 * Waits until the node may be disturbed, and takes the lock of each quorum that it has a member of. Returns `undefined`
 * if things got worse after it took them: the workflow then gives them back, so that they hold up nobody, and asks again.
 */
export async function enterEtcdGate(task: Task, candidate: EtcdCandidate): Promise<Hosted | undefined> {
  const locked = new Set<string>();
  const saved = new Set<string>();
  let giveBackAt = 0;
  // Each step that takes time is followed by a fresh look, so the last thing that the gate does is to see all healthy.
  for (let retries = 0; ;) {
    const quorums = await quorumsOn(task, candidate);
    const refusal = quorums.map((quorum) => refusalOf(quorum, candidate)).find((each) => each !== undefined);
    if (refusal) throw new Refusal(`${candidate.nodeName ?? candidate.instanceId} is not touched: ${refusal}`);

    const obstacles = quorums.flatMap((quorum) => obstaclesTo(quorum, candidate));
    if (obstacles.length === 0 && !candidate.begun) obstacles.push(...(await followersAhead(task, quorums, candidate)));
    if (obstacles.length > 0) {
      if (locked.size > 0) return undefined;
      // An earlier attempt, or an earlier run of this id, may have taken them and died before it got the answer. A leader
      // that held them while it waited for its followers would deadlock.
      if (!candidate.begun && Date.now() >= giveBackAt) {
        giveBackAt = Date.now() + task.settings.livenessIntervalMs;
        await task.ifStillWanted(() => giveLocksBack(task));
      }
      task.report({ step: 'Queued', ...waiting(...obstacles.map((problem) => ({ kind: 'etcd' as const, problem }))) });
      await task.nextPoll();
      continue;
    }

    const keys = quorums.map(({ key }) => key);
    const unsaved = candidate.begun ? undefined : quorums.find(({ key, sidecar }) => sidecar && !saved.has(key));
    let retryReason: WaitReason | undefined;
    if (!keys.every((key) => locked.has(key))) {
      const { conflict } = await task.ifStillWanted(() => takeLocks(task, keys));
      if (conflict && locked.size > 0) return undefined;
      if (conflict)
        retryReason = {
          kind: 'etcd',
          problem: `${conflict.holder}, which is moving another member of ${conflict.key}`,
        };
      else for (const key of keys) locked.add(key);
    } else if (unsaved) {
      if (retries === 0) task.report({ step: 'Queued', ...waiting({ kind: 'etcd-snapshot', etcd: unsaved.title }) });
      const failure = await task.ifStillWanted(() => takeSnapshot(task, unsaved));
      if (failure === undefined) saved.add(unsaved.key);
      else retryReason = { kind: 'etcd-snapshot', etcd: unsaved.title, failure };
    } else {
      const druids = quorums.filter(({ onControlPlane }) => !onControlPlane).map(({ key }) => key);
      return { controlPlane: druids.length < quorums.length, druids };
    }

    retries = retryReason === undefined ? 0 : retries + 1;
    if (retryReason === undefined) continue;
    task.report({ step: 'Queued', ...waiting(retryReason) });
    const { pollIntervalMs } = task.settings;
    await sleep(backoff(retries, pollIntervalMs, 15 * pollIntervalMs), task.signal);
  }
}

export async function quorumsOn(task: Task, instance: InstanceRef): Promise<Quorum[]> {
  const { cluster, fleet } = task;
  const [node, group] = await Promise.all([
    cluster.nodeOf(instance),
    instance.group === undefined ? undefined : fleet.findOutline(instance.group),
  ]);
  const isControlPlane = (node && isControlPlaneNode(node)) === true || (group && isTaggedControlPlane(group)) === true;
  const quorums = [
    ...(isControlPlane ? await readControlPlane(task, group ? [group.name] : []) : []),
    ...(node ? await findDruids(task, await cluster.listPodsOn(node.name, { mayLag: true })) : []),
  ];
  return quorums.filter((quorum) => membersOn(quorum, instance.instanceId).length > 0);
}

/** A cycle puts leaders last, but a wide window starts them together with their followers. */
async function followersAhead(task: Task, quorums: Quorum[], { instanceId }: InstanceRef): Promise<string[]> {
  const followers = followersOf(quorums, instanceId).flatMap((member) => member.instanceId ?? []);
  const ids = unique(followers).map((id) => retirementId(task.settings.cluster, id));
  const closed = await findClosed(task, ids);
  return ids.filter((id) => !closed.includes(id)).map((id) => `${id}, since etcd's leader goes after its followers`);
}

/** Waits until each of the quorums is whole again. The workflow bounds the wait, since the API server may be away. */
export async function awaitEtcdWhole(
  task: Task,
  candidate: EtcdCandidate,
  { controlPlane, druids }: Hosted,
): Promise<void> {
  for (;;) {
    const quorums = [
      ...(controlPlane ? await readControlPlane(task, candidate.group === undefined ? [] : [candidate.group]) : []),
      ...(await readDruids(task, druids)),
    ];
    const missing = quorums.flatMap((quorum) => stillMissing(quorum, candidate.consent));
    if (missing.length === 0) return;
    task.report(waiting(...missing.map((problem) => ({ kind: 'etcd-recovery' as const, problem }))));
    await task.nextPoll();
  }
}
