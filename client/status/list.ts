import type { WorkflowExecutionInfo } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { isHolding } from '../../model/gates/readings';
import { ATTRIBUTES } from '../../model/status/search-attributes';
import { clusterOfTaskQueue, taskQueueOf } from '../../model/runtime/ids';
import type { CycleStatus, Status } from '../../model/status/status';
import * as messages from '../../workflows/messages';
import { RefusedError } from '../errors';
import { GRPC, grpcStatusOf, type Link } from '../runtime/connection';

const MOST_QUERIES = 50;
const PAGE_SIZE = 1000;

/**
 * A SQL visibility store pastes the value of a keyword list into its own query language, in which quotes are syntax and
 * letter case may not count. So only a plain name goes into the query, and `list` compares each name itself.
 */
const PLAIN_NAME = /^[\w.-]+$/;

export const WORKFLOW_TYPES = { cycle: 'cycleNodes', node: 'retireNode' } as const;

export interface ListOptions {
  /** Default: cycles and retirements. */
  kind?: Status['kind'];
  /** Leave out what has ended. Default: false. */
  running?: boolean;
  /** Only work on this Auto Scaling group. */
  group?: string;
  /** Only retirements of the node of this name, with or without its domain. */
  node?: string;
  /** Those of every cluster, although one is named. Default: false. */
  allClusters?: boolean;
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
  /** A step is done, and it goes on only after a `resume`. */
  awaitingApproval?: true;
  blocked?: boolean;
  progress?: CycleStatus['progress'];
}

/** Running work comes first, then the most recently ended. */
export async function list(link: Link, options: ListOptions): Promise<Summary[]> {
  const { group, allClusters } = options;
  const limit = requireLimit(options);
  const query = listQuery(allClusters ? undefined : link.settings.cluster, options);
  const found: Summary[] = [];
  try {
    await link.call(async (client) => {
      for await (const info of client.workflow.list({
        query,
        pageSize: group === undefined ? Math.min(limit, PAGE_SIZE) : PAGE_SIZE,
      })) {
        const summary = summarise(info);
        if (group !== undefined && !summary.groups.includes(group)) continue;
        if (found.push(summary) === limit) break;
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

export function requireLimit({ limit = 50 }: ListOptions): number {
  if (Number.isSafeInteger(limit) && limit >= 1) return limit;
  throw new RefusedError('The limit must be a whole number from 1');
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
      const { progress, awaitingApproval, gates = [] } = status.kind === 'cycle' ? status : {};
      const isBlocked = nodes.some((node) => node.blocked && node.phase !== 'Skipped' && node.phase !== 'Failed');
      const blocked = isBlocked || (phase !== 'Healing' && gates.some(isHolding));
      return { ...summary, phase, paused, awaitingApproval, blocked, progress };
    }),
  );
}

/** The cluster is told by the task queue, so that a plain list works where our attributes are not registered. */
export function listQuery(cluster: string | undefined, { kind, running, group, node }: ListOptions): string {
  const types = kind ? [WORKFLOW_TYPES[kind]] : Object.values(WORKFLOW_TYPES);
  const nodeKey = ATTRIBUTES.node.name;
  const equals = (name: string, value: string | undefined) => (value === undefined ? [] : `${name} = ${quote(value)}`);
  return [
    `WorkflowType IN (${types.map(quote).join(', ')})`,
    running ? "ExecutionStatus = 'Running'" : "ExecutionStatus != 'ContinuedAsNew'",
    equals('TaskQueue', cluster && taskQueueOf(cluster)),
    equals(ATTRIBUTES.group.name, PLAIN_NAME.test(group ?? '') ? group : undefined),
    node === undefined ? [] : `(${nodeKey} = ${quote(node)} OR ${nodeKey} STARTS_WITH ${quote(`${node}.`)})`,
  ]
    .flat()
    .join(' AND ');
}

export const quote = (value: string) => `'${value.replace(/['"\\]/g, '\\$&')}'`;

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
