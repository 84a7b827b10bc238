import type { Group } from '../../model/clients/aws';
import { describeLaunches } from '../../model/schedule/drift';
import { formatDuration } from '../../model/runtime/duration';
import { InputError, parkedReason, parseManifest, toCycleRequest } from '../../model/input';
import { type Ledger, openLedger } from '../../model/cycle/ledger';
import { placedPodsOf } from '../../model/cycle/placed-pods';
import { lastingTaints } from '../../model/cycle/readiness';
import type { CycleRequest } from '../../model/cycle/request';
import { type Selected, selectTargets } from '../../model/cycle/selection';
import { strategyOf } from '../../model/cycle/strategies';
import { imbalanceOf, sizesByZone, whyNotByZone } from '../../model/cycle/zones';
import type { TemplateChange } from '../../model/rollback/choose';
import type { SurveyRecord } from '../../model/report/record';
import type { GroupLaunches } from '../../model/rollout/rollout';
import { isRollback } from '../../model/rollback/rollback';
import { some } from '../../model/runtime/text';
import { waiting } from '../../model/status/progress';
import { adaptToControlPlane, reviewForEtcd } from '../etcd/review';
import { whyGatesCannotBeRead } from '../gates/review';
import { limitsInTheWay } from '../../model/migrate/findings';
import { isDetachedByCyclops } from '../../model/plan/other-tools';
import { asMigration, sidesOf, type SurveyedMigration } from '../migrate/review';
import { reviewLocalData } from '../plan/drains';
import { findFailingDaemonSets } from '../plan/daemon-sets';
import { findOtherTools } from '../plan/other-tools';
import { DriftDetector } from '../schedule/drift';
import { launchesOf } from '../schedule/launches';
import { groupsFor } from '../schedule/group-order';
import { addressed } from '../retirement/checks';
import { deadCycleOn } from '../repair/dead-cycle';
import { readChange } from '../rollback/origins';
import { readRollback } from '../rollback/request';
import { reviewForRollback } from '../rollback/review';
import { inWords, readLaunching, refuseIfChanged } from '../rollout/launches';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';
import { narrowToBroken } from '../broken/check';
import { ClusterHealth } from '../broken/cluster-health';

/** Checks a manifest, and works out the groups where it names only nodes. */
export async function readRequest(task: Task, manifest: unknown): Promise<{ request: CycleRequest; groups: string[] }> {
  if (isRollback(manifest)) return readRollback(task, manifest);
  const request = toCycleRequest(manifest, task.settings);
  const parked = parkedReason(parseManifest(manifest));
  if (parked) throw new InputError([{ message: parked }]);
  const { cluster } = task.settings;
  if (request.clusterName && request.clusterName !== cluster) {
    throw new Refusal(
      `The request is for cluster ${request.clusterName}, and this is ${cluster}. Use --cluster, or correct clusterName.`,
    );
  }
  const unreadable = whyGatesCannotBeRead(task, request);
  if (unreadable) throw new Refusal(unreadable);
  const sources =
    request.groups.length > 0 ? request.groups : await groupsFor(task, request, await task.cluster.listNodes());
  const groups = request.migration ? [...sources, request.migration.to] : sources;
  return { request: await adaptToControlPlane(task, request, groups), groups };
}

/** One look at the groups and the cluster. */
export async function select(
  task: Task,
  request: CycleRequest,
  names: string[],
  read = (name: string) => task.fleet.group(name, task),
) {
  const groups = await Promise.all(names.map(read));
  const nodes = await task.cluster.listNodes();
  const drift = request.onlyStale
    ? await (await DriftDetector.of(task, nodes)).findStale(groups, request.maxNodeAgeMs)
    : undefined;
  if (drift?.problem) throw new Refusal(`${drift.problem}. Without it, stale nodes cannot be told from current ones.`);
  const asked = selectTargets(request, groups, nodes, task.settings, drift?.stale);
  const policy = request.unhealthy;
  const selection = policy
    ? narrowToBroken(await ClusterHealth.read(task, names), { request, policy, groups }, asked)
    : asked;
  for (const message of drift?.warnings ?? []) selection.findings.push({ severity: 'warning', kind: 'drift', message });
  if (selection.refusals.length > 0) throw new Refusal(selection.refusals.join(' '));
  Object.assign(selection, await reviewForRollback(task, request, groups, selection));
  const checks = [...request.healthChecks, ...request.preTerminationChecks];
  const sample = nodes.find(({ name }) => name === selection.targets[0]?.name);
  if (sample) task.checker.vet(checks, addressed(sample));
  const local = await reviewLocalData(task, request, selection.targets, nodes);
  const { targets, findings } = await reviewForEtcd(task, request, local.targets);
  const chosen = new Set(targets.map(({ name }) => name));
  const concerned = nodes.filter((node) => chosen.has(node.name) || isDetachedByCyclops(node, names));
  const otherTools = await findOtherTools(task, concerned);
  const failing = await findFailingDaemonSets(task, groups, nodes);
  const sides = sidesOf(request, groups, targets);
  if (sides) selection.findings.push(...limitsInTheWay(sides));
  return {
    ...selection,
    targets,
    findings: [...selection.findings, ...local.findings, ...otherTools, ...findings, ...failing.findings],
    groups,
    nodes,
    sides,
    volumes: local.volumes,
    failingDaemonSets: failing.byGroup,
  };
}

