import { findOtherTools } from '../../model/other-tools';
import type { Finding } from '../../model/plan';
import type { CycleRequest } from '../../model/request';
import type { Selected } from '../../model/selection';
import type { Task } from '../task';

export async function adaptToControlPlane(
  _task: Task,
  request: CycleRequest,
  _groups: string[],
): Promise<CycleRequest> {
  return request;
}

export async function reviewForEtcd(
  task: Task,
  _request: CycleRequest,
  targets: Selected[],
): Promise<{ targets: Selected[]; findings: Finding[] }> {
  const chosen = new Set(targets.map(({ name }) => name));
  const nodes = (await task.cluster.listNodes()).filter(({ name }) => chosen.has(name));
  return { targets, findings: findOtherTools(nodes) };
}
