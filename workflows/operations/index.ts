import { proxyActivities } from '@temporalio/workflow';
import type { Check, DoctorActivities } from '../../model/diagnosis';
import type { Leftover } from '../../model/repair';
import { observe } from '../activities';
import { plainly } from '../errands';

export { notifyOfCycle } from './notify';
export { repairCluster } from './repair';

const { examineAccess } = proxyActivities<DoctorActivities>({ startToCloseTimeout: '1m', heartbeatTimeout: '9s' });

/** The part of `doctor` that needs a worker's credentials. */
export function examine(): Promise<Check[]> {
  return plainly(examineAccess());
}

/** What `repair` would undo. */
export async function listLeftovers(): Promise<Leftover[]> {
  return (await plainly(observe('Find what was left behind').findLeftovers())).leftovers;
}
