import type { Group } from '../../model/aws';
import { CYCLE_TAG } from '../../model/ownership';
import type { Task } from '../task';
import { sleep } from '../time';

/**
 * For a group that no running cycle holds: why it cannot be cycled, if it is still tagged. A new cycle would write over
 * the only record of what the last one changed.
 */
export async function deadCycleOn({ fleet, settings, signal }: Task, { name, tags }: Group) {
  if (!(CYCLE_TAG in tags)) return undefined;
  // The read may not have caught up with a cycle that has just ended well.
  await sleep(settings.settleMs, signal);
  const holder = (await fleet.group(name)).tags[CYCLE_TAG];
  return holder && `${holder} ended without cleaning up ${name}. Run noderoll repair first`;
}
