import { ROLLOUT_TYPE } from '../../model/rollout/rollout';
import type { RolloutPhase, RolloutStatus } from '../../model/rollout/status';
import { rolloutStatus } from '../../workflows/messages';
import type { Link } from '../runtime/connection';
import { type ListOptions, quote, requireLimit, summarise, type Summary } from '../status/list';

export type ListRolloutsOptions = Pick<ListOptions, 'running' | 'limit' | 'allClusters'>;

/** What Temporal's index knows of a rollout and, for a running one, what a worker adds. */
export interface RolloutSummary extends Pick<Summary, 'id' | 'startedAt' | 'endedAt' | 'paused' | 'blocked'> {
  kind: 'rollout';
  /** `Running` or `Completed` where the search attributes that tell the phase are not registered. */
  phase: RolloutPhase | 'Running' | 'Completed';
  clusters: string[];
  awaitingApproval?: true;
  /** In clusters. */
  progress?: RolloutStatus['progress'];
}

export const rolloutQuery = (running = false) =>
  `WorkflowType = ${quote(ROLLOUT_TYPE)} AND ExecutionStatus ${running ? "= 'Running'" : "!= 'ContinuedAsNew'"}`;

/** The clusters of a rollout, from its memo. */
export function clustersIn({ memo }: { memo?: Record<string, unknown> }): string[] {
  return Array.isArray(memo?.clusters) ? memo.clusters.filter((each) => typeof each === 'string') : [];
}

/** Running ones first. With a cluster named, only those that it has a part in. */
export async function listRollouts(link: Link, options: ListRolloutsOptions): Promise<RolloutSummary[]> {
  const limit = requireLimit(options);
  const cluster = options.allClusters ? undefined : link.settings.cluster;
  const found: RolloutSummary[] = [];
  await link.call(async (client) => {
    for await (const info of client.workflow.list({ query: rolloutQuery(options.running) })) {
      const clusters = clustersIn(info);
      if (cluster !== undefined && !clusters.includes(cluster)) continue;
      const { id, phase, startedAt, endedAt } = summarise(info);
      const summary = { id, kind: 'rollout', phase, clusters, startedAt, endedAt } as RolloutSummary;
      if (found.push(summary) === limit) break;
    }
  });
  return Promise.all(found.map(async (each) => (each.endedAt ? each : withProgress(link, each))));
}

/** The list is worth having without it, so no failure here is one. */
async function withProgress(link: Link, summary: RolloutSummary): Promise<RolloutSummary> {
  const status = await link
    .call((client) => client.workflow.getHandle(summary.id).query(rolloutStatus), link.settings.timeoutMs / 2)
    .catch(() => undefined);
  if (!status) return summary;
  const { phase, paused, progress, waits } = status;
  const blocked = waits.some((wait) =>
    wait.kind === 'cycle' ? wait.blocked : ['no-worker', 'unreadable', 'gate'].includes(wait.kind),
  );
  return { ...summary, phase, paused, blocked, awaitingApproval: phase === 'AwaitingApproval' || undefined, progress };
}
