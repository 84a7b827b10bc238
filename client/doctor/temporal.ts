import type { Check } from '../../model/doctor/checks';
import { PROBING_QUERY, registrationCommand } from '../../model/status/search-attributes';
import { AccessError } from '../errors';
import { GRPC, grpcStatusOf, type Link } from '../runtime/connection';

/** Locks are taken by Update-with-Start, for which Temporal recommends this version. */
const OLDEST_SERVER = '1.28';

export async function checkTemporal(link: Link): Promise<Check[]> {
  return [await checkServer(link), await checkAttributes(link)];
}

async function checkServer(link: Link): Promise<Check> {
  const { address, namespace } = link.settings;
  const { serverVersion: version } = await link.call((client) => client.workflowService.getSystemInfo({}));
  // A hosted service need not tell its version.
  const isTooOld = version !== '' && version.localeCompare(OLDEST_SERVER, 'en', { numeric: true }) < 0;
  if (!isTooOld) return { area: 'Temporal', result: 'ok', message: `${address} serves namespace ${namespace}` };
  const message = `${address} runs Temporal ${version}, on which a cycle may fail to take its locks`;
  return { area: 'Temporal', result: 'fault', message, mend: `Upgrade the server to ${OLDEST_SERVER} or later` };
}

async function checkAttributes(link: Link): Promise<Check> {
  try {
    await link.call((client) => client.workflow.count(PROBING_QUERY));
    return { area: 'Temporal', result: 'ok', message: 'The search attributes are registered' };
  } catch (error) {
    if (error instanceof AccessError) throw error;
    if (grpcStatusOf(error)?.code !== GRPC.invalidArgument) {
      const message = 'The visibility store does not answer. Work goes on, but cannot be listed';
      return { area: 'Temporal', result: 'warning', message, mend: "Read the log of Temporal's frontend" };
    }
    return {
      area: 'Temporal',
      result: 'warning',
      message: 'The search attributes are not registered, so work cannot be found by group or node',
      mend: `Start a worker, which registers them if it may. Or run ${registrationCommand(link.settings.namespace)}`,
    };
  }
}
