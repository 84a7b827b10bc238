import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { readNodeGroups } from '../../activities/schedule/node-groups';
import { queryIfChanged } from '../../activities/runtime/queries';
import { inParallel, unlessAborted } from '../../activities/runtime/time';
import { clustersIn, rolloutQuery } from '../../client/rollout/list';
import { listQuery, summarise, type Summary } from '../../client/status/list';
import type { Node } from '../../model/clients/kubernetes';
import { HOUR, SECOND } from '../../model/runtime/duration';
import type { Freeze } from '../../model/coordinator/freeze';
import { coordinatorId } from '../../model/runtime/ids';
import type { NodeGroupManifest } from '../../model/input';
import { SHIELDED_BY } from '../../model/retirement/marks';
import { frozen } from '../../model/messages';
import type { RolloutStatus } from '../../model/rollout/status';
import type { CheckReport, Verdict } from '../../model/schedule/schedule';
import { isoTime, type Status } from '../../model/status/status';
import * as messages from '../../workflows/messages';
import type { ServiceContext } from '../service';

/** Prometheus gives a scrape ten seconds, unless told otherwise. */
const TIMEOUT_MS = 6 * SECOND;
/** Cyclops counts a request until it is deleted. A cycle that has ended counts for this long, or until it is run again. */
const REMEMBERED_MS = 24 * HOUR;
const MOST_CHECKS = 20;

/** A cycle or retirement. `status` is set for one that is running and has answered. */
export type Work = Summary & { status?: Status };

/** How things stand, by Temporal and Kubernetes. A part is unset when they did not say in time. */
export interface MetricsSnapshot {
  work?: Work[];
  /** The running ones that this cluster has a part in. */
  rollouts?: { id: string; status?: RolloutStatus }[];
  freeze?: Freeze | null;
  /** The latest for each NodeGroup. */
  verdicts?: Verdict[];
  broken?: Verdict[];
  shielded?: Node[];
  nodeGroups?: NodeGroupManifest[];
}

/** Nothing here depends on what this worker has done, so every worker gives the same answer, also after a restart. */
export async function takeMetricsSnapshot({
  temporal,
  clients,
}: Pick<ServiceContext, 'temporal' | 'clients'>): Promise<MetricsSnapshot> {
  const { cluster } = clients.settings;
  const ask = <T>(question: () => Promise<T>) =>
    temporal.withDeadline(Date.now() + TIMEOUT_MS, question).catch(() => undefined);
  const inTime = <T>(answer: Promise<T>) =>
    unlessAborted(answer, AbortSignal.timeout(TIMEOUT_MS)).catch(() => undefined);
  const [work, rollouts, freeze, checked, nodes, nodeGroups] = await Promise.all([
    ask(() => readWork(temporal, cluster)),
    ask(() => readRollouts(temporal, cluster)),
    ask(() => readFreeze(temporal, cluster)),
    ask(() => readVerdicts(temporal, cluster)),
    inTime(clients.cluster.nodes.view()),
    inTime(readNodeGroups(clients)),
  ]);
  return {
    work,
    rollouts,
    freeze,
    ...checked,
    shielded: nodes?.all().filter(({ annotations }) => SHIELDED_BY in annotations),
    nodeGroups: nodeGroups?.found.flatMap(({ manifest }) => manifest ?? []),
  };
}

async function search(temporal: Client, query: string, most = Infinity): Promise<WorkflowExecutionInfo[]> {
  const found: WorkflowExecutionInfo[] = [];
  for await (const info of temporal.workflow.list({ query })) if (found.push(info) >= most) break;
  return found;
}

const closedRecently = () => `CloseTime > '${isoTime(Date.now() - REMEMBERED_MS)}'`;

async function readWork(temporal: Client, cluster: string): Promise<Work[]> {
  const [running, ended] = await Promise.all([
    search(temporal, listQuery(cluster, { running: true })),
    search(temporal, `${listQuery(cluster, { kind: 'cycle' })} AND ${closedRecently()}`),
  ]);
  const oldestFirst = [...ended, ...running].sort((a, b) => a.startTime.getTime() - b.startTime.getTime());
  const work: Work[] = [...new Map(oldestFirst.map((info) => [info.workflowId, summarise(info)])).values()];
  const open = work.filter(({ endedAt }) => endedAt === undefined);
  await inParallel(open, 16, async (each) => {
    each.status = await queryIfChanged(temporal, each.id, messages.status).catch(() => undefined);
  });
  return work;
}

async function readRollouts(temporal: Client, cluster: string): Promise<MetricsSnapshot['rollouts']> {
  const ours = (await search(temporal, rolloutQuery(true))).filter((info) => clustersIn(info).includes(cluster));
  const read = async ({ workflowId: id }: WorkflowExecutionInfo) => ({
    id,
    status: await queryIfChanged(temporal, id, messages.rolloutStatus).catch(() => undefined),
  });
  return Promise.all(ours.map(read));
}

/** A coordinator stays for as long as a freeze does. */
async function readFreeze(temporal: Client, cluster: string): Promise<Freeze | null> {
  const id = coordinatorId(cluster);
  const [coordinator] = await search(temporal, `WorkflowId = '${id}' AND ExecutionStatus = 'Running'`, 1);
  return coordinator ? queryIfChanged(temporal, id, frozen) : null;
}

async function readVerdicts(temporal: Client, cluster: string): Promise<Pick<MetricsSnapshot, 'verdicts' | 'broken'>> {
  // By id, for a preview of a schedule is a `checkFleet` too.
  const query = `WorkflowId STARTS_WITH 'check/${cluster}/' AND ExecutionStatus = 'Completed'`;
  const checks = await search(temporal, `${query} AND ${closedRecently()}`, MOST_CHECKS);
  const reports = await Promise.all(
    checks.map(({ workflowId, runId }) => temporal.workflow.result<() => Promise<CheckReport>>(workflowId, runId)),
  );
  reports.sort((a, b) => a.at.localeCompare(b.at));
  const latest = (all: Verdict[]) => [...new Map(all.map((verdict) => [verdict.nodeGroup, verdict])).values()];
  return {
    verdicts: latest(reports.flatMap(({ verdicts }) => verdicts)),
    broken: latest(reports.flatMap(({ broken = [] }) => broken)),
  };
}
