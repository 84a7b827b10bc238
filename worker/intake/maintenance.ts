import type { Client } from '@temporalio/client';
import { unlessEnded } from '../../activities/intake/maintenance';
import { maintenanceEnds, maintenanceId } from '../../model/intake/maintenance';
import type { ClosedEventNotice, ScheduledEvent } from '../../model/intake/notices';
import type { InstanceRef } from '../../model/retirement/reports';
import { taskQueueOf } from '../../model/runtime/ids';
import type { ServiceContext } from '../service';
import type { NoticeOutcome } from './outcome';
import { callTemporal } from './temporal-calls';

/** Comes before anything is done for the event, so that whatever is done gets undone. */
export async function awaitEndOf(temporal: Client, cluster: string, instance: InstanceRef, event: ScheduledEvent) {
  await temporal.workflow.signalWithStart('awaitMaintenance', {
    workflowId: maintenanceId(cluster, instance.instanceId),
    taskQueue: taskQueueOf(cluster),
    args: [instance],
    staticSummary: `Put ${instance.instanceId} back in service when its maintenance is over`,
    signal: maintenanceEnds,
    signalArgs: [{ event: event.id, at: event.endsAt }],
  });
}

export function takeClosedEvent(context: ServiceContext, notice: ClosedEventNotice): Promise<NoticeOutcome> {
  const workflow = maintenanceId(context.clients.settings.cluster, notice.instanceId);
  return callTemporal(context, async (temporal) => {
    const telling = temporal.workflow.getHandle(workflow).signal(maintenanceEnds, { event: notice.event, at: 0 });
    const told = await unlessEnded(telling.then(() => true));
    return told ? { is: 'accepted', workflow } : { is: 'ignored', why: 'nothing was done for the event' };
  });
}
