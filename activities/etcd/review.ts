import { findingsOf, leadersLast } from '../../model/etcd/quorum';
import { unique } from '../../model/runtime/lists';
import type { Finding } from '../../model/plan/plan';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { strategyOf } from '../../model/cycle/strategies';
import { some } from '../../model/runtime/text';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { isControlPlaneGroup, readControlPlane } from './control-plane';
import { findDruids } from './druid';

/** A control-plane node cannot be surged: its replacement needs the etcd volume, or the member's place, that it holds. */
export async function adaptToControlPlane(task: Task, request: CycleRequest, groups: string[]): Promise<CycleRequest> {
  const own = await controlPlaneAmong(task, groups);
  if (own.length === 0) return request;
  if (request.migration) {
    throw new Refusal(
      `${some(own)} is of the control plane, which cannot be migrated. Change its template, and cycle it.`,
    );
  }
  const others = groups.filter((name) => !own.includes(name));
  if (others.length > 0) {
    throw new Refusal(
      `The request mixes the control plane (${some(own)}) with ${some(others)}. Cycle the control plane first, by itself.`,
    );
  }
  const notKept = request.keepInstanceMs !== undefined && {
    keepInstanceMs: undefined,
    warnings: [...(request.warnings ?? []), "A control-plane instance is not kept, since it holds its etcd's volume"],
  };
  return {
    ...request,
    ...notKept,
    strategy: 'TerminateFirst',
    concurrency: 1,
    maxSurge: undefined,
    failureTolerance: 0,
  };
}

/** Puts etcd's leaders last, and says what the gate would make of the targets. */
export async function reviewForEtcd(
  task: Task,
  request: CycleRequest,
  selected: Selected[],
): Promise<{ targets: Selected[]; findings: Finding[] }> {
  const pods = await task.cluster.pods.view();
  // Only a request that has been adapted can hold control-plane nodes.
  const groups = strategyOf(request).replacesFirst ? [] : unique(selected.map(({ group }) => group));
  const controlPlane = await controlPlaneAmong(task, groups);
  const quorums = [
    ...(controlPlane.length > 0 ? await readControlPlane(task, controlPlane) : []),
    ...(await findDruids(
      task,
      selected.flatMap(({ name }) => pods.at(name)),
    )),
  ];
  const targets = leadersLast(selected, quorums);
  const instanceIds = targets.map(({ instanceId }) => instanceId);
  const findings = quorums.flatMap((quorum) =>
    findingsOf(quorum, instanceIds, request.acceptEtcdRisk ?? false, request.unhealthy !== undefined),
  );
  return { targets, findings };
}

async function controlPlaneAmong(task: Task, names: string[]): Promise<string[]> {
  const { cluster, fleet } = task;
  const [nodes, groups] = await Promise.all([
    cluster.nodes.view(),
    Promise.all(names.map((name) => fleet.group(name, task))),
  ]);
  return groups.filter((group) => isControlPlaneGroup(group, nodes)).map(({ name }) => name);
}
