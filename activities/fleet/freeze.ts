import { WorkflowNotFoundError } from '@temporalio/client';
import type { Freeze, FreezeOutcome } from '../../model/freeze';
import { coordinatorId } from '../../model/ids';
import { enlist, frozen, query, setFreeze } from '../../model/messages';
import type { Status } from '../../model/status';
import { askCoordinator, coordinatorOf, findClosed } from '../coordination';
import type { Task } from '../task';
import { inParallel } from '../time';

/** The coordinator does not end while the cluster is frozen. */
export async function readFreeze(task: Task): Promise<Freeze | undefined> {
  const id = coordinatorId(task.settings.cluster);
  if ((await findClosed(task, [id])).length > 0) return undefined;
  return (await task.temporal.workflow.getHandle(id).query(frozen)) ?? undefined;
}

export function switchFreeze(task: Task, freeze: Freeze | null): Promise<FreezeOutcome> {
  return askCoordinator(task, setFreeze, freeze);
}

/** Makes a `drain` or `retire` known to the coordinator, so that a freeze reaches it. */
export async function enlistRetirement(task: Task, holder: string): Promise<void> {
  await task.temporal.workflow.signalWithStart('coordinator', {
    ...coordinatorOf(task),
    signal: enlist,
    signalArgs: [{ holder }],
  });
}

/** Those of the retirements that a person has paused, and that the end of a freeze must therefore leave paused. */
export async function findPausedByHand({ temporal }: Task, ids: string[]): Promise<string[]> {
  const paused: string[] = [];
  await inParallel(ids, 8, async (id) => {
    try {
      const { interventions } = await temporal.workflow.getHandle(id).query(query<Status>('status'));
      const last = interventions.findLast(({ action }) => action === 'pause' || action === 'resume');
      if (last?.action === 'pause') paused.push(id);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  });
  return paused;
}
