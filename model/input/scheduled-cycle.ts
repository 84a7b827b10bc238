import { resolveAmount } from '../request';
import type { ScheduleSpec } from '../schedule';
import { toCycleRequest } from './cycle-request';
import { namingOf } from './manifest';
import { withOverrides } from './options';
import { type Manifest, MAX_NAME_LENGTH, type NodeGroupManifest } from './schema';

// From a NodeGroup to the cycle that a schedule starts for it.

/** The NodeGroup, with the schedule's settings where it has none of its own. */
export function underSchedule(group: NodeGroupManifest, schedule: ScheduleSpec): Manifest {
  const { canary, maintenanceWindows, clusterBudget } = group.spec.cycleSettings ?? {};
  return withOverrides(group, {
    stale: true,
    maxAge: group.spec.maxNodeAge ?? schedule.maxAge,
    windows: maintenanceWindows ?? schedule.windows,
    clusterBudget: clusterBudget ?? schedule.budget,
    ...(!canary && schedule.canary > 0 && { canary: schedule.canary, soak: schedule.soak }),
  });
}

/** The request of one cycle. It is no wider than the budget, so that it launches nothing that it could not use. */
export function scheduledRequest(group: Manifest, name: string, stale: number, limit: number): Manifest {
  const isTooWide = resolveAmount(toCycleRequest(group).concurrency, stale) > limit;
  return withOverrides(group, { name, concurrency: isTooWide ? limit : undefined });
}

/** `digest` tells apart two NodeGroups whose names are cut to the same. */
export function scheduledName(group: Manifest, digest: string): string {
  const whole = `scheduled-${group.metadata?.name ?? ''}`;
  const naming = namingOf({ ...group, metadata: { name: whole } });
  return whole.length <= MAX_NAME_LENGTH || 'name' in naming ? whole : naming.generateName + digest.slice(0, 8);
}
