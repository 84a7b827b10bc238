import { observe } from '../runtime/activities';
import type { Target } from './state';

/** Notes on each target which of its pods only a node in its own zone can take. */
export async function noteZoneTies(candidates: Target[]): Promise<void> {
  const targets = candidates.map(({ instanceId, name, group, zone }) => ({ instanceId, name, group, zone }));
  const stranded = await observe('Check for pods tied to their zone').findStrandedPods(targets);
  for (const target of candidates) target.pinned = stranded[target.instanceId];
}