export interface Survey extends SurveyRecord {
  targets: Selected[];
  groups: SurveyedGroup[];
  warnings: string[];
  migration?: SurveyedMigration;
  /** A worker of the first release finds none. */
  placedPods?: Record<string, number>;
}

export interface SurveyedGroup {
  ledger: Ledger;
  lastingTaints: string[];
  /** Their UIDs. A worker of the first release finds none. */
  failingDaemonSets?: string[];
  rebalances: boolean;
  imbalance: number;
  launches?: string;
  change?: TemplateChange;
  hasWarmPool: boolean;
  zones: number;
  /** Set if replacements can be launched in chosen zones. */
  zonal?: object;
}

/** Waits until the groups and the cluster agree, and fixes the targets. `fixed` is what a rollout expects them to launch. */
export async function survey(
  task: Task,
  request: CycleRequest,
  names: string[],
  fixed?: GroupLaunches,
): Promise<Survey> {
  const { equilibriumMs } = request.timeouts;
  let seen = await select(task, request, names);
  if (fixed) refuseIfChanged(fixed, inWords(await readLaunching(task, seen.groups)));
  if ((request.onlyStale ?? request.unhealthy) && seen.targets.length === 0)
    return { targets: [], groups: [], warnings: seen.findings.map(({ message }) => message) };
  const blocker = seen.findings.find(({ severity }) => severity === 'blocker');
  if (blocker) throw new Refusal(blocker.message);
  // A current read writes a tag, so it is made only once the groups are known to be ours.
  const selectCurrent = () => select(task, request, names, (name) => task.fleet.currentGroup(name, task));
  seen = await selectCurrent();
  const [problem] = (await Promise.all(seen.groups.map((group) => deadCycleOn(task, group)))).filter(Boolean);
  if (problem) throw new Refusal(problem);

  // Only those that were there at first are awaited: a busy autoscaler may never leave the group at rest.
  for (let awaited = seen.unjoined; awaited.length > 0; awaited = awaited.filter((id) => seen.unjoined.includes(id))) {
    if (Date.now() >= task.scheduledAt + equilibriumMs) {
      const mend = 'Find out why they do not join, or terminate them.';
      throw new Refusal(
        `After ${formatDuration(equilibriumMs)}, these instances are still not Nodes: ${some(awaited)}. ${mend}`,
      );
    }
    task.report(waiting({ kind: 'join', instances: awaited }));
    await task.nextPoll();
    seen = await selectCurrent();
  }

  const { targets, nodes } = seen;
  const chosen = new Set(targets.map(({ name }) => name));
  const checked =
    request.skipInitialHealthChecks || request.unhealthy
      ? []
      : nodes.filter((node) => chosen.has(node.name) && node.ready);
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
  const changes = await Promise.all(
    seen.groups.map((group, at) => readChange(task, group, targets, launching[at]?.launches ?? [])),
  );
  const surveyed = (group: Group, at: number): SurveyedGroup => {
    const ids = new Set(group.members.map(({ instanceId }) => instanceId));
    const own = targets.filter((target) => target.group === group.name).map(({ instanceId }) => instanceId);
    return {
      ledger: openLedger(group, own, request.strategy, task.scheduledAt),
      lastingTaints: [
        ...lastingTaints(nodes.filter(({ instanceId = '' }) => ids.has(instanceId))),
        ...request.expectedTaints,
      ],
      failingDaemonSets: seen.failingDaemonSets[at],
      rebalances: !group.suspended.includes('AZRebalance'),
      imbalance: imbalanceOf(sizesByZone(group)),
      // A change since the check above then pauses the cycle.
      launches: fixed?.[group.name] ?? describeLaunches(launching[at]?.launches ?? []),
      change: changes[at]?.change,
      ...request.baselines?.[at],
      hasWarmPool: group.hasWarmPool,
      zones: group.zones.length,
      zonal: strategyOf(request).usesSurplus && !whyNotByZone(group, targets) ? {} : undefined,
    };
  };
  const unwatched = launching.flatMap(({ problem }) =>
    problem ? `A change of template will not be noticed. ${problem}` : [],
  );
  const found = {
    targets,
    groups: seen.groups.map(surveyed),
    warnings: [...seen.findings.map(({ message }) => message), ...unwatched],
    placedPods: placedPodsOf((await task.cluster.pods.view()).all(), chosen),
    origins: changes.flatMap(({ origins }) => origins),
    templates: Object.fromEntries(seen.groups.flatMap(({ sources }) => sources.map(({ id, name }) => [id, name]))),
  };
  return seen.sides ? asMigration(found, seen.sides) : found;
}
