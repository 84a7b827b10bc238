import { type Group, isLive } from '../model/aws';
import { describeLaunches } from '../model/drift';
import { formatDuration } from '../model/duration';
import { InputError, parkedReason, parseManifest, toCycleRequest } from '../model/input';
import { type Ledger, openLedger } from '../model/ledger';
import { CYCLE_TAG } from '../model/ownership';
import { lastingTaints } from '../model/readiness';
import type { CycleRequest } from '../model/request';
import { type Selected, selectTargets } from '../model/selection';
import { count, some } from '../model/text';
import { adaptToControlPlane, reviewForEtcd } from './etcd/review';
import { Examiner } from './fleet/drift';
import { launchesOf } from './fleet/launches';
import { groupsFor } from './fleet/lineup';
import { addressed } from './node-checks';
import { deadCycleOn } from './operations/dead-cycle';
import { Refusal } from './refusal';
import type { Task } from './task';
import { inParallel } from './time';

/** Checks a manifest, and works out the groups where it names only nodes. */
export async function readRequest(task: Task, manifest: unknown): Promise<{ request: CycleRequest; groups: string[] }> {
  const request = toCycleRequest(manifest);
  const parked = parkedReason(parseManifest(manifest));
  if (parked) throw new InputError([{ message: parked }]);
  const { cluster } = task.settings;
  if (request.clusterName && request.clusterName !== cluster) {
    throw new Refusal(
      `The request is for cluster ${request.clusterName}, and this is ${cluster}. Use --cluster, or correct clusterName.`,
    );
  }
  const groups =
    request.groups.length > 0 ? request.groups : await groupsFor(task, request, await task.cluster.listNodes());
  return { request: await adaptToControlPlane(task, request, groups), groups };
}

/** One look at the groups and the cluster. */
export async function select(task: Task, request: CycleRequest, names: string[]) {
  const groups = await Promise.all(names.map((name) => task.fleet.group(name)));
  const nodes = await task.cluster.listNodes();
  const drift = request.onlyStale
    ? await (await Examiner.of(task, nodes)).findStale(groups, request.maxNodeAgeMs)
    : undefined;
  if (drift?.problem) throw new Refusal(`${drift.problem}. Without it, stale nodes cannot be told from current ones.`);
  const selection = selectTargets(request, groups, nodes, task.settings, drift?.stale);
  for (const message of drift?.warnings ?? []) selection.findings.push({ severity: 'warning', kind: 'drift', message });
  if (selection.refusals.length > 0) throw new Refusal(selection.refusals.join(' '));
  const checks = [...request.healthChecks, ...request.preTerminationChecks];
  const sample = nodes.find(({ name }) => name === selection.targets[0]?.name);
  if (sample) task.checker.vet(checks, addressed(sample));
  const { targets, findings } = await reviewForEtcd(task, request, selection.targets);
  return { ...selection, targets, findings: [...selection.findings, ...findings], groups, nodes };
}

export interface Survey {
  targets: Selected[];
  groups: SurveyedGroup[];
  warnings: string[];
}

export interface SurveyedGroup {
  ledger: Ledger;
  lastingTaints: string[];
  rebalances: boolean;
  imbalance: number;
  launches?: string;
  hasWarmPool: boolean;
}

/** Waits until the groups and the cluster agree, and fixes the targets. It changes nothing. */
export async function survey(task: Task, request: CycleRequest, names: string[]): Promise<Survey> {
  const { equilibriumMs } = request.timeouts;
  let seen = await select(task, request, names);
  if (request.onlyStale && seen.targets.length === 0)
    return { targets: [], groups: [], warnings: seen.findings.map(({ message }) => message) };
  const blocker = seen.findings.find(({ severity }) => severity === 'blocker');
  if (blocker) throw new Refusal(blocker.message);
  const [problem] = (await Promise.all(seen.groups.map((group) => deadCycleOn(task, group)))).filter(Boolean);
  if (problem) throw new Refusal(problem);
  // Reads that still had the last cycle's tags were out of date in other ways too.
  if (seen.groups.some(({ tags }) => CYCLE_TAG in tags)) seen = await select(task, request, names);

  // Only those that were there at first are awaited: a busy autoscaler may never leave the group at rest.
  for (
    let awaited = seen.strangers;
    awaited.length > 0;
    awaited = awaited.filter((id) => seen.strangers.includes(id))
  ) {
    if (Date.now() >= task.scheduledAt + equilibriumMs) {
      const mend = 'Find out why they do not join, or terminate them.';
      throw new Refusal(
        `After ${formatDuration(equilibriumMs)}, these instances are still not Nodes: ${some(awaited)}. ${mend}`,
      );
    }
    task.report({
      waitingFor: [`${count(awaited.length, 'instance')} to join the cluster: ${some(awaited)}`],
      blocked: false,
    });
    await task.nextPoll();
    seen = await select(task, request, names);
  }

  const { targets, nodes } = seen;
  const chosen = new Set(targets.map(({ name }) => name));
  const checked = request.skipInitialHealthChecks ? [] : nodes.filter((node) => chosen.has(node.name) && node.ready);
  await inParallel(request.healthChecks.length > 0 ? checked : [], 16, async (node) => {
    for (const check of request.healthChecks) {
      const result = await task.checker.probe(check, addressed(node), task.signal);
      if (result.passed) continue;
      throw new Refusal(
        `${node.name} fails its initial health check: ${result.reason}. Mend it, or set skipInitialHealthChecks.`,
      );
    }
  });

  const launching = await Promise.all(seen.groups.map((group) => launchesOf(task, group)));
  const surveyed = (group: Group, at: number): SurveyedGroup => {
    const ids = new Set(group.members.map(({ instanceId }) => instanceId));
    const own = targets.filter((target) => target.group === group.name).map(({ instanceId }) => instanceId);
    return {
      ledger: openLedger(group, own, request.strategy),
      lastingTaints: [
        ...lastingTaints(nodes.filter(({ instanceId = '' }) => ids.has(instanceId))),
        ...request.expectedTaints,
      ],
      rebalances: !group.suspended.includes('AZRebalance'),
      imbalance: imbalanceOf(group),
      launches: describeLaunches(launching[at]?.launches ?? []),
      hasWarmPool: group.hasWarmPool,
    };
  };
  const unwatched = launching.flatMap(({ problem }) =>
    problem ? `A change of template will not be noticed. ${problem}` : [],
  );
  return {
    targets,
    groups: seen.groups.map(surveyed),
    warnings: [...seen.findings.map(({ message }) => message), ...unwatched],
  };
}

/** How many more instances the fullest zone has than the emptiest. */
export function imbalanceOf({ zones, members }: Group): number {
  const counts = zones.map((zone) => members.filter((member) => isLive(member) && member.zone === zone).length);
  return counts.length > 0 ? Math.max(...counts) - Math.min(...counts) : 0;
}
