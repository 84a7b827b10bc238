import { isDeepStrictEqual } from 'node:util';
import { NoScheduleError, type Schedule, type Schedules } from '../../client';
import { InputError } from '../../model/input';
import { parseStoredSchedule } from '../../model/input/stored';
import type { Collection, Resource } from './collection';
import { scheduleStatusOf } from './schedule-status';
import type { ScheduleStatus } from './shapes';

export type ScheduleResource = Resource<ScheduleStatus>;

const FINALIZER = 'noderoll.dev/schedule';

export interface SchedulePass {
  resources: Collection<ScheduleStatus>;
  schedules: Pick<Schedules, 'apply' | 'get' | 'delete'>;
}

/**
 * Brings the Temporal Schedule in step with its resource, and the resource's status with the schedule. Any number of
 * workers may do so at once. Returns the schedule, if there is one.
 */
export async function syncSchedule(pass: SchedulePass, resource: ScheduleResource): Promise<Schedule | undefined> {
  const { resources, schedules } = pass;
  const { name, uid, generation = 0, finalizers = [], deletionTimestamp } = resource.metadata;
  if (deletionTimestamp) {
    await deleteIfOwned(pass, resource);
    const others = finalizers.filter((each) => each !== FINALIZER);
    if (others.length < finalizers.length) await resources.setMetadata(resource, { finalizers: others });
    return undefined;
  }
  // First of all, or a resource that is deleted at the wrong moment would leave its schedule running.
  const held = finalizers.includes(FINALIZER)
    ? resource
    : await resources.setMetadata(resource, { finalizers: [...finalizers, FINALIZER] });

  let invalid: string | undefined;
  try {
    const [manifest, owner] = [parseStoredSchedule(held), { uid, generation }];
    const { outcome } = await schedules.apply(manifest, { owner, dryRun: true });
    if (outcome !== 'unchanged') {
      // A watched copy may be behind, and must not bring back an earlier spec, or a schedule that has been deleted.
      if (!(await resources.isCurrent(held))) return undefined;
      await schedules.apply(manifest, { owner });
      const now = await resources.read(held);
      if (now?.metadata.uid !== uid || now.metadata.deletionTimestamp) await deleteIfOwned(pass, held);
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    invalid = error.message;
  }
  const schedule = await find(pass, name);
  const status = scheduleStatusOf(held, schedule, invalid, new Date());
  if (!isDeepStrictEqual(held.status, status)) await resources.setStatus(held, status);
  return schedule;
}

/** A resource that was never valid has not taken over the schedule of its name. */
async function deleteIfOwned(pass: SchedulePass, { metadata: { name, uid } }: ScheduleResource): Promise<void> {
  if ((await find(pass, name))?.owner?.uid === uid)
    await pass.schedules.delete(name, { force: true }).catch(unlessGone);
}

const find = ({ schedules }: SchedulePass, name: string) => schedules.get(name).catch(unlessGone);

function unlessGone(error: unknown): undefined {
  if (!(error instanceof NoScheduleError)) throw error;
}
