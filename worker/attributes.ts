import { type Connection, isGrpcServiceError } from '@temporalio/client';
import { ATTRIBUTES } from '../model/attributes';
import type { Logger } from './log';

const TYPES = { KEYWORD: { code: 2, name: 'Keyword' }, KEYWORD_LIST: { code: 7, name: 'KeywordList' } };
const GRPC = { INVALID_ARGUMENT: 3, ALREADY_EXISTS: 6, PERMISSION_DENIED: 7, UNIMPLEMENTED: 12 };

/** Registers the search attributes, or says how to. Returns whether workflows may set them. */
export async function ensureAttributes(connection: Connection, namespace: string, log: Logger): Promise<boolean> {
  const all = Object.values(ATTRIBUTES);
  if (await areUsable(connection, namespace)) return true;
  try {
    const searchAttributes = Object.fromEntries(all.map(({ name, type }) => [name, TYPES[type].code]));
    await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
    return true;
  } catch (error) {
    if (!isGrpcServiceError(error) || !Object.values(GRPC).includes(error.code)) throw error;
    // Another worker may just have registered them.
    if (await areUsable(connection, namespace)) return true;
    const flags = all.map(({ name, type }) => `--name ${name} --type ${TYPES[type].name}`).join(' ');
    log.warn(
      { error: error.details, mend: `temporal operator search-attribute create --namespace ${namespace} ${flags}` },
      'Search attributes cannot be registered, so workflows will not set them. Register them, and restart the worker',
    );
    return false;
  }
}

/** Asks by a query, which needs no operator's rights. */
async function areUsable({ workflowService }: Connection, namespace: string): Promise<boolean> {
  const query = Object.values(ATTRIBUTES)
    .map(({ name }) => `${name} = 'none'`)
    .join(' AND ');
  try {
    await workflowService.countWorkflowExecutions({ namespace, query });
    return true;
  } catch (error) {
    if (isGrpcServiceError(error) && Object.values(GRPC).includes(error.code)) return false;
    throw error;
  }
}
