import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Group } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import type { CycleRequest } from '../../model/cycle/request';
import { type Selection, selectTargets } from '../../model/cycle/selection';
import { gateOptionsOf } from '../../model/gates/options';
import type { BrokenNodePolicy } from '../../model/broken/policy';
import { selectBroken } from '../../model/broken/selection';
import type { BrokenState } from '../../model/broken/verdicts';
import { type Manifest, toCycleRequest } from '../../model/input';
import type { Finding } from '../../model/plan/plan';
import type { InstanceRef } from '../../model/retirement/reports';
import { retirementId } from '../../model/runtime/ids';
import type { Status } from '../../model/status/status';
import { enlistRetirement } from '../coordinator/freeze';
import { findClosed, joinRetirement } from '../coordinator/requests';
import { reviewLocalData } from '../plan/drains';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';
import type { ClusterHealth } from './cluster-health';

/** Narrows what a request selects to what is broken. An instance without a Node is then a target, and no obstacle. */
export function narrowToBroken(
  health: ClusterHealth,
  { request, policy, groups }: { request: CycleRequest; policy: BrokenNodePolicy; groups: Group[] },
  selection: Selection,
) {
  const { targets, optedOut } = selectBroken(request, selection.targets, groups, health.diagnose(policy), health.now);
  const findings = optedOut.map(({ name, why }): Finding => ({
    severity: 'warning',
    kind: 'opted-out',
    message: `${name} is broken, but ${why}`,
  }));
  return { ...selection, targets, unjoined: [], findings: [...selection.findings, ...findings], optedOut };
}

type Found = Pick<BrokenState, 'stale' | 'dead' | 'brakes' | 'optedOut' | 'leftOut' | 'launches' | 'skipped'>;

/** For a schedule's check: the broken nodes of one NodeGroup, and the brakes on them. */
export async function findBroken(
  task: Task,
  health: ClusterHealth,
  { manifest, groups, nodes }: { manifest: Manifest; groups: Group[]; nodes: Node[] },
): Promise<Found> {
  const request = toCycleRequest(manifest);
  const policy = request.unhealthy;
  const none = { stale: [], dead: [], brakes: [], optedOut: [], launches: '' };
  const selection = selectTargets(request, groups, nodes, task.settings);
  if (!policy || selection.refusals[0]) return { ...none, skipped: selection.refusals[0] };

  const { targets: broken, optedOut } = narrowToBroken(health, { request, policy, groups }, selection);
  if (broken.length === 0) return { ...none, optedOut: optedOut.map(({ name }) => name) };
  const { targets, findings } = await reviewLocalData(task, request, broken, nodes);
  const held = broken.filter((target) => !targets.includes(target)).map(({ name }) => name);
  const names = groups.map(({ name }) => name);
  const dead = targets.filter((target) => target.broken?.dead);
  const givenUp = await Promise.all(dead.map(({ instanceId }) => wasGivenUp(task, instanceId)));
  return {
    stale: targets.map(({ instanceId, name }) => ({ instanceId, name })),
    dead: dead
      .filter((_, at) => !givenUp[at])
      .map(({ instanceId, name, group }) => ({ instanceId, group, nodeName: name === instanceId ? undefined : name })),
    brakes: await health.brakes(names, policy),
    optedOut: optedOut.map(({ name }) => name),
    leftOut: held.length > 0 ? { message: findings[0]?.message ?? '', nodes: held } : undefined,
    launches: (await Promise.all(names.map((name) => health.launchesOf(name)))).join('; '),
  };
}

/** Whoever aborted its retirement does not want the next check to start it again, and one that failed would fail again. */
async function wasGivenUp(task: Task, instanceId: string): Promise<boolean> {
  const id = retirementId(task.settings.cluster, instanceId);
  if ((await findClosed(task, [id])).length === 0) return false;
  try {
    return (await task.temporal.workflow.result<() => Promise<Status>>(id)).phase === 'Aborted';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError || error instanceof WorkflowFailedError)
      return error instanceof WorkflowFailedError;
    throw error;
  }
}

/**
 * Retires dead nodes of a group that another cycle has, as `noderoll retire` would, but under the brakes and the pace.
 * Their group replaces them. To ask again changes nothing.
 */
export async function retireDead(task: Task, manifest: Manifest, instances: InstanceRef[]): Promise<void> {
  const request = toCycleRequest(manifest, task.settings);
  const { drain, unhealthy, keepInstanceMs, timeouts } = request;
  const cause = { drain, unhealthy, keepInstanceMs, timeoutMs: timeouts.nodeMs, ...gateOptionsOf(request) };
  await inParallel(instances, 8, async (instance) => {
    task.signal.throwIfAborted();
    const id = await joinRetirement(task, instance, { kind: 'retire', id: 'retire', checks: [], ...cause });
    await enlistRetirement(task, id);
  });
}
