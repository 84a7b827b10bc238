import { resolveAmount } from '../cycle/request';
import type { ScheduleSpec } from '../schedule/schedule';
import { toCycleRequest } from './cycle-request';
import { namingOf } from './manifest';
import { withOverrides } from './options';
import { type Manifest, MAX_NAME_LENGTH, type NodeGroupManifest } from './schema';

// From a NodeGroup to the cycle that a schedule starts for it.

/** The NodeGroup, with the schedule's settings where it has none of its own. */
export function underSchedule(group: NodeGroupManifest, schedule: ScheduleSpec): Manifest {
  const { canary, steps, maintenanceWindows, clusterBudget } = group.spec.cycleSettings ?? {};
  // Only broken nodes are worth inspecting. To keep every stale one would double the fleet.
  const cycleSettings = { ...group.spec.cycleSettings, keepInstanceFor: undefined };
  const spec = { ...group.spec, onlyUnhealthy: undefined, cycleSettings };
  return withOverrides(
    { ...group, spec },
    {
      stale: true,
      maxAge: group.spec.maxNodeAge ?? schedule.maxAge,
      windows: maintenanceWindows ?? schedule.windows,
      clusterBudget: clusterBudget ?? schedule.budget,
      ...(!canary && !steps && schedule.canary > 0 && { canary: schedule.canary, soak: schedule.soak }),
    },
  );
}

/** The same for its broken nodes. */
export function brokenUnderSchedule(group: NodeGroupManifest, schedule: ScheduleSpec): Manifest {
  const { unhealthy, cycleSettings } = group.spec;
  return withOverrides(group, {
    unhealthy: true,
    ignoreBrakes: false,
    unhealthyAfter: unhealthy?.after ?? schedule.unhealthyAfter,
    keepInstanceFor: cycleSettings?.keepInstanceFor ?? schedule.keepInstanceFor,
    clusterBudget: cycleSettings?.clusterBudget ?? schedule.budget,
  });
}

/** The request of one cycle. Its window is no wider than the cluster budget, so that it launches nothing that it could not use. */
export function scheduledRequest(group: Manifest, name: string, stale: number, limit: number): Manifest {
  const isTooWide = resolveAmount(toCycleRequest(group).concurrency, stale) > limit;
  return withOverrides(group, { name, concurrency: isTooWide ? limit : undefined });
}

/** `digest` tells apart two NodeGroups whose names are cut to the same. */
export function scheduledName(group: Manifest, digest: string, prefix = 'scheduled'): string {
  const whole = `${prefix}-${group.metadata?.name ?? ''}`;
  const naming = namingOf({ ...group, metadata: { name: whole } });
  return whole.length <= MAX_NAME_LENGTH || 'name' in naming ? whole : naming.generateName + digest.slice(0, 8);
}
