import { continueAsNew } from '@temporalio/workflow';
import { type Digest, GATE_EVENTS, notificationsOf, type Posted, type Subject } from '../../model/notify/notifications';
import { hasEnded } from '../../model/status/status';
import { activitiesWith, readSettings } from '../runtime/activities';
import { historyIsLong } from '../runtime/history';
import { isPatched } from '../runtime/patches';
import { deliveries, orGiveUp } from './deliveries';

const waits = activitiesWith({
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '9s',
  retry: { maximumInterval: '30s' },
});

const { showInSlack, replyInSlack, callWebhook } = deliveries;

interface Told {
  keys: string[];
  digest?: Digest;
  posted?: Posted;
}

/**
 * Follows one cycle and tells one channel of it. The cycle knows nothing of this, so no trouble here can reach it, and
 * one that is terminated outright is reported too. `told` is for the workflow itself, when it continues as new.
 */
export async function notifyOfCycle(subject: Subject, told: Told = { keys: [] }): Promise<void> {
  const settings = await readSettings();
  while (!told.digest || !hasEnded(told.digest.phase)) {
    if (historyIsLong(settings)) return continueAsNew<typeof notifyOfCycle>(subject, told);
    const digest = (told.digest = await waits.awaitNews(subject, told.digest));
    if (subject.channel === 'slack') told.posted = (await orGiveUp(showInSlack(digest, told.posted))) ?? told.posted;

    for (const notification of notificationsOf(digest).filter(({ key }) => !told.keys.includes(key))) {
      if (GATE_EVENTS.some((event) => event === notification.event) && !isPatched('healthGates')) continue;
      if (subject.channel === 'webhook') await orGiveUp(callWebhook(notification, digest));
      else if (told.posted) await orGiveUp(replyInSlack(notification, told.posted));
      else continue;
      told.keys.push(notification.key);
    }
  }
}
