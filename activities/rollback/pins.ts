import type { LaunchTemplateSpecification, MixedInstancesPolicy } from '@aws-sdk/client-auto-scaling';
import type { Group } from '../../model/clients/aws';
import { CYCLE_TAG, isAllowed, isOurs } from '../../model/cycle/ownership';
import { PIN_TAG_PREFIX, pinsOf, type PinState, pinTag, type Unpinning } from '../../model/rollback/pin';
import type { Rollback } from '../../model/rollback/rollback';
import { cycleId } from '../../model/runtime/ids';
import { groupBy } from '../../model/runtime/lists';
import { groupTags } from '../clients/aws/current-reads';
import { findClosed } from '../coordinator/requests';
import { refusing } from '../cycle/claim';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { launchesOf } from '../schedule/launches';

/** The tags come first: they say how to lift the pin, and they keep schedules off the rejected version. */
export async function pinGroups(task: Task, { of, pins }: Rollback): Promise<void> {
  for (const [name, own] of groupBy(pins, ({ group }) => group)) {
    const group = await task.fleet.currentGroup(name, task);
    const gone = own.find(({ template }) => !group.sources.some(({ id }) => id === template));
    if (gone) throw new Refusal(`${name} no longer uses launch template ${gone.name}, so it was not pinned.`);
    const tags = Object.fromEntries(own.map((pin) => pinTag(pin, of, group)));
    const isPlaced = Object.entries(tags).every(([key, value]) => group.tags[key] === value);
    if (isPlaced && pinsOf(group).every(({ holds }) => holds)) continue;
    task.signal.throwIfAborted();
    await refusing(task.aws.autoScaling.createOrUpdateTags({ Tags: groupTags(name, tags) }), `tag ${name}`);
    await setVersions(task, group, new Map(own.map(({ template, to }) => [template, String(to)])));
  }
}

export async function unpinGroup(
  task: Task,
  { group: name, dry }: { group: string; dry?: boolean },
): Promise<Unpinning> {
  const { fleet, settings } = task;
  const seen = await fleet.group(name, task);
  const isPinnedByUs = pinsOf(seen).some(({ cycle }) => cycle.startsWith(cycleId(settings.cluster, '')));
  if (!isAllowed(name, settings) || !(isPinnedByUs || isOurs(seen, settings))) {
    throw new Refusal(`${name} has no pin of cluster ${settings.cluster}, and is not one of its groups.`);
  }
  const group = await fleet.currentGroup(name, task);
  const keys = Object.keys(group.tags).filter((key) => key.startsWith(PIN_TAG_PREFIX));
  const holder = group.tags[CYCLE_TAG];
  if (keys.length > 0 && holder !== undefined && (await findClosed(task, [holder])).length === 0) {
    throw new Refusal(`${name} is being cycled by ${holder}. Wait for it to end, or abort it.`);
  }
  const pins = await readPins(task, group);
  const acceptsRejected = pins.some((pin) => pin.rejected.includes((pin.holds ? pin.unpinned : pin.launches) ?? 0));
  if (!dry && keys.length > 0) {
    // A version that somebody else has set since is theirs.
    const held = pins.filter(({ holds }) => holds);
    if (held.length > 0) await setVersions(task, group, new Map(held.map(({ template, was }) => [template, was])));
    task.signal.throwIfAborted();
    await task.aws.autoScaling.deleteTags({
      Tags: groupTags(name, Object.fromEntries(keys.map((key) => [key, undefined]))),
    });
  }
  return { group: name, pins, acceptsRejected };
}

/** The group's pins, with what it launches and what it would without them. A group that has none costs no call. */
export async function readPins(task: Task, group: Group): Promise<PinState[]> {
  const resolve = async (id: string, version?: string) => {
    const source = group.sources.find((each) => each.id === id);
    const sources = source ? [{ ...source, version: version ?? source.version }] : [];
    const [launch] = (await launchesOf(task, { ...group, sources })).launches;
    return launch && Number(launch.version);
  };
  return Promise.all(
    pinsOf(group).map(async (pin) => ({
      ...pin,
      launches: await resolve(pin.template),
      unpinned: await resolve(pin.template, pin.was),
    })),
  );
}

/**
 * AWS does not say what becomes of the parts of a mixed instances policy that an update leaves out, so all are sent. The
 * group must therefore come from a current read.
 */
async function setVersions(
  task: Task,
  { name, sources, mixedPolicy }: Group,
  versions: Map<string, string>,
): Promise<void> {
  // AWS describes a template by id and by name, and takes only one of the two.
  const set = ({ LaunchTemplateId = '', Version }: LaunchTemplateSpecification) => ({
    LaunchTemplateId,
    Version: versions.get(LaunchTemplateId) ?? Version,
  });
  const setIn = <Part extends { LaunchTemplateSpecification?: LaunchTemplateSpecification }>(part: Part): Part => ({
    ...part,
    LaunchTemplateSpecification: part.LaunchTemplateSpecification && set(part.LaunchTemplateSpecification),
  });
  const policy: MixedInstancesPolicy | undefined = mixedPolicy;
  const { LaunchTemplate: parts = {} } = policy ?? {};
  const source = policy
    ? {
        MixedInstancesPolicy: {
          ...policy,
          LaunchTemplate: { ...setIn(parts), Overrides: parts.Overrides?.map(setIn) },
        },
      }
    : { LaunchTemplate: set({ LaunchTemplateId: sources[0]?.id }) };
  task.signal.throwIfAborted();
  await refusing(
    task.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, ...source }),
    `set the launch template version of ${name}`,
  );
}
