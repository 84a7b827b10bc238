import type { Group } from '../../model/clients/aws';
import { CYCLE_TAG } from '../../model/cycle/ownership';
import { findClosed } from '../coordinator/requests';
import type { Task } from '../runtime/task';
import { sleep } from '../runtime/time';

/**
 * For a group whose lock no other cycle holds: why it cannot be cycled, if it is still tagged. A new cycle would write over
 * the only record of what the last one changed.
 */
export async function deadCycleOn(task: Task, { name, tags }: Group) {
  const { fleet, settings, signal, workflowId } = task;
  if (!(CYCLE_TAG in tags)) return undefined;
  // The read may not have caught up with a cycle that has just ended well.
  await sleep(settings.settleMs, signal);
  const holder = (await fleet.group(name, task)).tags[CYCLE_TAG];
  // A cycle runs on without its lock if the coordinator has been terminated.
  if (holder && holder !== workflowId && (await findClosed(task, [holder])).length === 0) {
    return `${name} is already being cycled by ${holder}. Wait for it to end, or abort it`;
  }
  return holder && `${holder} ended without cleaning up ${name}. Run noderoll repair first`;
}
