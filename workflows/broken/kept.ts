import { sleep } from '@temporalio/workflow';
import type { Keeping } from '../../activities/broken/keep';
import { act } from '../runtime/activities';

/** Terminates an instance that was kept for inspection once its time is up, and deletes its Node. */
export async function expireKeptInstance({ until, ...instance }: Keeping): Promise<'gone' | 'released'> {
  const { instanceId } = instance;
  for (let at = Date.parse(until); ;) {
    await sleep(Math.max(1, at - Date.now()));
    const outcome = await act(`Terminate ${instanceId} if its time is up`).expireKept(instanceId);
    if (outcome === 'gone') await act('Delete its Node').deleteNode(instance);
    if (typeof outcome === 'string') return outcome;
    at = outcome.until;
  }
}
