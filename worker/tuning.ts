import { setFlagsFromString } from 'node:v8';
import type { WorkerOptions } from '@temporalio/worker';

/** Where the Temporal worker departs from the SDK's defaults. */
export const TUNING = {
  // Activities mostly wait, so they are cheap. With a slot for each, no kind of work can starve another.
  maxConcurrentActivityTaskExecutions: 10_000,
  maxCachedWorkflows: 600,
  // Every heartbeat is sent, since a cancellation comes as its answer. activities/runtime/heartbeats.ts sets their pace.
  maxHeartbeatThrottleInterval: '800ms',
  stickyQueueScheduleToStartTimeout: '3s',
  shutdownForceTime: '15s',
  // The SDK's types leave this out. It counts the time for which the process is frozen too, and when it strikes, Node.js
  // exits at once on a corrupted async hook stack. No limit is safe, so this is the SDK's value for "none".
  isolateExecutionTimeout: '4294967295ms',
} satisfies Partial<WorkerOptions> & { isolateExecutionTimeout: string };

/** On a large machine V8 lets a heap grow fourfold before it collects, and a worker has two heaps. */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
