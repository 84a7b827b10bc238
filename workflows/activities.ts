import {
  ActivityCancellationType,
  type ActivityOptions,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type { Activities } from '../activities';
import { escapeMarkdown, truncate } from '../model/text';

// Activities retry until they are refused or cancelled: the workflows' own timeouts bound them, and stop for a pause.
const patient = {
  startToCloseTimeout: '30 days',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
} satisfies ActivityOptions;

/** For activities that change something. Cancelling one waits until it has stopped, so that no undo overtakes it. */
export function act(summary: string): Activities {
  return proxyActivities<Activities>({
    ...patient,
    summary: asSummary(summary),
    heartbeatTimeout: '6s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/** For activities that only look and wait. */
export function observe(summary: string): Activities {
  return proxyActivities<Activities>({
    ...patient,
    summary: asSummary(summary),
    heartbeatTimeout: '9s',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

export const { readSettings } = proxyLocalActivities<Activities>({ startToCloseTimeout: '5s' });

const asSummary = (text: string) => truncate(escapeMarkdown(text), 130);
