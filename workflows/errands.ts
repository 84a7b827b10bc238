import { ActivityFailure } from '@temporalio/workflow';
import type { Plan } from '../model/plan';
import { act, observe } from './activities';

// The client talks to Temporal only. For anything that needs the cluster or AWS, it starts one of these.

/** What a cycle would do. It changes nothing. */
export function planCycle(manifest: unknown): Promise<Plan> {
  return plainly(observe('Work out the plan').makePlan(manifest));
}

/** Takes a `NodeRequest`, and returns the id of the retirement that serves it. */
export function startRetirement(request: unknown): Promise<{ id: string; node: string }> {
  return plainly(act('Find the node and start its retirement').requestRetirement(request));
}

/** Fails with the activity's own error, which is what the caller wants to read. */
async function plainly<T>(activity: Promise<T>): Promise<T> {
  try {
    return await activity;
  } catch (error) {
    throw error instanceof ActivityFailure && error.cause ? error.cause : error;
  }
}
