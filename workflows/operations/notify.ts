import { ActivityFailure, continueAsNew, proxyActivities } from '@temporalio/workflow';
import {
  type Digest,
  notificationsOf,
  type NotifierActivities,
  type Posted,
  type Subject,
} from '../../model/notifications';
import { hasEnded } from '../../model/status';
import { readSettings } from '../activities';
import { historyIsLong } from '../flow';

const { awaitNews } = proxyActivities<NotifierActivities>({
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '9s',
  retry: { maximumInterval: '30s' },
});

/** The last attempt comes about a quarter of an hour after the first. */
const { showInSlack, replyInSlack, callWebhook } = proxyActivities<NotifierActivities>({
  startToCloseTimeout: '15s',
  retry: { initialInterval: '1s', maximumInterval: '2m', maximumAttempts: 14 },
});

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
    const digest = (told.digest = await awaitNews(subject, told.digest));
    if (subject.channel === 'slack') told.posted = (await orGiveUp(showInSlack(digest, told.posted))) ?? told.posted;

    for (const notification of notificationsOf(digest).filter(({ key }) => !told.keys.includes(key))) {
      if (subject.channel === 'webhook') await orGiveUp(callWebhook(notification, digest));
      else if (told.posted) await orGiveUp(replyInSlack(notification, told.posted));
      else continue;
      told.keys.push(notification.key);
    }
  }
}

/** The worker has logged and counted the failure. What comes next may still get through. */
function orGiveUp<T>(delivery: Promise<T>): Promise<T | undefined> {
  return delivery.catch((error: unknown) => {
    if (!(error instanceof ActivityFailure)) throw error;
    return undefined;
  });
}
