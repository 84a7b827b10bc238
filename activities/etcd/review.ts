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
  _task: Task,
  _request: CycleRequest,
  targets: Selected[],
): Promise<{ targets: Selected[]; findings: Finding[] }> {
  return { targets, findings: [] };
}
