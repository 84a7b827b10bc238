import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { ParentClosePolicy, startChild, uuid4 } from '@temporalio/workflow';
import { holdForRollout } from '../../model/messages';
import type { RollbackInput } from '../../model/rollback/rollback';
import { heldBy, orderFor } from '../../model/rollout/decisions';
import { describeChange, manifestFor } from '../../model/rollout/rollout';
import type { ClusterState, ClusterStep, CycleTry, RolloutState } from '../../model/rollout/state';
import { cycleId, rollbackId, taskQueueOf } from '../../model/runtime/ids';
import { escapeMarkdown, truncate } from '../../model/runtime/text';
import { attributed } from '../../model/status/interventions';
import { abort } from '../messages';
import { sendSignal } from '../runtime/signals';

/**
 * Temporal's default would terminate a child when the rollout continues as new or is terminated itself, and the child
 * could then not heal. So the rollout abandons its children, and follows each by its id and its run id.
 */
function startInCluster(
  cluster: string,
  workflowId: string,
  input: object,
  memo: Record<string, unknown>,
  what: string,
) {
  return startChild('cycleNodes', {
    workflowId,
    taskQueue: taskQueueOf(cluster),
    args: [input],
    memo,
    parentClosePolicy: ParentClosePolicy.ABANDON,
    staticSummary: escapeMarkdown(truncate(what, 150)),
  });
}

/** Each try has a new name, so no earlier cycle or rollout can be taken for it. */
export async function startCycle({ id: rollout, name, request }: RolloutState, cluster: ClusterState): Promise<void> {
  const cycleName = `${name}-${uuid4().slice(0, 8)}`;
  const cycle: CycleTry = { id: cycleId(cluster.name, cycleName), runId: '', startedAt: Date.now(), told: 'run' };
  // From here on a command has to reach the cycle, though Temporal has yet to start it.
  cluster.cycles.push(cycle);
  cluster.step = { is: 'cycling' };
  const memo = { startedBy: { by: rollout }, fixedLaunches: cluster.launches };
  const manifest = manifestFor(request, cluster, cycleName);
  const child = await startInCluster(cluster.name, cycle.id, manifest, memo, `Cycle ${cluster.name}, for ${rollout}`);
  cycle.runId = child.firstExecutionRunId;
}

/** The hold is the rollout's own, so that lifting it ends nobody else's pause and approves no canary. */
export async function steerCycle(state: RolloutState, cluster: ClusterState, cycle: CycleTry): Promise<void> {
  const order = orderFor(state, cluster);
  const by = state.id;
  if (order === 'abort') {
    const reason = cluster.skip
      ? attributed('its cluster was skipped', cluster.skip)
      : attributed('aborted', state.abort);
    await sendSignal(cycle.id, abort, { by, reason });
  } else {
    const reason = order === 'hold' ? whyHeld(state, cluster) : undefined;
    await sendSignal(cycle.id, holdForRollout, { held: order === 'hold', by, reason });
  }
  cycle.told = order;
}

function whyHeld(state: RolloutState, { changed }: ClusterState): string {
  if (state.pause) return attributed('paused', state.pause);
  return changed?.changes.map(describeChange).join('; ') ?? `cluster ${heldBy(state)?.name ?? ''} holds the rollout`;
}

/** For a gate that has failed in the soak, under `onGateFailure: Rollback`. */
export async function rollBackCluster(
  { id }: RolloutState,
  cluster: ClusterState,
  failure: Extract<ClusterStep, { is: 'failed' }>,
): Promise<void> {
  failure.rollsBack = undefined;
  const cycle = cluster.cycles.findLast(({ seen }) => seen?.progress.done)?.id;
  if (cycle === undefined) return;
  const who = { by: id, reason: truncate(failure.why, 300) };
  const input: RollbackInput = { kind: 'Rollback', cycle, ...who };
  cluster.rollbackId = rollbackId(cycle);
  try {
    await startInCluster(cluster.name, rollbackId(cycle), input, { startedBy: who }, `Roll back ${cycle}, for ${id}`);
  } catch (error) {
    // A person was quicker.
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
