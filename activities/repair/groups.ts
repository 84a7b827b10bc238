import { WorkflowFailedError } from '@temporalio/client';
import { isLive } from '../../model/clients/aws';
import { CYCLE_TAG } from '../../model/cycle/ownership';
import type { Account } from '../../model/repair/repair';
import type { GroupChanges, Resize } from '../../model/cycle/ledger-tag';
import type { InstanceRef } from '../../model/retirement/reports';
import { retirementId } from '../../model/runtime/ids';
import type { RetirementStatus } from '../../model/status/status';
import { reasonOf } from '../../model/runtime/text';
import { reasonsOf, waiting } from '../../model/status/progress';
import { reattachInstance } from '../cycle/detach';
import { extrasOf } from '../cycle/extras';
import { Refusal } from '../runtime/refusal';
import { recordChanges, releaseGroup } from '../cycle/claim';
import { setDesired } from '../cycle/resize';
import type { Task } from '../runtime/task';
import { readAccount } from './account';
import type { HeldGroup } from './leftovers';
import { onBehalfOf, readRunning } from './nodes';

// The repair holds the group's lock throughout, so no cycle can begin on it meanwhile.

type Held = Pick<HeldGroup, 'name' | 'owner'>;

export interface Opened extends Account {
  size: { desired: number; max: number };
  /** No instance from before this is taken for a replacement, unless the cycle had marked it as one. */
  launchedSince: number;
}

export async function openAccount(task: Task, { name, owner }: Held): Promise<Opened> {
  const group = await task.fleet.currentGroup(name, task);
  const holder = group.tags[CYCLE_TAG] ?? owner;
  if (holder !== owner) throw new Refusal(`${holder} has taken it since`);
  const { at = Date.now(), ...account } = await readAccount(task, group, owner);
  const size = { desired: group.desired, max: group.max };
  return { ...account, size, launchedSince: at - task.settings.launchWaitMs };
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
  const { fleet, settings } = task;
  let group = await fleet.currentGroup(name, task);
  const unlaunched = () => Math.max(0, group.desired - group.members.filter(isLive).length);
  while (unlaunched() > 0 && Date.now() < task.scheduledAt + settings.launchWaitMs) {
    if (group.suspended.includes('Launch') || (await fleet.activities(name))[0]?.failed) break;
    task.report(waiting({ kind: 'launch', group: name, instances: unlaunched() }));
    await task.nextPoll();
    group = await fleet.currentGroup(name, task);
  }

  const missing = Math.min(surplus, unlaunched());
  const { plain, even, keepsUnready } = await extrasOf(task, group, surplus - missing, { owner, launchedSince });
  const retire = (keepsUnready ? plain : even).map(({ instanceId, nodeName }): InstanceRef => ({
    instanceId,
    nodeName,
    group: name,
  }));
  return { desired: group.desired, missing, retire };
}

/** Waits for the instances' retirements to end. Returns the messages of those that did not succeed. */
export async function awaitRetired(task: Task, instances: InstanceRef[]): Promise<string[]> {
  const ids = instances.map(({ instanceId }) => retirementId(task.settings.cluster, instanceId));
  for (let running; (running = await readRunning(task, ids)).length > 0;) {
    const nodes = running.flatMap((status) => status.nodes);
    const reasons = nodes.map((node) => ({ node: node.name, behind: reasonsOf(node)[0] }));
    task.report(waiting(...reasons.map((each) => ({ kind: 'retirement', until: 'gone', ...each }) as const)));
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
