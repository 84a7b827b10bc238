import { proxyActivities } from '@temporalio/workflow';
import type { Check, DoctorActivities } from '../../model/doctor/checks';
import { withOwnError } from '../short-workflows';

const { examineAccess } = proxyActivities<DoctorActivities>({ startToCloseTimeout: '1m', heartbeatTimeout: '9s' });

/** The part of `doctor` that needs a worker's credentials. */
export function examine(): Promise<Check[]> {
  return withOwnError(examineAccess());
}
