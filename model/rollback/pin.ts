import type { GroupOutline } from '../clients/aws';
import { unique } from '../runtime/lists';
import { some } from '../runtime/text';
import { fieldOf, textOf } from '../status/interventions';
import type { Origin } from './origins';

/** A group's launch template, held at one version because a later one was rejected. */
export interface Pin {
  group: string;
  /** The template's id. */
  template: string;
  /** The template's name. */
  name: string;
  to: number;
  rejected: number[];
}

/** A pin as the group's tag records it. */
export interface RecordedPin extends Pin {
  /** The group's version before the pin: a number, `$Latest` or `$Default`. */
  was: string;
  /** The cycle that was rolled back. */
  cycle: string;
  /** False once somebody has given the group another version. The rejection stands all the same. */
  holds: boolean;
}

/** Each template has a tag of its own, whose key ends in its id. */
export const PIN_TAG_PREFIX = 'noderoll.dev/pin/';

const VERSION = 1;
// A tag's value holds 256 characters.
const MOST_REJECTED = 8;
const LONGEST_ID = 130;

export const isVersion = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 1;

/** The pins of the templates that the group still uses. A tag can be edited by hand, so nothing in it is taken on trust. */
export function pinsOf({ name: group, tags, sources }: Pick<GroupOutline, 'name' | 'tags' | 'sources'>): RecordedPin[] {
  return [...new Map(sources.map((source) => [source.id, source])).values()].flatMap(({ id, name, version }) => {
    const tag = parsed(tags[PIN_TAG_PREFIX + id]);
    const [to, rejected, was = ''] = [fieldOf(tag, 'to'), fieldOf(tag, 'rejected'), textOf(tag, 'was')];
    if (!isVersion(to) || !Array.isArray(rejected) || !/^(\$Latest|\$Default|\d+)$/.test(was)) return [];
    const pin = { group, template: id, name, to, rejected: rejected.filter(isVersion) };
    return { ...pin, was, cycle: textOf(tag, 'cycle') ?? '', holds: version === String(to) };
  });
}

function parsed(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The tag for a pin that is about to be placed. It keeps what an earlier pin, or an earlier attempt at this one, knew. */
export function pinTag(pin: Pin, cycle: string, group: Pick<GroupOutline, 'name' | 'tags' | 'sources'>) {
  const { template, to } = pin;
  const earlier = pinsOf(group).find((each) => each.template === template);
  const current = group.sources.find(({ id }) => id === template)?.version ?? '$Default';
  const id = cycle.slice(0, LONGEST_ID);
  const was = earlier && (earlier.holds || (earlier.cycle === id && earlier.to === to)) ? earlier.was : current;
  const rejected = unique([...(earlier?.rejected ?? []), ...pin.rejected]).filter((version) => version !== to);
  const value = { version: VERSION, to, was, rejected: rejected.slice(-MOST_REJECTED), cycle: id };
  return [PIN_TAG_PREFIX + template, JSON.stringify(value)] as const;
}

export const isRejected = (pins: Pin[], { template, version = 0 }: Origin) =>
  pins.some((pin) => pin.template === template && pin.rejected.includes(version));

/** `version 4`, `versions 4 and 5`. */
export const versionsOf = (numbers: number[]) =>
  `version${numbers.length > 1 ? 's' : ''} ${some(numbers.map(String), 8)}`;

/** `workers to version 3 of launch template workers, from version 4`. */
export const describePin = ({ group, name, to, rejected }: Pin) =>
  `${group} to version ${to} of launch template ${name}, from ${versionsOf(rejected)}`;

export const unpinCommand = (group: string) => `noderoll rollback --unpin ${group}`;

/** How a pin stands, for `groups`, plans and schedules. */
export interface PinState extends RecordedPin {
  /** The version that the group launches now, and the one that it would launch without the pin. Unset if unreadable. */
  launches?: number;
  unpinned?: number;
}

export const launchesRejected = ({ launches = 0, rejected }: PinState) => rejected.includes(launches);

/** A pin that no longer holds is of no further concern once the group has moved on to a version that nobody rejected. */
export const isInForce = (pin: PinState) => pin.holds || launchesRejected(pin);

export function explainPin(pin: PinState): string {
  const { group, name, to, rejected, was, cycle, unpinned } = pin;
  const unpin = unpinCommand(group);
  const rejection = `${versionsOf(rejected)} of launch template ${name}`;
  if (launchesRejected(pin)) {
    return (
      `${group} launches version ${pin.launches ?? ''} of launch template ${name}, which the rollback of ${cycle} rejected: ` +
      `its pin to version ${to} is not in place. Set the group to a good version, or accept this one with ${unpin}`
    );
  }
  if (!pin.holds) return `The rollback of ${cycle} rejected ${rejection}. ${group} is no longer pinned`;
  const pinned = `${group} is pinned to version ${to}, since the rollback of ${cycle} rejected ${rejection}`;
  if (unpinned === undefined || unpinned === to) return `${pinned}. To lift the pin: ${unpin}`;
  if (!rejected.includes(unpinned))
    return `${pinned}. Version ${unpinned} waits behind the pin. To roll it out: ${unpin}`;
  return was.startsWith('$')
    ? `${pinned}. Publish a mended version as ${was}, and then run ${unpin}`
    : `${pinned}. Publish a mended version, and set the group to it`;
}

/** What lifting a group's pins does. */
export interface Unpinning {
  group: string;
  pins: PinState[];
  /** The group goes back to a version that was rejected, which a schedule would then roll out. */
  acceptsRejected: boolean;
}
