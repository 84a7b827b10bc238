import {
  ApplicationFailure,
  QueryNotRegisteredError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { query } from '../../model/messages';
import type { CycleRef, CycleSighting } from '../../model/rollout/watch';
import { SECOND } from '../../model/runtime/duration';
import { reasonOf, truncate } from '../../model/runtime/text';
import { fieldOf } from '../../model/status/interventions';
import { type CycleStatus, hasEnded } from '../../model/status/status';
import { queryIfChanged } from '../runtime/queries';
import type { Task } from '../runtime/task';

const ANSWER_MS = 20 * SECOND;
const MOST_NOTES = 3;

const status = query<CycleStatus>('status');

const blank = (phase: CycleSighting['phase'], message?: string): CycleSighting => ({
  ...{ phase, paused: false, holds: [], message },
  progress: { done: 0, total: 0 },
});

/** How the rollout's own cycle stands. Another that has taken its id since is never taken for it. */
export async function lookAtCycle(task: Task, { id, runId }: CycleRef): Promise<CycleSighting> {
  const { temporal } = task;
  try {
    const latest = await temporal.workflow.getHandle(id).describe();
    const isOurs = latest.raw.workflowExecutionInfo?.firstRunId === runId;
    if (isOurs && !latest.closeTime) return await askCycle(task, id);
    const final = await finalStatusOf(task, id, isOurs ? latest.runId : runId);
    return typeof final === 'string' ? blank('Failed', final) : sightingOf(final);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    return blank('Failed', 'Temporal no longer has it, so how it ended is not known');
  }
}

async function askCycle({ temporal }: Task, id: string): Promise<CycleSighting> {
  try {
    const answer = await temporal.withDeadline(Date.now() + ANSWER_MS, () => queryIfChanged(temporal, id, status));
    return sightingOf(answer);
  } catch (error) {
    const isStarting = error instanceof QueryNotRegisteredError;
    return blank('Pending', isStarting ? undefined : 'It does not say how it stands');
  }
}

/** Or, for a cycle that has recorded none, how it was stopped. */
async function finalStatusOf({ temporal, signal }: Task, id: string, runId: string): Promise<CycleStatus | string> {
  try {
    return await temporal.withAbortSignal(signal, () =>
      temporal.workflow.result<() => Promise<CycleStatus>>(id, runId),
    );
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const recorded = error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
    if (fieldOf(recorded, 'kind') === 'cycle') return recorded as CycleStatus;
    return `It was stopped from outside (${truncate(reasonOf(error.cause), 100)}), with no chance to heal. Run noderoll repair`;
  }
}

function sightingOf({ phase, paused, holds = [], progress, message, hold, nodes, notes }: CycleStatus): CycleSighting {
  const blocked = nodes.some((node) => node.blocked) || holds.includes('gate');
  const isHeldUp = blocked || hold !== undefined || holds.some((owner) => owner !== 'rollout');
  return {
    ...{ phase, paused, holds, progress },
    ...((isHeldUp || hasEnded(phase)) && { message: truncate(message, 300) }),
    ...(blocked && { blocked }),
    ...(phase !== 'Successful' && hasEnded(phase) && { notes: notes.slice(-MOST_NOTES).map((n) => truncate(n, 200)) }),
  };
}
