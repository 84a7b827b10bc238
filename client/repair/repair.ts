import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowFailedError } from '@temporalio/client';
import { taskQueueOf } from '../../model/runtime/ids';
import { type Leftover, repairId, type RepairOutcome, repairWaits } from '../../model/repair/repair';
import { escapeMarkdown, reasonOf, truncate } from '../../model/runtime/text';
import { runShortWorkflow } from '../runtime/short-workflow';
import { NoderollError } from '../errors';
import type { Link } from '../runtime/connection';
import { requireCluster } from '../settings';

const POLL_MS = 500;

export interface RepairOptions {
  /** Hears what was found, before anything is changed. */
  onFound?: (leftovers: Leftover[]) => void;
  /** Hears what the repair waits for, whenever that changes. */
  onWait?: (waitingFor: string[]) => void;
}

export function leftovers(link: Link): Promise<Leftover[]> {
  const summary = 'Finds what dead workflows left behind';
  return runShortWorkflow(link, { type: 'listLeftovers', prefix: 'look', subject: 'leftovers', summary, input: null });
}

/** A repair that is running already is joined. It goes on if the caller does not. */
export async function repair(link: Link, { onFound, onWait }: RepairOptions): Promise<RepairOutcome> {
  const cluster = requireCluster(link.settings);
  const found = await leftovers(link);
  onFound?.(found);
  if (found.length === 0) return { found, remaining: [], notes: [], complete: true };

  const handle = await link.call((client) =>
    client.workflow.start<() => Promise<RepairOutcome>>('repairCluster', {
      workflowId: repairId(cluster),
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue: taskQueueOf(cluster),
      staticSummary: escapeMarkdown(truncate(`${link.settings.identity} asks for a repair`, 150)),
    }),
  );
  for (let told = ''; !(await link.call(() => handle.describe())).closeTime;) {
    const waits = await link.call(() => handle.query(repairWaits)).catch(() => []);
    if (waits.length > 0 && waits.join() !== told) onWait?.(waits);
    told = waits.join();
    await sleep(POLL_MS);
  }
  return link
    .call(() => handle.result())
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowFailedError)) throw error;
      throw new NoderollError(`The repair did not finish: ${reasonOf(error.cause)}. Run it again`, { cause: error });
    });
}
