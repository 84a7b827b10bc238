import {
  ActivityCancellationType,
  type ActivityOptions,
  proxyLocalActivities,
  scheduleActivity,
} from '@temporalio/workflow';
import type { Activities } from '../../activities';
import type { NotifierActivities } from '../../model/notify/notifications';
import { isLongWait, type LongWait } from '../../model/runtime/long-wait';
import { escapeMarkdown, truncate } from '../../model/runtime/text';
import { isPatched } from './patches';

// Activities retry until they are refused or cancelled: the workflows' own timeouts bound them, and stop for a pause.
const patient = {
  startToCloseTimeout: '30 days',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
} satisfies ActivityOptions;

type AllActivities = Activities & NotifierActivities;

/** These may go idle. Each write of theirs has to go by the rules of `Idling`. */
const LONG_WAITS = new Set<string>([
  ...(['isolateNode', 'awaitHealthCheck', 'drainNode', 'waitForVolumes', 'waitUntilGone'] as const),
  ...(['enterEtcdGate', 'awaitEtcdWhole', 'watch', 'awaitCycle', 'awaitTurn', 'awaitLaunch', 'awaitRetired'] as const),
  'liftMaintenanceCordon',
  'confirmBroken',
  'awaitNews',
  'watchHealthGates',
  'watchCluster',
] satisfies (keyof AllActivities)[]);

/** For activities that change something. Cancelling one waits until it has stopped, so that no undo overtakes it. */
export function act(summary: string): Activities {
  return activitiesWith({
    ...patient,
    summary: asSummary(summary),
    heartbeatTimeout: '6s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/** For activities that only look and wait. */
export function observe(summary: string): Activities {
  return activitiesWith({
    ...patient,
    summary: asSummary(summary),
    heartbeatTimeout: '9s',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

/** Like the SDK's `proxyActivities`, but long waits may go idle. */
export function activitiesWith(options: ActivityOptions): AllActivities {
  const call = (name: string, args: unknown[]) =>
    LONG_WAITS.has(name) && isPatched('idleWaits')
      ? runLongWait(name, args, options)
      : scheduleActivity(name, args, options);
  return new Proxy({} as AllActivities, {
    get:
      (_, name: string) =>
      (...args: unknown[]) =>
        call(name, args),
  });
}

/** Schedules the activity again, as idle or as active, each time that it asks for that. */
async function runLongWait(name: string, args: unknown[], active: ActivityOptions): Promise<unknown> {
  let result: unknown = { longWait: {} } satisfies LongWait;
  while (isLongWait(result)) {
    const { idleTimeoutMs: heartbeatTimeout } = result.longWait;
    const idle = heartbeatTimeout !== undefined && {
      heartbeatTimeout,
      cancellationType: ActivityCancellationType.TRY_CANCEL,
    };
    result = await scheduleActivity(name, [...args, result], { ...active, ...idle });
  }
  return result;
}

export const { readSettings } = proxyLocalActivities<Activities>({ startToCloseTimeout: '5s' });

const asSummary = (text: string) => truncate(escapeMarkdown(text), 130);
