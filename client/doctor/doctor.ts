import type { Check } from '../../model/doctor/checks';
import { runShortWorkflow } from '../runtime/short-workflow';
import { NoderollError, NoWorkerError } from '../errors';
import type { Link } from '../runtime/connection';
import { requireCluster } from '../settings';
import { checkTemporal } from './temporal';

/** It changes nothing. All that needs credentials is checked by a worker, with its own. */
export async function doctor(link: Link): Promise<Check[]> {
  const cluster = requireCluster(link.settings);
  return [...(await checkTemporal(link)), ...(await askWorker(link, cluster))];
}

async function askWorker(link: Link, cluster: string): Promise<Check[]> {
  try {
    const workflow = { type: 'examine', prefix: 'look', subject: 'doctor', summary: 'Checks access' } as const;
    return await runShortWorkflow<Check[]>(link, { ...workflow, input: null });
  } catch (error) {
    if (!(error instanceof NoderollError)) throw error;
    const mend =
      error instanceof NoWorkerError && !error.slow
        ? `Start noderoll worker --cluster ${cluster}. If one runs, its log and /readyz say why it takes no work`
        : "Read the worker's log";
    return [{ area: 'Workers', result: 'fault', message: error.message, mend }];
  }
}
