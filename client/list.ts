import type { WorkflowExecutionInfo } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { ATTRIBUTES } from '../model/attributes';
import { clusterOfTaskQueue, taskQueueOf } from '../model/ids';
import type { CycleStatus, Status } from '../model/status';
import * as messages from '../workflows/messages';
import { RefusedError } from './errors';
import { GRPC, grpcStatusOf, type Link } from './link';

const MOST_QUERIES = 50;

export const WORKFLOW_TYPES = { cycle: 'cycleNodes', node: 'retireNode' } as const;

export interface ListOptions {
  /** Default: cycles and retirements. */
  kind?: Status['kind'];
  /** Leave out what has ended. Default: false. */
  running?: boolean;
  /** Only work on this Auto Scaling group. */
  group?: string;
  /** Only retirements of the node of this name. */
  node?: string;
  /** Default: 50. */
  limit?: number;
}

/** What Temporal's index knows of a cycle or retirement. It can be a moment behind `status`. */
export interface Summary {
  id: string;
  kind: Status['kind'];
  cluster: string;
  /** `Running` or `Completed` where the search attributes that tell the phase are not registered. */
  phase: Status['phase'] | 'Running' | 'Completed';
  groups: string[];
  node?: string;
  /** For a cycle that has continued as new, the start of its latest run. */
  startedAt: string;
  endedAt?: string;
  /** These three come from a worker, for running work only, and are unset when none answers in time. */
  paused?: boolean;
  blocked?: boolean;
  progress?: CycleStatus['progress'];
}

/** Running work comes first, then the most recently ended. */
export async function list(link: Link, options: ListOptions): Promise<Summary[]> {
  const { limit = 50 } = options;
  if (!Number.isSafeInteger(limit) || limit < 1) throw new RefusedError('The limit must be a whole number from 1');
  const query = listQuery(link.settings.cluster, options);
  const found: Summary[] = [];
  try {
    await link.call(async (client) => {
      for await (const info of client.workflow.list({ query, pageSize: Math.min(limit, 1000) })) {
        if (found.push(summarise(info)) === limit) break;
      }
    });
  } catch (cause) {
    const status = grpcStatusOf(cause);
    if (status?.code !== GRPC.invalidArgument) throw cause;
    const hint = "A search by group or node needs noderoll's search attributes, which a worker registers";
    throw new RefusedError(`${hint}. Temporal says: ${status.details}`, { cause });
  }
  return found;
}

/** Adds what only the running workflows know. The list is worth having without it, so no failure here is one. */
export function withProgress(link: Link, summaries: Summary[]): Promise<Summary[]> {
  return Promise.all(
    summaries.map(async (summary, at) => {
      if (summary.endedAt !== undefined || at >= MOST_QUERIES) return summary;
      const status = await link
        .call((client) => client.workflow.getHandle(summary.id).query(messages.status), link.settings.timeoutMs / 2)
        .catch(() => undefined);
      if (!status) return summary;
      const { phase, paused, nodes } = status;
      const blocked = nodes.some((node) => node.blocked && node.phase !== 'Skipped' && node.phase !== 'Failed');
      return { ...summary, phase, paused, blocked, progress: status.kind === 'cycle' ? status.progress : undefined };
    }),
  );
}

/** The cluster is told by the task queue, so that a plain list works where our attributes are not registered. */
export function listQuery(cluster: string | undefined, { kind, running, group, node }: ListOptions): string {
  const types = kind ? [WORKFLOW_TYPES[kind]] : Object.values(WORKFLOW_TYPES);
  const equals = (name: string, value: string | undefined) => (value === undefined ? [] : `${name} = ${quote(value)}`);
  return [
    `WorkflowType IN (${types.map(quote).join(', ')})`,
    running ? "ExecutionStatus = 'Running'" : "ExecutionStatus != 'ContinuedAsNew'",
    equals('TaskQueue', cluster && taskQueueOf(cluster)),
    equals(ATTRIBUTES.group.name, group),
    equals(ATTRIBUTES.node.name, node),
  ]
    .flat()
    .join(' AND ');
}

const quote = (value: string) => `'${value.replace(/['"\\]/g, '\\$&')}'`;

export function summarise(info: Omit<WorkflowExecutionInfo, 'raw'>): Summary {
  const attributes = info.typedSearchAttributes;
  const keyword = (name: string) => attributes.get(defineSearchAttributeKey(name, 'KEYWORD'));
  return {
    id: info.workflowId,
    kind: info.type === WORKFLOW_TYPES.cycle ? 'cycle' : 'node',
    cluster: clusterOfTaskQueue(info.taskQueue),
    phase: phaseOf(info.status.name, keyword(ATTRIBUTES.phase.name) as Status['phase'] | undefined),
    groups: attributes.get(defineSearchAttributeKey(ATTRIBUTES.group.name, 'KEYWORD_LIST')) ?? [],
    node: keyword(ATTRIBUTES.node.name),
    startedAt: info.startTime.toISOString(),
    endedAt: info.closeTime?.toISOString(),
  };
}

/** A workflow that was stopped from outside had no chance to correct its own attribute. */
function phaseOf(state: WorkflowExecutionInfo['status']['name'], own: Status['phase'] | undefined): Summary['phase'] {
  if (state === 'FAILED' || state === 'TERMINATED' || state === 'TIMED_OUT') return 'Failed';
  if (state === 'CANCELLED') return 'Aborted';
  return own ?? (state === 'COMPLETED' ? 'Completed' : 'Running');
}
