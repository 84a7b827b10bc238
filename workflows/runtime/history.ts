import { workflowInfo } from '@temporalio/workflow';
import type { Settings } from '../../model/settings';
import { isPatched } from './patches';

/** Whether a workflow that is between two pieces of work should continue as new. */
export function historyIsLong({ historyLimit }: Pick<Settings, 'historyLimit'>): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return continueAsNewSuggested || historyLength >= historyLimit;
}

/** The length at which this run was first seen to be long. */
let longAt: number | undefined;

/**
 * Whether it should even break off a wait to continue as new. The history must have grown by a further quarter, so that
 * this does not happen in the middle of an upgrade, when a worker that cannot read the carried state may get it.
 */
export function historyIsOverdue(settings: Settings): boolean {
  if (!historyIsLong(settings) || !isPatched('continueWhileWaiting')) return false;
  const { historyLength } = workflowInfo();
  longAt ??= historyLength;
  return historyLength >= longAt + settings.historyLimit / 4;
}
