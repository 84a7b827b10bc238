import { setHandler } from '@temporalio/workflow';
import { cordonedForMaintenance, maintenanceEnds } from '../../model/intake/maintenance';
import type { InstanceRef } from '../../model/retirement/reports';
import { act } from '../runtime/activities';
import { conditionBy, interruptible } from '../runtime/cancellation';
import { showProgress, showWait } from './waiting';

/** Waits until an instance's scheduled events have all passed or been cancelled, and undoes what was done for them. */
export async function awaitMaintenance(instance: InstanceRef): Promise<string> {
  const ends = new Map<string, number>();
  let ownsCordon = false;
  // SQS keeps no order, and a notice may come again after the one that closed its event.
  setHandler(maintenanceEnds, ({ event, at }) => {
    if (ends.get(event) !== 0) ends.set(event, at);
  });
  setHandler(cordonedForMaintenance, () => void (ownsCordon = true));
  showProgress(() => undefined);
  const endsAt = () => Math.max(0, ...ends.values());
  const isPending = () => Date.now() < endsAt();

  const undo = async () => {
    await act('Stop the work for the maintenance').stopMaintenanceWork(instance);
    return ownsCordon && act('Uncordon, unless somebody else wants the cordon').liftMaintenanceCordon(instance);
  };
  for (;;) {
    while (isPending()) {
      const until = endsAt();
      showWait('the maintenance to pass, or to be cancelled', until);
      await conditionBy(() => endsAt() !== until, until);
    }
    const undone = await interruptible(undo, { when: isPending });
    if (!undone || isPending()) continue;
    return `The maintenance of ${instance.instanceId} is over${undone.value ? ', and its node is uncordoned' : ''}`;
  }
}
