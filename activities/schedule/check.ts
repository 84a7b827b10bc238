import { createHash } from 'node:crypto';
import { WorkflowNotFoundError } from '@temporalio/client';
import { budgetOf, type ClusterBudget, isLeaving } from '../../model/gates/cluster-budget';
import type { Node } from '../../model/clients/kubernetes';
import type { Freeze } from '../../model/coordinator/freeze';
import { cycleId } from '../../model/runtime/ids';
import { InputError, type Manifest, type NodeGroupManifest, parkedReason, toCycleRequest } from '../../model/input';
import { brokenUnderSchedule, scheduledName, scheduledRequest, underSchedule } from '../../model/input/scheduled-cycle';
import { CYCLE_TAG } from '../../model/cycle/ownership';
import type { Attempt, ClusterFacts, ScheduleSpec, NodeGroupState } from '../../model/schedule/schedule';
import { type StoredSchedule, upgradeSchedule } from '../../model/schedule/stored';
import { selectTargets } from '../../model/cycle/selection';
import { selects } from '../../model/clients/label-selector';
import type { CycleStatus } from '../../model/status/status';
import { reasonOf, some } from '../../model/runtime/text';
import { openingAt } from '../../model/schedule/maintenance-windows';
import { findClosed } from '../coordinator/requests';
import { findHoldingGate } from '../gates/review';
import { reviewLocalData } from '../plan/drains';
import { whyHalted } from '../rollback/review';
import type { Task } from '../runtime/task';
import { DriftDetector } from './drift';
import { readFreeze } from '../coordinator/freeze';
import { locate } from './group-order';
import { readNodeGroups } from './node-groups';
import { partition } from 'es-toolkit/array/partition';
import type { Group } from '../../model/clients/aws';
import type { BrokenState } from '../../model/broken/verdicts';
import { findBroken } from '../broken/check';
import { ClusterHealth } from '../broken/cluster-health';
import { Refusal } from '../runtime/refusal';
import { query } from '../../model/messages';
import { queryIfChanged } from '../runtime/queries';

export interface Assessment {
  /** `request` is what to start, for those that have stale nodes. */
  standings: (NodeGroupState & { request?: Manifest })[];
  /** The same for the broken nodes of the NodeGroups that have opted in. A worker of the first release finds none. */
  broken?: (BrokenState & { request?: Manifest })[];
  budget: ClusterBudget;
  out?: ClusterFacts['out'];
  freeze?: Freeze;
  warnings: string[];
  /** Those of the warnings that mean that a NodeGroup is not looked after. */
  problems?: string[];
}

interface CheckFacts {
  schedule: ScheduleSpec;
  nodes: Node[];
  detector: DriftDetector;
  budget: ClusterBudget;
}

/** All that a schedule's check decides by. It changes nothing. */
export async function assessFleet(task: Task, stored: StoredSchedule): Promise<Assessment> {
  try {
    return await assessAll(task, stored);
  } catch (cause) {
    // To try until the check times out would tell nobody.
    if (Date.now() < task.scheduledAt + 2 * task.settings.livenessIntervalMs) throw cause;
    throw new Refusal(`The cluster or AWS cannot be read: ${reasonOf(cause)}`, { cause });
  }
}

