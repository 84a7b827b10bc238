import { ApplicationFailure } from '@temporalio/activity';
import { InputError, parseRolloutManifest, toRolloutSpec } from '../../model/input';
import { SECOND } from '../../model/runtime/duration';
import type { Settings } from '../../model/settings';

export interface RolloutSettings extends Pick<Settings, 'searchAttributes' | 'historyLimit'> {
  /** How long a task may wait on a cluster's queue before the cluster counts as having no worker. */
  answerMs: number;
}

/**
 * All that a worker does for the queue that every cluster shares, besides deciding. It is given no client, so nothing
 * there can act with one cluster's credentials for another.
 */
export function sharedActivities(settings: Pick<Settings, 'searchAttributes' | 'historyLimit' | 'pollIntervalMs'>) {
  return {
    readRolloutSettings(): Promise<RolloutSettings> {
      const { searchAttributes, historyLimit, pollIntervalMs } = settings;
      return Promise.resolve({ searchAttributes, historyLimit, answerMs: Math.max(5 * SECOND, 10 * pollIntervalMs) });
    },
    readRollout(manifest: unknown) {
      try {
        return Promise.resolve(toRolloutSpec(parseRolloutManifest(manifest)));
      } catch (error) {
        throw error instanceof InputError ? ApplicationFailure.nonRetryable(error.message, 'InvalidRequest') : error;
      }
    },
  };
}

export type SharedActivities = ReturnType<typeof sharedActivities>;
