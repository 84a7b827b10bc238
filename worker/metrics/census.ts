import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { readNodeGroups } from '../../activities/fleet/node-groups';
import { inParallel, unlessAborted } from '../../activities/time';
import { listQuery, summarise, type Summary } from '../../client/list';
import type { Node } from '../../model/cluster';
import { HOUR, SECOND } from '../../model/duration';
import type { Freeze } from '../../model/freeze';
import { coordinatorId } from '../../model/ids';
import type { NodeGroupManifest } from '../../model/input';
import { SHIELDED_BY } from '../../model/marks';
import { frozen } from '../../model/messages';
import type { CheckReport, Verdict } from '../../model/schedule';
import { isoTime, type Status } from '../../model/status';
import * as messages from '../../workflows/messages';
import type { ServiceContext } from '../service';

/** Prometheus gives a scrape ten seconds, unless told otherwise. */
const PATIENCE_MS = 6 * SECOND;
/** Cyclops counts a request until it is deleted. A cycle that has ended counts for this long, or until it is run again. */
const REMEMBERED_MS = 24 * HOUR;
const MOST_CHECKS = 20;

/** A cycle or retirement. `status` is set for one that is running and has answered. */
export type Work = Summary & { status?: Status };

/** How things stand, by Temporal and Kubernetes. A part is unset when they did not say in time. */
export interface Census {
  work?: Work[];
  freeze?: Freeze | null;
  /** The latest for each NodeGroup. */
  verdicts?: Verdict[];
  shielded?: Node[];
  nodeGroups?: NodeGroupManifest[];
}

/** Nothing here comes from the worker's memory, so that every worker gives the same answer, also after a restart. */
export async function takeCensus({ temporal, world }: Pick<ServiceContext, 'temporal' | 'world'>): Promise<Census> {
  const { cluster } = world.settings;
  const ask = <T>(question: () => Promise<T>) =>
    temporal.withDeadline(Date.now() + PATIENCE_MS, question).catch(() => undefined);
  const inTime = <T>(answer: Promise<T>) =>
    unlessAborted(answer, AbortSignal.timeout(PATIENCE_MS)).catch(() => undefined);
  const [work, freeze, verdicts, nodes, nodeGroups] = await Promise.all([
    ask(() => readWork(temporal, cluster)),
    ask(() => readFreeze(temporal, cluster)),
    ask(() => readVerdicts(temporal, cluster)),
    inTime(world.cluster.nodes.view()),
    inTime(readNodeGroups(world)),
  ]);
  return {
    work,
    freeze,
    verdicts,
    shielded: nodes?.all().filter(({ annotations }) => SHIELDED_BY in annotations),
    nodeGroups: nodeGroups?.found.flatMap(({ manifest }) => manifest ?? []),
  };
}

async function search(temporal: Client, query: string, most = Infinity): Promise<WorkflowExecutionInfo[]> {
  const found: WorkflowExecutionInfo[] = [];
  for await (const info of temporal.workflow.list({ query })) if (found.push(info) >= most) break;
  return found;
}

const lately = () => `CloseTime > '${isoTime(Date.now() - REMEMBERED_MS)}'`;

async function readWork(temporal: Client, cluster: string): Promise<Work[]> {
  const [running, ended] = await Promise.all([
    search(temporal, listQuery(cluster, { running: true })),
    search(temporal, `${listQuery(cluster, { kind: 'cycle' })} AND ${lately()}`),
  ]);
  const oldestFirst = [...ended, ...running].sort((a, b) => a.startTime.getTime() - b.startTime.getTime());
  const work: Work[] = [...new Map(oldestFirst.map((info) => [info.workflowId, summarise(info)])).values()];
  const open = work.filter(({ endedAt }) => endedAt === undefined);
  await inParallel(open, 16, async (each) => {
    const handle = temporal.workflow.getHandle(each.id);
    each.status = await handle.query(messages.status).catch(() => undefined);
  });
  return work;
}

/** A coordinator stays for as long as a freeze does. */
async function readFreeze(temporal: Client, cluster: string): Promise<Freeze | null> {
  const id = coordinatorId(cluster);
  const [coordinator] = await search(temporal, `WorkflowId = '${id}' AND ExecutionStatus = 'Running'`, 1);
  return coordinator ? temporal.workflow.getHandle(id).query(frozen) : null;
}

async function readVerdicts(temporal: Client, cluster: string): Promise<Verdict[]> {
  // By id, for a preview of a schedule is a `checkFleet` too.
  const query = `WorkflowId STARTS_WITH 'check/${cluster}/' AND ExecutionStatus = 'Completed'`;
  const checks = await search(temporal, `${query} AND ${lately()}`, MOST_CHECKS);
  const reports = await Promise.all(
    checks.map(({ workflowId, runId }) => temporal.workflow.result<() => Promise<CheckReport>>(workflowId, runId)),
  );
  const oldestFirst = reports.sort((a, b) => a.at.localeCompare(b.at)).flatMap(({ verdicts }) => verdicts);
  return [...new Map(oldestFirst.map((verdict) => [verdict.nodeGroup, verdict])).values()];
}
