import { createHash } from 'node:crypto';
import { WorkflowNotFoundError } from '@temporalio/client';
import { budgetOf, type ClusterBudget } from '../../model/budget';
import type { Node } from '../../model/cluster';
import type { Freeze } from '../../model/freeze';
import { cycleId } from '../../model/ids';
import { InputError, type Manifest, type NodeGroupManifest, toCycleRequest } from '../../model/input';
import { scheduledName, scheduledRequest, underSchedule } from '../../model/input/scheduled-cycle';
import { CYCLE_TAG } from '../../model/ownership';
import type { Attempt, ScheduleSpec, Standing } from '../../model/schedule';
import { selectTargets } from '../../model/selection';
import { selects } from '../../model/selector';
import type { CycleStatus } from '../../model/status';
import { some } from '../../model/text';
import { openingAt } from '../../model/windows';
import { findClosed } from '../coordination';
import type { Task } from '../task';
import { Examiner } from './drift';
import { readFreeze } from './freeze';
import { locate } from './lineup';
import { readNodeGroups } from './node-groups';

export interface Assessment {
  /** `request` is what to start, for those that have stale nodes. */
  standings: (Standing & { request?: Manifest })[];
  budget: ClusterBudget;
  freeze?: Freeze;
  warnings: string[];
}

interface Scene {
  schedule: ScheduleSpec;
  nodes: Node[];
  examiner: Examiner;
  budget: ClusterBudget;
}

/** All that a schedule's check decides by. It changes nothing. */
export async function assessFleet(task: Task, schedule: ScheduleSpec): Promise<Assessment> {
  const { manifests, warnings } = await nodeGroupsOf(task, schedule);
  // Before the nodes: a cycle that ended in between would be seen as over, with the nodes that it replaced still there.
  const lasts = await Promise.all(manifests.map((manifest) => lastCycleOf(task, idOf(task, manifest))));
  const nodes = await task.cluster.listNodes();
  const scene = { schedule, nodes, examiner: await Examiner.of(task, nodes), budget: budgetOf(schedule.budget, nodes) };
  const standings = await Promise.all(
    manifests.map(async (manifest, at) => ({ ...(await assess(task, manifest, scene)), last: lasts[at] })),
  );
  const freeze = await readFreeze(task);
  return { standings, budget: scene.budget, freeze, warnings: [...warnings, ...scene.examiner.warnings] };
}

async function nodeGroupsOf(task: Task, { source }: ScheduleSpec) {
  if ('manifests' in source) return { manifests: source.manifests, warnings: [] };
  const { names, selector = {} } = source;
  const { found, unreadable } = await readNodeGroups(task);
  const chosen = found.filter(({ name, labels }) => (names?.includes(name) ?? true) && selects(selector, labels));
  const missing = names?.filter((name) => !chosen.some((each) => each.name === name)) ?? [];
  return {
    manifests: chosen.flatMap(({ manifest }) => manifest ?? []),
    warnings: [
      ...unreadable,
      ...chosen.flatMap(({ invalid }) => invalid ?? []),
      ...(missing.length > 0 ? [`There is no NodeGroup ${some(missing)}`] : []),
    ],
  };
}

const digestOf = (text = '') => createHash('sha256').update(text).digest('hex');
const nameFor = (group: Manifest) => scheduledName(group, digestOf(group.metadata?.name));

/** A NodeGroup's scheduled cycles share one id, so Temporal itself sees to it that only one runs. */
const idOf = (task: Task, group: Manifest) => cycleId(task.settings.cluster, nameFor(group));

async function assess(task: Task, group: NodeGroupManifest, scene: Scene): Promise<Assessment['standings'][number]> {
  const { entry, found } = await locate(task, group, scene.nodes);
  const { name, groups, role, priority } = entry;
  const maxFailures = group.spec.maxFailedCycleNodeRequests ?? 0;
  const standing = { name, groups, role, priority, maxFailures, cycle: idOf(task, group), stale: [], launches: '' };
  const skipped = entry.skipped ?? misfitOf(task, group, groups, found);
  if (skipped) return { ...standing, skipped };

  try {
    const manifest = underSchedule(group, scene.schedule);
    const request = toCycleRequest(manifest);
    const drift = await scene.examiner.findStale(found, request.maxNodeAgeMs);
    const { targets, refusals } = selectTargets(request, found, scene.nodes, task.settings);
    const problem = refusals[0] ?? drift.problem;
    if (problem) return { ...standing, skipped: problem };

    const stale = targets.filter(({ instanceId }) => drift.stale.has(instanceId));
    const holders = found.flatMap(({ tags }) => tags[CYCLE_TAG] ?? []);
    const closed = await findClosed(task, holders);
    return {
      ...standing,
      stale: stale.map((target) => ({ instanceId: target.instanceId, name: target.name })),
      launches: drift.launches,
      opening: request.maintenanceWindows && openingAt(request.maintenanceWindows, Date.now()),
      heldBy: holders.find((holder) => !closed.includes(holder)),
      request: stale[0] && scheduledRequest(manifest, nameFor(group), stale.length, scene.budget.limit),
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { ...standing, skipped: `It does not fit the schedule's settings: ${error.message}` };
  }
}

function misfitOf({ settings }: Task, { clusterName }: Manifest, names: string[], found: { name: string }[]) {
  if (clusterName && clusterName !== settings.cluster) return `It is for cluster ${clusterName}`;
  const missing = names.filter((name) => !found.some((group) => group.name === name));
  return missing.length > 0 ? `There is no Auto Scaling group named ${some(missing)}` : undefined;
}

/** An abort counts as a failure: whoever stopped a cycle does not want the next check to start it again. */
async function lastCycleOf({ temporal }: Task, id: string): Promise<Standing['last']> {
  try {
    const { status, memo, runId } = await temporal.workflow.getHandle(id).describe();
    if (status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW') return { outcome: 'running' };
    const result: unknown = status.name === 'COMPLETED' ? await temporal.workflow.result(id, runId) : undefined;
    const outcome = (result as CycleStatus | undefined)?.phase === 'Successful' ? 'successful' : 'failed';
    return { outcome, attempt: memo?.attempt as Attempt | undefined };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
