import { join } from 'node:path';
import { type NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { sharedActivities } from '../../activities/rollout/shared';
import { sleep } from '../../activities/runtime/time';
import { ANNOUNCEMENT_TYPE, announcementId } from '../../model/rollout/clusters';
import { ROLLOUT_QUEUE } from '../../model/rollout/rollout';
import { HOUR, MINUTE } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import type { Settings } from '../../model/settings';
import type { ServiceContext } from '../service';
import { TUNING } from '../tuning';

/** Temporal keeps a workflow that has ended for at least a day. */
const ANNOUNCE_EVERY_MS = 12 * HOUR;

/** For the queue that all clusters share. It has only the rollout's workflows, and takes no activity from that queue. */
export function sharedWorkerOptions(settings: Settings, dist = join(__dirname, '..', '..')): WorkerOptions {
  return {
    ...TUNING,
    taskQueue: ROLLOUT_QUEUE,
    workflowBundle: { codePath: join(dist, 'rollout-bundle.js') },
    activities: sharedActivities(settings),
    enableNonLocalActivities: false,
    maxCachedWorkflows: 20,
    maxConcurrentWorkflowTaskExecutions: 4,
    maxConcurrentWorkflowTaskPolls: 2,
  };
}

/** Takes this worker's share in running the namespace's rollouts, until it is stopped. */
export async function serveRollouts(context: ServiceContext, connection: NativeConnection, namespace: string) {
  const worker = await Worker.create({ ...sharedWorkerOptions(context.clients.settings), connection, namespace });
  await worker.runUntil(keepAnnouncing(context));
}

async function keepAnnouncing({ config: { cluster }, temporal, log, stop }: ServiceContext): Promise<void> {
  const announce = () =>
    temporal.workflow.start(ANNOUNCEMENT_TYPE, {
      workflowId: announcementId(cluster),
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue: ROLLOUT_QUEUE,
      staticSummary: 'Says that this cluster has a worker',
    });
  while (!stop.aborted) {
    const waitMs = await temporal.withAbortSignal(stop, announce).then(
      () => ANNOUNCE_EVERY_MS,
      (error: unknown) => {
        if (!stop.aborted) log.warn({ error: reasonOf(error) }, 'The cluster could not be announced; trying again');
        return MINUTE;
      },
    );
    await sleep(waitMs, stop).catch(() => undefined);
  }
}
