import type { Group } from '../../model/aws';
import { describeFreeze } from '../../model/freeze';
import type { Finding } from '../../model/plan';
import type { CycleRequest } from '../../model/request';
import { isoTime } from '../../model/status';
import { count } from '../../model/text';
import { openingAt } from '../../model/windows';
import type { Task } from '../task';
import { readFreeze } from './freeze';
import { staleInPool } from './warm-pool';

/** For a plan: what a cycle would wait for, or do, before its first node. */
export async function foreseeDelays(task: Task, request: CycleRequest, groups: Group[]): Promise<Finding[]> {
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
