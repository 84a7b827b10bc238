import { type Connection, isGrpcServiceError } from '@temporalio/client';
import { ATTRIBUTES, PROBING_QUERY, registrationCommand } from '../model/attributes';
import type { Logger } from './log';

const TYPES = { KEYWORD: 2, KEYWORD_LIST: 7 };
const GRPC = { INVALID_ARGUMENT: 3, ALREADY_EXISTS: 6, PERMISSION_DENIED: 7, UNIMPLEMENTED: 12 };

/** Registers the search attributes, or says how to. Returns whether workflows may set them. */
export async function ensureAttributes(connection: Connection, namespace: string, log: Logger): Promise<boolean> {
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
