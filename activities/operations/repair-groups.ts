import { WorkflowFailedError } from '@temporalio/client';
import { isLive } from '../../model/aws';
import { RETIREMENT, SHIELDED_BY } from '../../model/marks';
import { CYCLE_TAG } from '../../model/ownership';
import { isMovable } from '../../model/pods';
import { type Account, chooseSurplus, ledgerTagOf } from '../../model/repair';
import type { InstanceRef } from '../../model/reports';
import { DEFAULT_DRAIN } from '../../model/request';
import { retirementId } from '../../model/ids';
import type { RetirementStatus } from '../../model/status';
import { count, reasonOf } from '../../model/text';
import { reattachInstance } from '../detach';
import { Refusal } from '../refusal';
import { type GroupChanges, recordChanges, releaseGroup, type Resize, setDesired } from '../resize';
import type { Task } from '../task';
import { type HeldGroup, readAccount } from './leftovers';
import { onBehalfOf, readRunning } from './repair-nodes';

// The repair holds the group's lock throughout, so no cycle can begin on it meanwhile.

type Held = Pick<HeldGroup, 'name' | 'owner'>;

export interface Opened extends Account {
  size: { desired: number; max: number };
  /** No instance from before this is taken for a replacement, unless the cycle had marked it as one. */
  launchedSince: number;
}

export async function openAccount(task: Task, { name, owner }: Held): Promise<Opened> {
  const group = await task.fleet.group(name);
  const holder = group.tags[CYCLE_TAG] ?? owner;
  if (holder !== owner) throw new Refusal(`${holder} has taken it since`);
  const launchedSince = (ledgerTagOf(group).at ?? Date.now()) - task.settings.launchWaitMs;
  return { ...(await readAccount(task, group)), size: { desired: group.desired, max: group.max }, launchedSince };
}

export function reattachFor(task: Task, { name, owner }: Held, instanceId: string, changes: GroupChanges) {
  return reattachInstance(onBehalfOf(owner, task), name, instanceId, changes);
}

export function recordFor(task: Task, { name, owner }: Held, changes: GroupChanges) {
  return recordChanges(onBehalfOf(owner, task), name, changes);
}

export function lowerFor(task: Task, { name, owner }: Held, resize: Resize, changes: GroupChanges) {
  return setDesired(onBehalfOf(owner, task), name, resize, changes);
}

export function releaseFor(task: Task, { name }: Held, changes: GroupChanges) {
  return releaseGroup(task, name, changes, 1);
}

/**
 * Says how to give a surplus back: which instances to retire, and how much of it the group has failed to launch.
 * A launch that may still come is awaited, for to lower the number under it would let the group choose a victim.
 */
export async function planReturn(task: Task, { name, owner }: Held, surplus: number, launchedSince: number) {
  const { fleet, cluster, settings } = task;
  let group = await fleet.group(name);
  const unlaunched = () => Math.max(0, group.desired - group.members.filter(isLive).length);
  while (unlaunched() > 0 && Date.now() < task.scheduledAt + settings.launchWaitMs) {
    if (group.suspended.includes('Launch') || (await fleet.activities(name))[0]?.failed) break;
    task.report({ waitingFor: [`${name} to launch ${count(unlaunched(), 'instance')}`], blocked: false });
    await task.nextPoll();
    group = await fleet.group(name);
  }

  const [nodes, pods] = await Promise.all([cluster.listNodes(), cluster.pods.view()]);
  const candidates = await Promise.all(
    group.members.filter(isLive).map(async ({ instanceId }) => {
      const node = nodes.find((each) => each.instanceId === instanceId);
      if (node && RETIREMENT in node.annotations) return [];
      return {
        instanceId,
        nodeName: node?.name,
        ready: node?.ready ?? false,
        shielded: node?.annotations[SHIELDED_BY] === owner,
        launchedAt: (await fleet.machine(instanceId))?.launchedAt ?? Date.now(),
        pods: pods.at(node?.name ?? '').filter((pod) => isMovable(pod, DEFAULT_DRAIN)).length,
      };
    }),
  );
  const missing = Math.min(surplus, unlaunched());
  const chosen = chooseSurplus(candidates.flat(), surplus - missing, launchedSince);
  const retire = chosen.map(({ instanceId, nodeName }): InstanceRef => ({ instanceId, nodeName, group: name }));
  return { desired: group.desired, missing, retire };
}

/** Waits for the instances' retirements to end. Returns the messages of those that did not succeed. */
export async function awaitRetired(task: Task, instances: InstanceRef[]): Promise<string[]> {
  const ids = instances.map(({ instanceId }) => retirementId(task.settings.cluster, instanceId));
  for (let running; (running = await readRunning(task, ids)).length > 0;) {
    const nodes = running.flatMap((status) => status.nodes);
    const waitingFor = nodes.map(({ name, phase, waitingFor: [why = phase] }) => `${name} to leave: ${why}`);
    task.report({ waitingFor, blocked: false });
    await task.nextPoll();
  }
  const outcomes = await Promise.all(ids.map((id) => outcomeOf(task, id)));
  return outcomes.flatMap(({ phase, message }) => (phase === 'Successful' ? [] : message));
}

function outcomeOf({ temporal }: Task, id: string): Promise<Pick<RetirementStatus, 'phase' | 'message'>> {
  return temporal.workflow.result<() => Promise<RetirementStatus>>(id).catch((error: unknown) => {
    if (!(error instanceof WorkflowFailedError)) throw error;
    return { phase: 'Failed', message: reasonOf(error.cause) };
  });
}
