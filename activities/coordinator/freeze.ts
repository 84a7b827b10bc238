import { WorkflowNotFoundError } from '@temporalio/client';
import type { Freeze, FreezeOutcome } from '../../model/coordinator/freeze';
import { coordinatorId, retirementId } from '../../model/runtime/ids';
import { enlist, frozen, query, setFreeze } from '../../model/messages';
import type { Status } from '../../model/status/status';
import { askCoordinator, coordinatorOf, findClosed } from './requests';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';

/** The coordinator does not end while the cluster is frozen. */
export async function readFreeze(task: Task): Promise<Freeze | undefined> {
  const id = coordinatorId(task.settings.cluster);
  if ((await findClosed(task, [id])).length > 0) return undefined;
  return (await task.temporal.workflow.getHandle(id).query(frozen)) ?? undefined;
}

/** A retirement that a person has paused stays so after a freeze, and is not listed as let go. */
export async function switchFreeze(task: Task, freeze: Freeze | null): Promise<FreezeOutcome> {
  const outcome = await askCoordinator(task, setFreeze, freeze);
  if (freeze) return outcome;
  const retirements = outcome.work.filter((id) => id.startsWith(retirementId(task.settings.cluster, '')));
  const paused = await withStatus(task, retirements, ({ holds = [] }) => holds.includes('person'));
  return { ...outcome, work: outcome.work.filter((id) => !paused.includes(id)) };
}

/** Makes a `drain` or `retire` known to the coordinator, so that a freeze reaches it. */
export async function enlistRetirement(task: Task, holder: string): Promise<void> {
  await task.temporal.workflow.signalWithStart('coordinator', {
    ...coordinatorOf(task),
    signal: enlist,
    signalArgs: [{ holder }],
  });
}

/**
 * Those of the retirements that must not hear of the end of a freeze: a person has paused them, and a worker of the
 * first release runs them, which would lift that pause too.
 */
export function findPausedByHand(task: Task, ids: string[]): Promise<string[]> {
  return withStatus(task, ids, ({ interventions, holds }) => {
    const last = interventions.findLast(({ action }) => action === 'pause' || action === 'resume');
    return !holds && last?.action === 'pause';
  });
}

async function withStatus({ temporal }: Task, ids: string[], matches: (status: Status) => boolean): Promise<string[]> {
  const found: string[] = [];
  await inParallel(ids, 8, async (id) => {
    try {
      if (matches(await temporal.workflow.getHandle(id).query(query<Status>('status')))) found.push(id);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  });
  return found;
}