async function assessAll(task: Task, stored: StoredSchedule): Promise<Assessment> {
  const schedule = upgradeSchedule(stored);
  const { manifests, warnings, problems } = await nodeGroupsOf(task, schedule);
  // Before the nodes: a cycle that ended in between would be seen as over, with the nodes that it replaced still there.
  const lasts = await Promise.all(manifests.map((manifest) => lastCycleOf(task, idOf(task, manifest))));
  const optedIn = manifests.filter(({ spec }) => spec.replaceUnhealthy ?? schedule.replaceUnhealthy);
  const lastBroken = await Promise.all(optedIn.map((each) => lastCycleOf(task, idOf(task, each, UNHEALTHY))));
  const nodes = await task.cluster.listNodes();
  const facts = {
    schedule,
    nodes,
    detector: await DriftDetector.of(task, nodes),
    budget: budgetOf(schedule.budget, nodes),
  };
  const standings = await Promise.all(
    manifests.map(async (manifest, at) => ({ ...(await assess(task, manifest, facts)), last: lasts[at] })),
  );
  const freeze = await readFreeze(task);
  const health =
    optedIn.length > 0 &&
    (await ClusterHealth.read(
      task,
      standings.flatMap(({ groups }) => groups),
    ));
  const broken = await Promise.all(
    optedIn.flatMap((manifest, at) => {
      const standing = standings[manifests.indexOf(manifest)];
      if (!health || !standing) return [];
      return assessBroken(task, manifest, { ...facts, health, standing, last: lastBroken[at] });
    }),
  );
  const counted = nodes.filter(({ instanceId, name }) => facts.budget.out.includes(instanceId ?? name));
  const [leaving, notReady] = partition(counted, isLeaving);
  const out = { notReady: notReady.map(({ name }) => name), leaving: leaving.map(({ name }) => name) };
  return {
    standings,
    broken,
    budget: facts.budget,
    out,
    problems,
    freeze,
    warnings: [...warnings, ...facts.detector.warnings],
  };
}

async function nodeGroupsOf(task: Task, { source }: ScheduleSpec) {
  if ('manifests' in source) return { manifests: source.manifests, warnings: [], problems: [] };
  const { names, selector = {} } = source;
  const { found, unreadable } = await readNodeGroups(task);
  const chosen = found.filter(({ name, labels }) => (names?.includes(name) ?? true) && selects(selector, labels));
  const missing = names?.filter((name) => !chosen.some((each) => each.name === name)) ?? [];
  const faults = [
    ...chosen.flatMap(({ invalid }) => invalid ?? []),
    ...(missing.length > 0 ? [`There is no NodeGroup ${some(missing)}`] : []),
  ];
  return {
    manifests: chosen.flatMap(({ manifest }) => manifest ?? []),
    warnings: [...unreadable, ...faults],
    problems: [...(found.length === 0 ? unreadable : []), ...faults],
  };
}

const digestOf = (text = '') => createHash('sha256').update(text).digest('hex');
/** What the names of the cycles of broken nodes begin with. */
const UNHEALTHY = 'unhealthy';
const nameFor = (group: Manifest, prefix?: string) => scheduledName(group, digestOf(group.metadata?.name), prefix);

/** A NodeGroup's scheduled cycles share one id, so Temporal itself sees to it that only one runs. */
const idOf = (task: Task, group: Manifest, prefix?: string) => cycleId(task.settings.cluster, nameFor(group, prefix));

