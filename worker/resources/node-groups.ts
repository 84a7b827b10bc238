import { isDeepStrictEqual } from 'node:util';
import { InputError, parkedReason, parseStored } from '../../model/input';
import type { Collection, Resource } from './collection';
import type { GroupStatus } from './shapes';

/** A NodeGroup may not be used for weeks, so a mistake in one is shown as soon as it is made. */
export async function reviewNodeGroup(groups: Collection<GroupStatus>, group: Resource<GroupStatus>): Promise<void> {
  const status = statusOf(group);
  if (!isDeepStrictEqual(group.status, status)) await groups.setStatus(group, status);
}

function statusOf(group: Resource<GroupStatus>): GroupStatus {
  try {
    const parked = parkedReason(parseStored(group));
    return parked ? { phase: 'Parked', message: parked } : { phase: 'Valid', message: '' };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { phase: 'Invalid', message: error.message };
  }
}
