import { estimate, sizeChanges, waveOf, windowOf } from '../model/estimate';
import { foresee } from '../model/forecast';
import { CYCLE_TAG } from '../model/ownership';
import type { Finding, Plan } from '../model/plan';
import { isMovable } from '../model/pods';
import { some } from '../model/text';
import { findClosed } from './coordination';
import { foreseeDelays } from './fleet/delays';
import { deadCycleOn } from './operations/dead-cycle';
import { readRequest, select } from './survey';
import type { Task } from './task';

const MOST_FINDINGS = 100;

export async function makePlan(task: Task, manifest: unknown): Promise<Plan> {
  const { cluster } = task;
  const { request, groups: names } = await readRequest(task, manifest);
  const { targets, groups, nodes, strangers, findings } = await select(task, request, names);
  const [pods, budgets, replicasOf] = await Promise.all([
    cluster.pods.view(),
    cluster.budgets.view(),
    cluster.replicas(),
  ]);
  const leaving = (nodeName: string) => pods.at(nodeName).filter((pod) => isMovable(pod, request.drain));
  const chosen = new Set(targets.map(({ name }) => name));
  const add = (severity: Finding['severity'], kind: string, message: string) =>
    findings.push({ severity, kind, message });

  if (strangers.length > 0) {
    add(
      'blocker',
      'not-a-node',
      `${some(strangers)}: in the group, but not a Node. The cycle would wait for it to join, or fail`,
    );
  }
  for (const group of groups) {
    const holder = group.tags[CYCLE_TAG];
    if (holder !== undefined && (await findClosed(task, [holder])).length === 0) {
      add('blocker', 'another-cycle', `${group.name} is being cycled by ${holder}. Wait for it, or abort it`);
      continue;
    }
    const problem = await deadCycleOn(task, group);
    if (problem) add('blocker', 'dead-cycle', problem);
  }
  findings.push(
    ...(await foreseeDelays(task, request, groups)),
    ...foresee(request, {
      now: Date.now(),
      nodes: nodes.filter(({ name }) => chosen.has(name)),
      pods: targets.flatMap(({ name }) => leaving(name)),
      budgets: budgets.all(),
      replicasOf,
    }),
  );

  const total = targets.length;
  const { width, surge } = windowOf(request, total);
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
    peakExtraInstances: request.strategy === 'TerminateFirst' ? 0 : Math.min(surge, total),
    groups: groups.map((group) => sizeChanges(request, group, targets)),
    estimate: estimate(request, total),
    findings: findings.sort((a, b) => a.severity.localeCompare(b.severity)).slice(0, MOST_FINDINGS),
  };
}
