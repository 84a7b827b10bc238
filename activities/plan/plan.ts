import { estimate, plannedSteps, sizeChanges, waveOf, windowOf } from '../../model/plan/estimate';
import { CYCLE_TAG } from '../../model/cycle/ownership';
import { strategyOf } from '../../model/cycle/strategies';
import type { Finding, NodePlan, Plan } from '../../model/plan/plan';
import { inOrder } from '../../model/plan/trouble';
import { isMovable } from '../../model/retirement/pods';
import { isRollback } from '../../model/rollback/rollback';
import { sumBy } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import { describeLaunches } from '../../model/schedule/drift';
import { forecastBalancers } from '../balancers/forecast';
import { findClosed } from '../coordinator/requests';
import { reviewGates } from '../gates/review';
import { forecastDelays } from './delays';
import { forecastDrains } from './drains';
import { planMigration } from '../migrate/plan';
import { planNode } from './node-plan';
import { deadCycleOn } from '../repair/dead-cycle';
import { planLaunches } from '../cycle/launch-plan';
import { findOtherActors } from '../cycle/other-actors';
import { readRequest, select } from '../cycle/survey';
import { planStop } from '../rollback/early';
import type { Task } from '../runtime/task';
import { launchesOf } from '../schedule/launches';
import { forecastBroken } from '../broken/report';

/**
 * Takes a manifest or a `NodeRequest`. One workflow serves both, because a worker of the first release then refuses a
 * node's plan at once, where a workflow that it does not know would hang.
 */
export async function makePlan(task: Task, input: unknown): Promise<Plan | NodePlan> {
  if (typeof input === 'object' && input && 'action' in input) return planNode(task, input);
  return (isRollback(input) ? await planStop(task, input) : undefined) ?? planGroups(task, input);
}

async function planGroups(task: Task, manifest: unknown): Promise<Plan> {
  const { cluster } = task;
  const { request, groups: names } = await readRequest(task, manifest);
  const { groups, nodes, unjoined, findings, volumes, sides, ...selection } = await select(task, request, names);
  const migration = sides && (await planMigration(task, request, sides, nodes));
  const { targets } = migration ?? selection;
  findings.push(...(migration?.findings ?? []));
  const pods = await cluster.pods.view();
  const leaving = (nodeName: string) => pods.at(nodeName).filter((pod) => isMovable(pod, request.drain));
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const chosen = targets.flatMap(({ name, broken }) => (broken?.dead ? [] : (byName.get(name) ?? [])));
  const work = {
    policy: request.drain,
    replacement: strategyOf(request).replacesFirst ? 'before' : 'after',
    awaitsWorkloads: true,
    hasDeadline: request.terminationGracePeriodMs !== undefined,
    ...migration?.work,
  } as const;
  const add = (severity: Finding['severity'], kind: string, message: string) =>
    findings.push({ severity, kind, message });

  if (unjoined.length > 0) {
    add(
      'blocker',
      'not-a-node',
      `${some(unjoined)}: in the group, but not a Node. The cycle would wait for it to join, or fail`,
    );
  }
  for (const group of groups) {
    const holder = group.tags[CYCLE_TAG];
    if (holder !== undefined && (await findClosed(task, [holder])).length === 0) {
      if (holder === request.rollback?.of) {
        add(
          'warning',
          'stops-cycle',
          `${holder} would be aborted first, and give back the extra instances among these`,
        );
        continue;
      }
      add('blocker', 'another-cycle', `${group.name} is being cycled by ${holder}. Wait for it, or abort it`);
      continue;
    }
    const problem = await deadCycleOn(task, group);
    if (problem) add('blocker', 'dead-cycle', problem);
  }
  const health = await reviewGates(task, request, targets);
  const drains = await forecastDrains(task, work, { targets: chosen, nodes, volumes });
  findings.push(...health.findings, ...(await forecastDelays(task, request, groups)), ...drains.findings);
  findings.push(...(await forecastBroken(task, request, groups, targets)));

  const total = targets.length;
  const { width, surge } = windowOf(request, total);
  const launches = await Promise.all(groups.map((group) => planLaunches(task, request, group, targets)));
  const templates = await Promise.all(groups.map(async (group) => (await launchesOf(task, group)).launches));
  const further = sumBy(launches, (each) => each?.further ?? 0);
  const balancers = await forecastBalancers(task, groups, targets);
  const expected = estimate(request, total, balancers.waits);
  const planned = groups.map((group, at) => ({
    ...sizeChanges(request, group, targets, launches[at]),
    template: describeLaunches(templates[at] ?? []),
  }));
  const growths = (migration?.figures.groups ?? planned).map(({ desired, peakDesired }) => peakDesired - desired);
  // Cycles often take longer than estimated.
  findings.push(...balancers.findings, ...(await findOtherActors(task, groups, Date.now() + 2 * expected.ms, growths)));
  return {
    cluster: task.settings.cluster,
    name: request.name,
    strategy: request.strategy,
    concurrency: width,
    nodes: targets.map(({ unhealthy, ...target }, at) => ({
      ...target,
      ready: !unhealthy,
      pods: leaving(target.name).length,
      wave: waveOf(at, request, total),
    })),
    waves: total > 0 ? waveOf(total - 1, request, total) : 0,
    peakExtraInstances: strategyOf(request).replacesFirst ? Math.min(surge, total) + further : 0,
    groups: planned,
    steps: request.steps && plannedSteps(request.steps, total),
    gates: health.gates,
    estimate: expected,
    podSurge: drains.podSurge,
    findings: inOrder(findings),
    rollback: request.rollback,
    ...migration?.figures,
  };
}
