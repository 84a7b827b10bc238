import { type ScheduleManifest, type ScheduleOptions, toSchedule, withOwnNodeGroups } from '../../client/input';
import { keepInstanceForOf, type ScheduleFlags } from '../cycle/request-flags';
import { choose, warnOf, withFlagNames } from '../cycle/requests';
import { UsageError } from '../exit';
import { readAnyFiles, readFiles } from '../input/files';
import type { Io } from '../io';

export async function gatherSchedule(
  io: Io,
  name: string,
  names: string[],
  flags: ScheduleFlags,
): Promise<ScheduleOptions> {
  const { file, selector, all, window: windows, every, budget, canary, soak, maxAge, dry } = flags;
  const ways = [names.length > 0, selector !== undefined, all].filter(Boolean).length;
  if (!file && ways !== 1)
    throw new UsageError('Give NodeGroups in one way: by name, by --selector, with --all or with -f');
  const inFiles = file && (await readFiles(io, file));
  return withFlagNames(() => {
    const chosen = inFiles && choose(inFiles, names, selector);
    const source = chosen
      ? { manifests: chosen.map(({ manifest }) => manifest) }
      : { nodeGroups: names.length > 0 ? names : undefined, selector, all };
    const { replaceUnhealthy, unhealthyAfter } = flags;
    const broken = { replaceUnhealthy, unhealthyAfter, keepInstanceFor: keepInstanceForOf(flags) };
    const options = { name, ...source, windows, every, budget, canary, soak, maxAge, ...broken, dry };
    toSchedule(options);
    warnOf(io, chosen ?? []);
    return options;
  }, 'NAME');
}

export async function gatherScheduleManifests(io: Io, files: readonly string[]): Promise<ScheduleManifest[]> {
  const { requests, schedules, rollouts } = await readAnyFiles(io, files);
  if (rollouts.length > 0) throw new UsageError('A Rollout runs once: start it with noderoll rollout -f');
  const groups = requests.flatMap(({ manifest }) => (manifest.kind === 'NodeGroup' ? manifest : []));
  const names = schedules.map(({ metadata }) => metadata.name);
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (groups.length < requests.length)
    throw new UsageError('A CycleNodeRequest runs once: start it with noderoll cycle -f');
  if (schedules.length === 0)
    throw new UsageError('The files hold no Schedule. Add one, or use noderoll schedule create');
  if (twice !== undefined) throw new UsageError(`Two Schedules are named ${twice}; rename one`);
  warnOf(io, requests);
  return schedules.map((each) => withOwnNodeGroups(each, groups));
}
