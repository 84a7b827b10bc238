import { z } from 'zod';
import { RATIO_LIMITS } from '../migrate/migration';
import type { Finding } from './errors';
import type { Manifest } from './schema';
import { expected, fields, matching } from './values';

const { least, most } = RATIO_LIMITS;
const error = {
  ...expected(`a number from ${least} to ${most} with at most two decimals, such as 2 or 0.5`),
  abort: true,
};

const ratio = z.preprocess(
  (input) => (typeof input === 'string' && /^\d*\.?\d{1,2}$/.test(input.trim()) ? Number(input) : input),
  z
    .number(error)
    .min(least, error)
    .max(most, error)
    .refine((value) => Number(value.toFixed(2)) === value, error),
);

export const migration = fields({
  to: matching(/^.+$/, 'the name of an Auto Scaling group', 255).describe('The group in which the replacements come.'),
  ratio: ratio.optional().describe('How many of its instances take the place of one node. Default: 1.'),
})
  .optional()
  .describe("Moves the nodes' workloads to another group, and shrinks their own.");

/** The rules that span fields. `groups` are those that the manifest names. */
export function migrationFindings(manifest: Manifest, groups: string[]): Finding[] {
  const to = manifest.kind === 'NodeGroup' ? undefined : manifest.spec.migration?.to;
  const { strategy, onGateFailure } = manifest.spec.cycleSettings ?? {};
  const ofStrategy = (message: string) => [{ path: ['spec', 'cycleSettings', 'strategy'], message }];
  const ofDestination = (message: string) => [{ path: ['spec', 'migration', 'to'], message }];
  if (to === undefined) {
    const mend = 'use noderoll migrate FROM TO, or spec.migration in a CycleNodeRequest';
    return strategy === 'Migrate' ? ofStrategy(`Migrate needs a destination; ${mend}`) : [];
  }
  if (strategy && strategy !== 'Migrate') return ofStrategy(`${strategy} cannot go with a migration; remove it`);
  if (onGateFailure === 'Rollback') {
    const message = 'a migration has no rollback; use Pause or Abort, and migrate the other way round to go back';
    return [{ path: ['spec', 'cycleSettings', 'onGateFailure'], message }];
  }
  if (manifest.spec.onlyUnhealthy === true || manifest.spec.cycleSettings?.keepInstanceFor !== undefined) {
    const message =
      'cannot go with onlyUnhealthy or keepInstanceFor; replace broken nodes with a cycle, before or after';
    return [{ path: ['spec', 'migration'], message }];
  }
  if (groups.length === 0) return ofDestination('needs a group to move from; give nodeGroupName');
  return groups.includes(to) ? ofDestination('is also the group to move from; name another, or cycle it') : [];
}
