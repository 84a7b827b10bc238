import { InputError } from '../input/errors';
import type { ScheduleSpec } from './schedule';

const VERSION = 1;

/** A schedule as Temporal keeps it: the argument of each of its checks. The first release wrote no version. */
export type StoredSchedule = ScheduleSpec & { version?: number };

export const toStoredSchedule = (spec: ScheduleSpec): StoredSchedule => ({ ...spec, version: VERSION });

/** @throws InputError for a newer version, whose limits on what may be cycled this one could overlook. */
export function upgradeSchedule({ version = 1, ...spec }: StoredSchedule): ScheduleSpec {
  if (version <= VERSION) return spec;
  const message = `Schedule ${spec.name} was created by a newer noderoll. Upgrade the workers and the command line`;
  throw new InputError([{ message }]);
}
