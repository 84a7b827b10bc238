import { ActivityFailure, proxyActivities } from '@temporalio/workflow';
import type { NotifierActivities } from '../../model/notify/notifications';

/** The last attempt comes about a quarter of an hour after the first. */
export const deliveries = proxyActivities<NotifierActivities>({
  startToCloseTimeout: '15s',
  retry: { initialInterval: '1s', maximumInterval: '2m', maximumAttempts: 14 },
});

/** The worker has logged and counted the failure. What comes next may still get through. */
export function orGiveUp<T>(delivery: Promise<T>): Promise<T | undefined> {
  return delivery.catch((error: unknown) => {
    if (!(error instanceof ActivityFailure)) throw error;
    return undefined;
  });
}
