import { WorkflowNotFoundError } from '@temporalio/client';
import { hasLeft, isLeaving } from '../../model/clients/aws';
import { restored, retirementMarkOf } from '../../model/retirement/marks';
import { amend } from '../../model/messages';
import type { RetirementStatus } from '../../model/status/status';
import { waiting } from '../../model/status/progress';
import { findClosed } from '../coordinator/requests';
import { unmarkTargets, unshieldReplacements } from '../cycle/marks';
import { registerTargets } from '../balancers/deregister';
import { undoSurges } from '../pod-surge/changes';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';
import { type MarkedNode, type Orphan, readRetirement } from './leftovers';

/** Marks are written and lifted in the name of a task's workflow. This lends a task a dead one's name. */
export const onBehalfOf = (owner: string, task: Task): Task => ({ ...task, workflowId: owner });

const isDead = async (task: Task, id: string) => (await findClosed(task, [id])).length > 0;

/** The statuses of those retirements that are running. */
export async function readRunning(task: Task, ids: string[]): Promise<RetirementStatus[]> {
  const closed = await findClosed(task, ids);
  return Promise.all(ids.filter((id) => !closed.includes(id)).map((id) => readRetirement(task, id)));
}

/**
 * Takes the dead cycles' causes out of their retirements, and waits until those have restored their nodes or seen them
 * off. Returns the cycles of any that may yet change the size of a group.
 */
export async function withdrawOrphans(task: Task, orphans: Orphan[]): Promise<string[]> {
  await inParallel(orphans, 8, async ({ id, cycle }) => {
    if (!(await isDead(task, cycle))) return;
    task.signal.throwIfAborted();
    try {
      await task.temporal.workflow.getHandle(id).signal(amend, { cause: cycle, withdrawn: true });
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  });
  const cyclesOf = ({ id, causes }: RetirementStatus) =>
    orphans.flatMap((orphan) => (orphan.id === id && causes.includes(orphan.cycle) ? orphan.cycle : []));
  const ids = orphans.map(({ id }) => id);
  for (;;) {
    const busy = (await readRunning(task, ids)).filter((status) => cyclesOf(status).length > 0);
    if (busy.length === 0 || Date.now() >= task.scheduledAt + task.settings.launchWaitMs) {
      return busy.filter(({ phase }) => phase !== 'Terminating').flatMap(cyclesOf);
    }
    const reasons = busy.map(({ id, nodes, phase }) => {
      return {
        kind: 'retirement',
        node: nodes[0]?.name ?? id,
        until: phase === 'Terminating' ? 'gone' : 'restored',
      } as const;
    });
    task.report(waiting(...reasons));
    await task.nextPoll();
  }
}

/** Does for a dead retirement what it would have done. Returns what a person should know. */
export async function repairNode(task: Task, { owner, epoch, ...instance }: MarkedNode): Promise<string[]> {
  const { cluster, fleet, signal } = task;
  const { instanceId, nodeName } = instance;
  const node = await cluster.nodeOf(instance);
  const mark = node && retirementMarkOf(node.annotations);
  if (!node || !(await isDead(task, owner))) return [];
  await undoSurges(onBehalfOf(owner, task), node.name);
  if (mark?.epoch !== epoch) return [];

  const [member, machine] = await Promise.all([fleet.member(instanceId), fleet.machine(instanceId)]);
  if (!node.ready && hasLeft(member, machine)) {
    await cluster.deleteNode(node, signal);
    return [];
  }
  if ((member && isLeaving(member)) || machine?.state !== 'running') {
    return [`${nodeName} stays cordoned, since its instance is not in service. Repair again once it has gone`];
  }
  await registerTargets(task, instanceId, mark.deregistered ?? []);
  // A retirement that has begun since has given the mark a new epoch, and the mark is then its own.
  const isOurs = (current: typeof node) => retirementMarkOf(current.annotations)?.epoch === epoch;
  await cluster.editNode(node, (current) => (isOurs(current) ? restored(current, false) : undefined), signal);
  return [];
}

export async function liftTaints(task: Task, cycle: string): Promise<void> {
  if (await isDead(task, cycle)) await unmarkTargets(onBehalfOf(cycle, task));
}

export async function liftShields(task: Task, cycle: string): Promise<void> {
  if (await isDead(task, cycle)) await unshieldReplacements(onBehalfOf(cycle, task));
}
