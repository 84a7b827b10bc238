import { createHash } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { Channel, Notice } from '../../model/notify/notifications';
import { taskQueueOf } from '../../model/runtime/ids';
import type { ServiceContext } from '../service';

/** Starts a workflow that delivers the notice for each channel, unless one has been started for its key. */
export async function sendNotice({ config, temporal }: ServiceContext, notice: Notice, what: string): Promise<void> {
  const digest = createHash('sha256').update(notice.key).digest('hex').slice(0, 32);
  for (const channel of Object.keys(config.channels) as Channel[]) {
    try {
      await temporal.workflow.start('notifyOfStall', {
        workflowId: `notify/${config.cluster}/${channel}/${digest}`,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        taskQueue: taskQueueOf(config.cluster),
        args: [channel, notice],
        staticSummary: `Tells ${channel} ${what}`,
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }
}
