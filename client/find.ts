import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { cycleId, retirementId } from '../model/ids';
import { NotFoundError, RefusedError } from './errors';
import type { Link } from './link';
import { list, WORKFLOW_TYPES } from './list';
import { requireCluster } from './settings';

export type Run = WorkflowExecutionDescription;

/** Takes a full workflow id, a cycle's name, an instance id or a node's name, and gives its latest run. */
export async function findRun(link: Link, name: string): Promise<Run> {
  if (name === '') throw new NotFoundError('The id is empty');
  if (name.includes('/')) return getRun(link, name);
  const cluster = requireCluster(link.settings);
  const run = (await describe(link, cycleId(cluster, name))) ?? (await describe(link, retirementId(cluster, name)));
  if (run) return run;
  const missing = `Cluster ${cluster} has no cycle or retirement named "${name}"`;
  const [retirement] = await list(link, { kind: 'node', node: name, limit: 1 }).catch((cause: unknown) => {
    throw cause instanceof RefusedError ? new NotFoundError(missing, { cause }) : cause;
  });
  if (!retirement) throw new NotFoundError(missing);
  return getRun(link, retirement.id);
}

export async function getRun(link: Link, id: string, runId?: string): Promise<Run> {
  const run = await describe(link, id, runId);
  if (!run) throw new NotFoundError(`Namespace ${link.settings.namespace} has no workflow "${id}"`);
  if (!Object.values<string>(WORKFLOW_TYPES).includes(run.type)) {
    throw new NotFoundError(`${id} is a ${run.type} workflow, not a cycle or a retirement`);
  }
  return run;
}

export async function describe(link: Link, id: string, runId?: string): Promise<Run | undefined> {
  try {
    return await link.call((client) => client.workflow.getHandle(id, runId).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
