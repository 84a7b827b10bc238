import type { InstanceStatusEvent } from '@aws-sdk/client-ec2';
import type { Account } from '../account';
import type { EventContent } from '../eventbridge/bus';
import { scheduledChangeEvent } from '../eventbridge/events';
import { newId } from '../names';
import type { Maintenance } from '../types';
import type { ScheduledEvent } from './state';

export function scheduleMaintenance(
  account: Account,
  ids: string[],
  start: Date,
  send: (event: EventContent) => void,
): Maintenance {
  const event: ScheduledEvent = { id: newId('instance-event'), start, outcome: undefined };
  for (const id of ids) account.machines.get(id)?.scheduledEvents.push(event);
  const announce = (outcome: ScheduledEvent['outcome']) => {
    event.outcome = outcome;
    send(scheduledChangeEvent(account.region, ids, event));
  };
  announce(undefined);
  return { cancel: () => announce('Canceled'), complete: () => announce('Completed') };
}

/** EC2 goes on listing an event that is over, and says so only in its description. */
export function describeEvent({ id, start, outcome }: ScheduledEvent): InstanceStatusEvent {
  return {
    InstanceEventId: id,
    Code: 'instance-retirement',
    Description: `${outcome ? `[${outcome}] ` : ''}The instance is running on degraded hardware`,
    NotBefore: start,
  };
}
