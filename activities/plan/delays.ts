import type { Group } from '../../model/clients/aws';
import { describeFreeze } from '../../model/coordinator/freeze';
import type { Finding } from '../../model/plan/plan';
import type { CycleRequest } from '../../model/cycle/request';
import { isoTime } from '../../model/status/status';
import { count } from '../../model/runtime/text';
import { openingAt } from '../../model/schedule/maintenance-windows';
import type { Task } from '../runtime/task';
import { readFreeze } from '../coordinator/freeze';
import { staleInPool } from '../cycle/warm-pool';

/** For a plan: what a cycle would wait for, or do, before its first node. */
export async function forecastDelays(task: Task, request: CycleRequest, groups: Group[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const freeze = await readFreeze(task);
  if (freeze) {
    const message = `${describeFreeze(freeze)}. The cycle would wait for noderoll unfreeze`;
    findings.push({ severity: 'blocker', kind: 'frozen', message });
  }
  const opening = request.maintenanceWindows && openingAt(request.maintenanceWindows, Date.now());
  if (opening?.open === false) {
    const message = `The cycle would wait for its maintenance window, which opens at ${isoTime(opening.until)}`;
    findings.push({ severity: 'warning', kind: 'window-closed', message });
  }
  for (const group of groups) {
    const stale = await staleInPool(task, group);
    const message = `${count(stale.length, 'stale instance')} in the warm pool of ${group.name} would be terminated`;
    if (stale.length > 0) findings.push({ severity: 'warning', kind: 'stale-warm-pool', message });
  }
  return findings;
}
