import type { Channel, Notice } from '../../model/notify/notifications';
import { deliveries, orGiveUp } from './deliveries';

/** Tells one channel that a schedule cannot go on, or of a rollout. Neither waits for it, however long the channel is away. */
export async function notifyOfStall(channel: Channel, notice: Notice): Promise<void> {
  await orGiveUp(deliveries.deliverStall(channel, notice));
}
