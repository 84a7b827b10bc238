import {
  type Disturbance,
  followersOf,
  membersOn,
  obstaclesTo,
  type Quorum,
  refusalOf,
  stillMissing,
} from '../../model/etcd';
import { isControlPlaneNode, isTaggedControlPlane } from '../../model/etcd-control-plane';
import { retirementId } from '../../model/ids';
import { unique } from '../../model/lists';
import type { InstanceRef } from '../../model/reports';
import { findClosed, giveLocksBack, takeLocks } from '../coordination';
import { Refusal } from '../refusal';
import type { Task } from '../task';
import { backoff, sleep } from '../time';
import { readControlPlane } from './control-plane';
import { findDruids, readDruids, takeSnapshot } from './druid';

export type Passage = InstanceRef & Disturbance;

/** The quorums that a node has members of, which are awaited once it has gone. */
export interface Hosted {
  controlPlane: boolean;
  druids: string[];
}

/**
 * Waits until the node may be disturbed, and takes the lock of each quorum that it has a member of. Returns `undefined`
 * if things got worse after it took them: the workflow then gives them back, so that they hold up nobody, and asks again.
 */
export async function enterEtcdGate(task: Task, passage: Passage): Promise<Hosted | undefined> {
  const locked = new Set<string>();
  const saved = new Set<string>();
  let letGoAt = 0;
  // Each step that takes time is followed by a fresh look, so the last thing that the gate does is to see all healthy.
  for (let setbacks = 0; ;) {
    const quorums = await quorumsOn(task, passage);
    const refusal = quorums.map((quorum) => refusalOf(quorum, passage)).find((each) => each !== undefined);
    if (refusal) throw new Refusal(`${passage.nodeName ?? passage.instanceId} is not touched: ${refusal}`);

    const obstacles = quorums.flatMap((quorum) => obstaclesTo(quorum, passage));
    if (obstacles.length === 0 && !passage.begun) obstacles.push(...(await followersAhead(task, quorums, passage)));
    if (obstacles.length > 0) {
      if (locked.size > 0) return undefined;
      // An earlier attempt, or an earlier run of this id, may have taken them without living to hear of it. A leader
      // that held them while it waited for its followers would deadlock.
      if (!passage.begun && Date.now() >= letGoAt) {
        letGoAt = Date.now() + task.settings.livenessIntervalMs;
        await giveLocksBack(task);
      }
      task.report({ step: 'Queued', waitingFor: obstacles, blocked: true });
      await task.nextPoll();
      continue;
    }

    const keys = quorums.map(({ key }) => key);
    const unsaved = passage.begun ? undefined : quorums.find(({ key, sidecar }) => sidecar && !saved.has(key));
    let setback: string | undefined;
    if (!keys.every((key) => locked.has(key))) {
      const { conflict } = await takeLocks(task, keys);
      if (conflict && locked.size > 0) return undefined;
      if (conflict) setback = `${conflict.holder}, which is moving another member of ${conflict.key}`;
      else for (const key of keys) locked.add(key);
    } else if (unsaved) {
      if (setbacks === 0)
        task.report({ step: 'Queued', waitingFor: [`a full snapshot of ${unsaved.title}`], blocked: false });
      const failure = await takeSnapshot(task, unsaved);
      if (failure === undefined) saved.add(unsaved.key);
      else setback = `a full snapshot of ${unsaved.title}: ${failure}`;
    } else {
      const druids = quorums.filter(({ onControlPlane }) => !onControlPlane).map(({ key }) => key);
      return { controlPlane: druids.length < quorums.length, druids };
    }

    setbacks = setback === undefined ? 0 : setbacks + 1;
    if (setback === undefined) continue;
    task.report({ step: 'Queued', waitingFor: [setback], blocked: true });
    const { pollIntervalMs } = task.settings;
    await sleep(backoff(setbacks, pollIntervalMs, 15 * pollIntervalMs), task.signal);
  }
}

async function quorumsOn(task: Task, instance: InstanceRef): Promise<Quorum[]> {
  const { cluster, fleet } = task;
  const [node, group] = await Promise.all([
    cluster.nodeOf(instance),
    instance.group === undefined ? undefined : fleet.findOutline(instance.group),
  ]);
  const isControlPlane = (node && isControlPlaneNode(node)) === true || (group && isTaggedControlPlane(group)) === true;
  const quorums = [
    ...(isControlPlane ? await readControlPlane(task, group ? [group.name] : []) : []),
    ...(node ? await findDruids(task, await cluster.listPodsOn(node.name)) : []),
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
export async function awaitEtcdWhole(task: Task, passage: Passage, { controlPlane, druids }: Hosted): Promise<void> {
  for (;;) {
    const quorums = [
      ...(controlPlane ? await readControlPlane(task, passage.group === undefined ? [] : [passage.group]) : []),
      ...(await readDruids(task, druids)),
    ];
    const waitingFor = quorums.flatMap((quorum) => stillMissing(quorum, passage.consent));
    if (waitingFor.length === 0) return;
    task.report({ waitingFor, blocked: false });
    await task.nextPoll();
  }
}
