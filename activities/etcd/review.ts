import { findingsOf, leadersLast } from '../../model/etcd';
import { unique } from '../../model/lists';
import { findOtherTools } from '../../model/other-tools';
import type { Finding } from '../../model/plan';
import type { CycleRequest } from '../../model/request';
import type { Selected } from '../../model/selection';
import { some } from '../../model/text';
import { Refusal } from '../refusal';
import type { Task } from '../task';
import { isControlPlaneGroup, readControlPlane } from './control-plane';
import { findDruids } from './druid';

/** A control-plane node cannot be surged: its replacement needs the etcd volume, or the member's place, that it holds. */
export async function adaptToControlPlane(task: Task, request: CycleRequest, groups: string[]): Promise<CycleRequest> {
  const own = await controlPlaneAmong(task, groups);
  if (own.length === 0) return request;
  const others = groups.filter((name) => !own.includes(name));
  if (others.length > 0) {
    throw new Refusal(
      `The request mixes the control plane (${some(own)}) with ${some(others)}. Cycle the control plane first, by itself.`,
    );
  }
  return { ...request, strategy: 'TerminateFirst', concurrency: 1, maxSurge: undefined, failureTolerance: 0 };
}

/** Puts etcd's leaders last, and says what the gate would make of the targets. */
export async function reviewForEtcd(
  task: Task,
  request: CycleRequest,
  selected: Selected[],
): Promise<{ targets: Selected[]; findings: Finding[] }> {
  const [nodes, pods] = await Promise.all([task.cluster.nodes.view(), task.cluster.pods.view()]);
  // Only a request that has been adapted can hold control-plane nodes.
  const groups = request.strategy === 'TerminateFirst' ? unique(selected.map(({ group }) => group)) : [];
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
  const findings = [
    ...findOtherTools(instanceIds.flatMap((id) => nodes.at(id))),
    ...quorums.flatMap((quorum) => findingsOf(quorum, instanceIds, request.acceptEtcdRisk ?? false)),
  ];
  return { targets, findings };
}

async function controlPlaneAmong({ cluster, fleet }: Task, names: string[]): Promise<string[]> {
  const [nodes, groups] = await Promise.all([
    cluster.nodes.view(),
    Promise.all(names.map((name) => fleet.group(name))),
  ]);
  return groups.filter((group) => isControlPlaneGroup(group, nodes)).map(({ name }) => name);
}
