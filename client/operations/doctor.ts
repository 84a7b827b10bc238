import { PROBING_QUERY, registrationCommand } from '../../model/attributes';
import type { Check } from '../../model/diagnosis';
import { runErrand } from '../errand';
import { NoderollError, NoWorkerError } from '../errors';
import { GRPC, grpcStatusOf, type Link } from '../link';
import { requireCluster } from '../settings';

/** It changes nothing. All that needs credentials is checked by a worker, with its own. */
export async function doctor(link: Link): Promise<Check[]> {
  const { address, namespace } = link.settings;
  const cluster = requireCluster(link.settings);
  const attributes = await checkAttributes(link);
  return [
    { area: 'Temporal', result: 'ok', message: `${address} serves namespace ${namespace}` },
    attributes,
    ...(await askWorker(link, cluster)),
  ];
}

async function checkAttributes(link: Link): Promise<Check> {
  try {
    await link.call((client) => client.workflow.count(PROBING_QUERY));
    return { area: 'Temporal', result: 'ok', message: 'The search attributes are registered' };
  } catch (error) {
    if (grpcStatusOf(error)?.code !== GRPC.invalidArgument) throw error;
    return {
      area: 'Temporal',
      result: 'warning',
      message: 'The search attributes are not registered, so work cannot be found by group or node',
      mend: `Start a worker, which registers them if it may. Or run ${registrationCommand(link.settings.namespace)}`,
    };
  }
}

async function askWorker(link: Link, cluster: string): Promise<Check[]> {
  try {
    const errand = { type: 'examine', prefix: 'look', subject: 'doctor', summary: 'Checks access' } as const;
    return await runErrand<Check[]>(link, { ...errand, input: null });
  } catch (error) {
    if (!(error instanceof NoderollError)) throw error;
    const mend =
      error instanceof NoWorkerError
        ? `Start noderoll worker --cluster ${cluster}. If one runs, its log and /readyz say why it takes no work`
        : "Read the worker's log";
    return [{ area: 'Workers', result: 'fault', message: error.message, mend }];
  }
}
