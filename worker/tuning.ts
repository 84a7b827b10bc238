import { setFlagsFromString } from 'node:v8';
import type { WorkerOptions } from '@temporalio/worker';

/** Where the Temporal worker departs from the SDK's defaults. */
export const TUNING = {
  // Activities mostly wait, so they are cheap. With a slot for each, no kind of work can starve another.
  maxConcurrentActivityTaskExecutions: 10_000,
  maxCachedWorkflows: 600,
  // An activity hears of a pause only through its heartbeat.
  maxHeartbeatThrottleInterval: '800ms',
  stickyQueueScheduleToStartTimeout: '3s',
  shutdownForceTime: '15s',
  // The SDK's types leave this out. Its default of 5 s aborts a process that was only stalled in mid-task.
  isolateExecutionTimeout: '60s',
} satisfies Partial<WorkerOptions> & { isolateExecutionTimeout: string };

/** On a large machine V8 lets a heap grow fourfold before it collects, and a worker has two heaps. */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
