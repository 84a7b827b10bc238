import type { Group } from '../../model/clients/aws';
import { changesOf, describeChange, type GroupLaunches } from '../../model/rollout/rollout';
import { describeLaunches, type Launch } from '../../model/schedule/drift';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { launchesOf } from '../schedule/launches';

export interface Launching {
  group: Group;
  launches: Launch[];
}

/** @throws Refusal if it cannot be told of some group. */
export function readLaunching(task: Task, groups: Group[]): Promise<Launching[]> {
  const read = async (group: Group) => {
    const { launches, problem } = await launchesOf(task, group);
    if (launches.length === 0) throw new Refusal(problem ?? `${group.name} has no launch template or configuration`);
    return { group, launches };
  };
  return Promise.all(groups.map(read));
}

export const inWords = (all: Launching[]): GroupLaunches =>
  Object.fromEntries(all.map(({ group, launches }) => [group.name, describeLaunches(launches) ?? '']));

/** A rollout's cycle may wait for hours before it reads its groups, and must not then take up a newer version. */
export function refuseIfChanged(fixed: GroupLaunches, now: GroupLaunches): void {
  const [change] = changesOf(fixed, now);
  if (change) throw new Refusal(`Not begun, because ${describeChange(change)}. Put that back, and retry the cluster.`);
}
