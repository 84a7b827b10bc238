import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';

const workflowBundle = { codePath: join(__dirname, '..', 'workflow-bundle.js') };

// A replay has no sinks, and would log an error for each event.
Runtime.install({ logger: new DefaultLogger('ERROR', () => undefined) });

/**
 * Replays every history of the sandbox, and describes those that fail. An outage replays only the few workflows that it
 * happens to strike.
 */
export async function findReplayFailures(temporal: Client): Promise<string[]> {
  const failures: string[] = [];
  const histories = temporal.workflow.list().intoHistories();
  for await (const { workflowId, runId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (!error) continue;
    const file = join(await mkdtemp(join(tmpdir(), 'noderoll-history-')), `${runId}.json`);
    await writeFile(file, historyToJSON(await temporal.workflow.getHandle(workflowId, runId).fetchHistory()));
    failures.push(`${workflowId} does not replay: ${error.message}. Its history is in ${file}`);
  }
  return failures;
}
