import { reasonOfOne } from '../../model/status/progress';
import { logIntervention } from '../../model/status/interventions';
import { count } from '../../model/runtime/text';
import { isInMaintenanceWindow } from '../gates/maintenance-window';
import { act } from '../runtime/activities';
import { interruptible } from '../runtime/cancellation';
import type { Cycle } from './cycle';
import type { GroupState } from './state';

// Sees to it that replacements are what the group launched when the cycle began.

/** Nobody has agreed to roll the new template out, nor has a canary tried it. */
export function pauseIfTemplateChanged(cycle: Cycle, group: GroupState, launches: string | undefined): void {
  if (cycle.state.ending || !group.launches || !launches || launches === group.launches) return;
  const change = `${group.ledger.group} now launches ${launches}, and no longer ${group.launches}`;
  group.launches = launches;
  group.poolIsClean = false;
  cycle.note(change);
  cycle.state.templateChange = change;
  logIntervention(cycle.state.interventions, 'pause', { reason: `${change}. Resume to go on with that, or abort` });
  cycle.setHold('gate', true);
}

/**
 * Empties warm pools of stale instances, and retires any that came into service all the same. The group replaces such
 * a one by itself, so to the ledger it is a spare that somebody removed. Returns whether it waited for a pool.
 */
export async function discardStale(cycle: Cycle): Promise<boolean> {
  const { timeouts } = cycle.request;
  let waited = false;
  for (const group of cycle.state.groups.filter(({ hasWarmPool }) => hasWarmPool)) {
    const { group: name, spares } = group.ledger;
    const stale = spares.filter(
      (spare) => reasonOfOne(spare)?.kind === 'stale-replacement' && !group.discarded?.includes(spare.instanceId),
    );
    if (stale.length > 0) group.poolIsClean = false;
    if (cycle.advancing && isInMaintenanceWindow(cycle) && !group.poolIsClean) {
      const purge = () =>
        act(`Empty the warm pool of ${name} of stale instances`).purgeWarmPool(name, timeouts.scaleUpMs);
      group.poolIsClean = (await interruptible(purge, { when: () => !cycle.advancing })) !== undefined;
      waited = true;
    }
    if (stale.length === 0 || !cycle.advancing) continue;
    const instances = stale.map(({ instanceId, nodeName }) => ({ instanceId, nodeName, group: name }));
    await act(`Retire ${count(stale.length, 'stale replacement')}`).retireStale(instances, timeouts.nodeMs);
    group.discarded = [...(group.discarded ?? []), ...stale.map(({ instanceId }) => instanceId)];
    cycle.note(...stale.map(({ instanceId }) => `${instanceId} came stale from the warm pool, and was retired`));
  }
  return waited;
}
