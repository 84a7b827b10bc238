import type { Group, Member } from '../../model/clients/aws';
import { formatDuration } from '../../model/runtime/duration';
import { chunks } from '../../model/runtime/lists';
import type { InstanceRef } from '../../model/retirement/reports';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { some } from '../../model/runtime/text';
import { waiting } from '../../model/status/progress';
import { joinRetirement } from '../coordinator/requests';
import { Refusal } from '../runtime/refusal';
import { refusing } from './claim';
import type { Task } from '../runtime/task';
import { enlistRetirement } from '../coordinator/freeze';
import { launchesOf, staleAmong } from '../schedule/launches';

/** The instances of the warm pool that the group could put into service, and that are out of date. */
export async function staleInPool(task: Task, group: Group): Promise<Member[]> {
  const pool = (await task.fleet.warmPool(group)).filter(({ state }) => !/^Warmed:Terminat|:Retained$/.test(state));
  return pool.length === 0 ? [] : staleAmong(task, pool, (await launchesOf(task, group)).launches);
}

/**
 * Terminates the stale instances of a warm pool, and waits until the group has noticed. Auto Scaling's own call does
 * not take them. One that is a Ready Node may have pods, and is left: should it come into service, it is retired.
 */
export async function purgeWarmPool(task: Task, name: string, timeoutMs: number): Promise<void> {
  const terminated = new Set<string>();
  for (;;) {
    const nodes = await task.cluster.listNodes();
    const ready = nodes.filter((node) => node.ready).map(({ instanceId }) => instanceId);
    const stale = await staleInPool(task, await task.fleet.group(name, task));
    const ids = stale.map(({ instanceId }) => instanceId).filter((id) => !ready.includes(id));
    if (ids.length === 0) return;
    if (Date.now() >= task.scheduledAt + timeoutMs) {
      const problem = `After ${formatDuration(timeoutMs)}, the warm pool of ${name} still holds ${some(ids)}`;
      throw new Refusal(`${problem}. Check that its HealthCheck and ReplaceUnhealthy processes are not suspended.`);
    }
    for (const batch of chunks(
      ids.filter((id) => !terminated.has(id)),
      50,
    )) {
      // The group may have drawn on its pool since it was listed.
      const members = await Promise.all(batch.map((id) => task.fleet.member(id)));
      const InstanceIds = batch.filter((_, at) => members[at]?.state.startsWith('Warmed:') ?? true);
      task.signal.throwIfAborted();
      if (InstanceIds.length === 0) continue;
      await refusing(task.aws.ec2.terminateInstances({ InstanceIds }), `empty the warm pool of ${name}`);
      for (const id of InstanceIds) terminated.add(id);
      for (const node of nodes.filter(({ instanceId = '' }) => InstanceIds.includes(instanceId))) {
        await task.cluster.deleteNode(node, task.signal);
      }
    }
    task.report(waiting({ kind: 'warm-pool', instances: ids.length }));
    await task.nextPoll();
  }
}

/** With no decrement, so that the group launches others. */
export async function retireStale(task: Task, instances: InstanceRef[], timeoutMs: number): Promise<void> {
  const cause = { kind: 'retire' as const, id: 'retire', drain: DEFAULT_DRAIN, checks: [], timeoutMs };
  for (const instance of instances) {
    task.signal.throwIfAborted();
    await enlistRetirement(task, await joinRetirement(task, instance, cause));
  }
}
