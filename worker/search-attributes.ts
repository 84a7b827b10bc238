import { type Connection, isGrpcServiceError } from '@temporalio/client';
import { backoff, sleep, unlessAborted } from '../activities/runtime/time';
import { reasonOf } from '../model/runtime/text';
import { ATTRIBUTES, PROBING_QUERY, registrationCommand } from '../model/status/search-attributes';
import type { Logger } from './log';
import type { ServiceContext } from './service';

const LONGEST_WAIT_MS = 5000;
const VISIBILITY_IS_DOWN =
  "Temporal's visibility store does not answer. Work that starts meanwhile cannot be found by group or node";
const TYPES = { KEYWORD: 2, KEYWORD_LIST: 7 };
const GRPC = { INVALID_ARGUMENT: 3, ALREADY_EXISTS: 6, PERMISSION_DENIED: 7, UNIMPLEMENTED: 12 };

/**
 * Finds out whether workflows may set the search attributes, and notes that in the settings. Only Temporal's visibility
 * store can tell, and no work needs that store. So this returns after a short wait, and goes on asking in the background.
 */
export async function settleAttributes(
  { clients: { settings }, log, stop }: ServiceContext,
  connection: Connection,
  namespace: string,
): Promise<void> {
  const keepAsking = async () => {
    for (let failures = 1; !stop.aborted; failures++) {
      try {
        settings.searchAttributes = await ensureAttributes(connection, namespace, log);
        return;
      } catch (error) {
        if (failures === 1) log.warn({ error: reasonOf(error) }, VISIBILITY_IS_DOWN);
        await sleep(backoff(failures, 500, 30_000), stop).catch(() => undefined);
      }
    }
  };
  settings.searchAttributes = false;
  await unlessAborted(keepAsking(), AbortSignal.timeout(LONGEST_WAIT_MS)).catch(() => undefined);
}

/** Registers the search attributes, or says how to. Returns whether workflows may set them. */
async function ensureAttributes(connection: Connection, namespace: string, log: Logger): Promise<boolean> {
  const all = Object.values(ATTRIBUTES);
  if (await areUsable(connection, namespace)) return true;
  try {
    const searchAttributes = Object.fromEntries(all.map(({ name, type }) => [name, TYPES[type]]));
    await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
    return true;
  } catch (error) {
    if (!isGrpcServiceError(error) || !Object.values(GRPC).includes(error.code)) throw error;
    // Another worker may just have registered them.
    if (await areUsable(connection, namespace)) return true;
    log.warn(
      { error: error.details, mend: registrationCommand(namespace) },
      'Search attributes cannot be registered, so workflows will not set them. Register them, and restart the worker',
    );
    return false;
  }
}

async function areUsable({ workflowService }: Connection, namespace: string): Promise<boolean> {
  try {
    await workflowService.countWorkflowExecutions({ namespace, query: PROBING_QUERY });
    return true;
  } catch (error) {
    if (isGrpcServiceError(error) && Object.values(GRPC).includes(error.code)) return false;
    throw error;
  }
}
