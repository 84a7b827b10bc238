import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  QueryNotRegisteredError,
  WorkflowContinuedAsNewError,
  WorkflowFailedError,
} from '@temporalio/client';
import { isRolloutId, ROLLOUT_TYPE, rolloutId } from '../../model/rollout/rollout';
import type { RolloutStatus } from '../../model/rollout/status';
import { cycleId } from '../../model/runtime/ids';
import { reasonOf } from '../../model/runtime/text';
import { NotFoundError, UnreachableError } from '../errors';
import type { Link } from '../runtime/connection';
import { describe, type Run } from '../status/find';
import { askWorker, isOpen, whyUnanswered } from '../status/status';

const UNKNOWN_PROGRESS = 'No worker could tell how far it got';

/** The latest run of that name or id. */
export async function findRollout(link: Link, name: string, runId?: string): Promise<Run> {
  const run = await describe(link, rolloutId(name), runId);
  if (run?.type === ROLLOUT_TYPE) return run;
  throw new NotFoundError(`Namespace ${link.settings.namespace} has no ${rolloutId(name)}`);
}

/** A bare name means a rollout only if there is one, and the cluster has no cycle of that very name. */
export async function rolloutMeantBy(link: Link, name: string): Promise<string | undefined> {
  if (isRolloutId(name)) return name;
  if (name === '' || name.includes('/') || !(await describe(link, rolloutId(name)))) return undefined;
  const { cluster } = link.settings;
  return cluster !== undefined && (await describe(link, cycleId(cluster, name))) ? undefined : rolloutId(name);
}

/** It keeps to one rollout through continue-as-new, even if its name has since been used again. */
export async function refreshRollout(link: Link, run: Run): Promise<Run> {
  const same = await findRollout(link, run.workflowId, run.runId);
  if (same.status.name !== 'CONTINUED_AS_NEW') return same;
  const runId = await link
    .call((client) => client.workflow.result(run.workflowId, run.runId, { followRuns: false }))
    .then(
      () => undefined,
      (error: unknown) => {
        if (!(error instanceof WorkflowContinuedAsNewError)) throw error;
        return error.newExecutionRunId;
      },
    );
  return refreshRollout(link, await findRollout(link, run.workflowId, runId));
}

export async function statusOfRun(link: Link, run: Run): Promise<RolloutStatus> {
  if (isOpen(run)) return ask(link, run);
  try {
    return await link.call((client) =>
      client.workflow.getHandle<() => Promise<RolloutStatus>>(run.workflowId, run.runId).result(),
    );
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    return stoppedStatus(link, run, error.cause);
  }
}

/** Never takes a status that does not know the stages for one of a rollout that has touched no cluster. */
export async function statusWithStages(link: Link, name: string): Promise<RolloutStatus> {
  const status = await statusOfRun(link, await findRollout(link, name));
  if (status.notes.includes(UNKNOWN_PROGRESS)) {
    throw new UnreachableError(`No worker can tell how far ${status.id} got. Start one in any cluster, and try again`);
  }
  // A run that has only just begun has no query handler yet.
  return status.stages.length > 0 || status.endedAt ? status : sleep(200).then(() => statusWithStages(link, name));
}

function ask(link: Link, run: Run): Promise<RolloutStatus> {
  return askWorker<RolloutStatus>(link, run).catch((error: unknown) => {
    if (error instanceof QueryNotRegisteredError && error.message.includes('did not register a handler')) {
      return blankStatus(run);
    }
    throw whyUnanswered(run, error);
  });
}

/** For a rollout that has recorded no result. A worker, if there is one, can still tell how far it got. */
async function stoppedStatus(link: Link, run: Run, cause: Error | undefined): Promise<RolloutStatus> {
  const ended = { phase: 'Failed' as const, paused: false, waits: [], endedAt: run.closeTime?.toISOString() };
  if (cause instanceof ApplicationFailure) return { ...blankStatus(run), ...ended, message: reasonOf(cause) };
  const last = await ask(link, run).catch((error: unknown) => {
    if (!(error instanceof UnreachableError)) throw error;
    return { ...blankStatus(run), notes: [UNKNOWN_PROGRESS] };
  });
  const note = 'Its cycles are left as they were, and go on by themselves. Abort any that it had paused';
  return { ...last, ...ended, message: `Stopped in Temporal (${reasonOf(cause)})`, notes: [...last.notes, note] };
}

function blankStatus({ workflowId: id, startTime }: Run): RolloutStatus {
  return {
    ...{ kind: 'rollout', id, phase: 'Pending', paused: false, message: 'Starting', progress: { done: 0, total: 0 } },
    ...{ stages: [], waits: [], startedAt: startTime.toISOString(), notes: [], interventions: [] },
  };
}