async function assess(
  task: Task,
  group: NodeGroupManifest,
  facts: CheckFacts,
): Promise<Assessment['standings'][number]> {
  const { entry, found } = await locate(task, group, facts.nodes);
  const { name, groups, role, priority } = entry;
  const maxFailures = group.spec.maxFailedCycleNodeRequests ?? 0;
  const nodeGroup = { name, groups, role, priority, maxFailures, cycle: idOf(task, group), stale: [], launches: '' };
  const skipped = entry.skipped ?? whyNotHere(task, group, groups, found);
  const isForOther = Boolean(group.clusterName) && group.clusterName !== task.settings.cluster;
  if (skipped) return { ...nodeGroup, skipped, isIdle: entry.skipped !== undefined || isForOther };

  try {
    const manifest = underSchedule(group, facts.schedule);
    const request = toCycleRequest(manifest);
    const drift = await facts.detector.findStale(found, request.maxNodeAgeMs);
    const { targets, refusals } = selectTargets(request, found, facts.nodes, task.settings);
    const problem = refusals[0] ?? drift.problem;
    if (problem) return { ...nodeGroup, skipped: problem };

    const due = targets.filter(({ instanceId }) => drift.stale.has(instanceId));
    const { targets: stale, findings } = await reviewLocalData(task, request, due, facts.nodes);
    if (findings[0] && stale.length === 0) return { ...nodeGroup, skipped: findings[0].message };
    return {
      ...nodeGroup,
      stale: stale.map((target) => ({ instanceId: target.instanceId, name: target.name })),
      launches: drift.launches,
      halt: await whyHalted(task, found, stale.length),
      opening: request.maintenanceWindows && openingAt(request.maintenanceWindows, Date.now()),
      heldByGate: await findHoldingGate(task, request, stale),
      heldBy: await holderOf(task, found),
      request: stale[0] && scheduledRequest(manifest, nameFor(group), stale.length, facts.budget.limit),
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { ...nodeGroup, skipped: `It does not fit the schedule's settings: ${error.message}` };
  }
}

async function holderOf(task: Task, groups: Group[]): Promise<string | undefined> {
  const holders = groups.flatMap(({ tags }) => tags[CYCLE_TAG] ?? []);
  const closed = await findClosed(task, holders);
  return holders.find((holder) => !closed.includes(holder));
}

/** A NodeGroup with no Node at all is not skipped here: its only instance may be the broken one. */
async function assessBroken(
  task: Task,
  group: NodeGroupManifest,
  facts: CheckFacts & Pick<NodeGroupState, 'last'> & { health: ClusterHealth; standing: NodeGroupState },
): Promise<BrokenState & { request?: Manifest }> {
  const { schedule, nodes, health, standing, last } = facts;
  const { name, groups, role, priority, maxFailures } = standing;
  const own = { name, groups, role, priority, maxFailures, last, cycle: idOf(task, group, UNHEALTHY) };
  const skip = (skipped: string) => ({ ...own, stale: [], dead: [], brakes: [], optedOut: [], launches: '', skipped });
  const { found } = await locate(task, group, nodes);
  const why = parkedReason(group) ?? whyNotHere(task, group, groups, found);
  if (why) return skip(why);

  const manifest = brokenUnderSchedule(group, schedule);
  const broken = await findBroken(task, health, { manifest, groups: found, nodes });
  const { length } = broken.stale;
  return {
    ...own,
    ...broken,
    // A cycle tags its groups only once it has checked them.
    heldBy: standing.last?.outcome === 'running' ? standing.cycle : await holderOf(task, found),
    request: length > 0 ? scheduledRequest(manifest, nameFor(group, UNHEALTHY), length, facts.budget.limit) : undefined,
  };
}

function whyNotHere({ settings }: Task, { clusterName }: Manifest, names: string[], found: { name: string }[]) {
  if (clusterName && clusterName !== settings.cluster) return `It is for cluster ${clusterName}`;
  const missing = names.filter((name) => !found.some((group) => group.name === name));
  return missing.length > 0 ? `There is no Auto Scaling group named ${some(missing)}` : undefined;
}

/** An abort counts as a failure: whoever stopped a cycle does not want the next check to start it again. */
async function lastCycleOf({ temporal }: Task, id: string): Promise<NodeGroupState['last']> {
  try {
    const { status, memo, runId } = await temporal.workflow.getHandle(id).describe();
    if (status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW')
      return { outcome: 'running', paused: await whyPaused(temporal, id) };
    const result: unknown = status.name === 'COMPLETED' ? await temporal.workflow.result(id, runId) : undefined;
    const outcome = (result as CycleStatus | undefined)?.phase === 'Successful' ? 'successful' : 'failed';
    return { outcome, attempt: memo?.attempt as Attempt | undefined };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** A canary that waits for approval has told people itself. */
async function whyPaused(temporal: Task['temporal'], id: string): Promise<string | undefined> {
  const status = await queryIfChanged(temporal, id, query<CycleStatus>('status')).catch(() => undefined);
  return status?.paused && !status.awaitingApproval ? status.message : undefined;
}
