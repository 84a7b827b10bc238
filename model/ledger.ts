import { type Group, isLive, type Member } from './aws';
import type { SizeEffect } from './reports';
import type { Strategy } from './request';

/**
 * A cycle's account with one group. The autoscaler edits the same desired capacity, so the cycle never remembers that
 * number: it keeps track of what it has added, and holds that against the instances that are really there.
 */
export interface Ledger {
  group: string;
  strategy: Strategy;
  /** How much of desired capacity is ours to give back. */
  surplus: number;
  /** Targets that are still in the group. */
  old: string[];
  /** Those of them that are being retired. When surging, each has used up a replacement. */
  retiring: string[];
  /** Targets that we took out of the group before their replacement came. */
  vacated: string[];
  /** Targets that have left, for as long as a read may still list them. */
  gone: string[];
  /** Replacements that no target has used yet. */
  spares: Spare[];
  /** Every other instance seen: not selected, launched for somebody else, or a replacement already used. */
  others: string[];
  /** The group as last seen. */
  size: Size;
  /** Why the group is not launching what it should. */
  launchProblem?: string;
}

export interface Size {
  min: number;
  max: number;
  desired: number;
  live: number;
}

export interface Spare {
  instanceId: string;
  zone: string;
  nodeName?: string;
  /** Unset once it counts as a replacement. */
  waitingFor?: string;
  /** The health check that it is failing, by position. */
  failingCheck?: number;
  /** How many health checks it has passed. One success is final. */
  checksPassed: number;
}

/** What a read of the group says that its ledger does not know already. */
export interface GroupView {
  size: Size;
  /** Of `old`: no longer counted by the group. */
  left: string[];
  /** Of `gone`: no longer listed at all. */
  forgotten: string[];
  /** Live instances that are spares or new, the most useful first. */
  fresh: Spare[];
  launchProblem?: string;
}

const less = (ids: readonly string[], removed: readonly string[]) => {
  const unwanted = new Set(removed);
  return ids.filter((id) => !unwanted.has(id));
};

export function openLedger(group: Group, targets: string[], strategy: Strategy): Ledger {
  const live = group.members.filter(isLive).map(({ instanceId }) => instanceId);
  return {
    group: group.name,
    strategy,
    surplus: 0,
    old: targets,
    retiring: [],
    vacated: [],
    gone: [],
    spares: [],
    others: less(live, targets),
    size: { min: group.min, max: group.max, desired: group.desired, live: live.length },
  };
}

/** Compares a group with its ledger. A stale read may list an instance that we have terminated: that is not counted. */
export function compare(ledger: Ledger, group: Group): Omit<GroupView, 'fresh'> & { fresh: Member[] } {
  const gone = new Set(ledger.gone);
  const known = new Set([...ledger.old, ...ledger.others]);
  const live = group.members.filter((member) => isLive(member) && !gone.has(member.instanceId));
  const ids = (members: Member[]) => members.map(({ instanceId }) => instanceId);
  return {
    size: { min: group.min, max: group.max, desired: group.desired, live: live.length },
    left: less(ledger.old, ids(live)),
    forgotten: less(ledger.gone, ids(group.members)),
    fresh: live.filter(({ instanceId }) => !known.has(instanceId)),
  };
}

/** How many more instances the group has to launch on our account. */
export function owed(ledger: Ledger): number {
  const used = ledger.strategy === 'Surge' ? ledger.retiring.length : 0;
  return Math.max(0, ledger.surplus + ledger.vacated.length - used - ledger.spares.length);
}

export const unlaunched = ({ desired, live }: Size) => Math.max(0, desired - live);

/**
 * Brings a ledger up to date. New instances are adopted as far as we are owed any; the rest are somebody else's.
 * If we are then still owed more than the group means to launch, somebody has taken that much of our surplus back,
 * and we must not take it back a second time.
 */
export function reconcile(before: Ledger, view: GroupView): Ledger {
  const held = new Set(before.spares.map(({ instanceId }) => instanceId));
  const ledger: Ledger = {
    ...view.left.reduce(depart, before),
    size: view.size,
    spares: view.fresh.filter(({ instanceId }) => held.has(instanceId)),
  };
  const arrivals = view.fresh.filter(({ instanceId }) => !held.has(instanceId));
  ledger.spares.push(...arrivals.splice(0, owed(ledger)));
  ledger.others = [...ledger.others, ...arrivals.map(({ instanceId }) => instanceId)];
  ledger.gone = less(ledger.gone, view.forgotten);

  const shortfall = Math.max(0, owed(ledger) - unlaunched(view.size));
  ledger.surplus = Math.max(0, ledger.surplus - shortfall);
  // A node that is gone already has nothing to wait for. A detached one still does: capacity comes first.
  if (ledger.strategy === 'TerminateFirst') ledger.vacated = ledger.vacated.slice(shortfall);
  ledger.launchProblem = owed(ledger) > 0 ? view.launchProblem : undefined;
  return ledger;
}

function depart(ledger: Ledger, instanceId: string): Ledger {
  if (!ledger.old.includes(instanceId)) return ledger;
  const awaitsReplacement = ledger.strategy === 'TerminateFirst' && ledger.retiring.includes(instanceId);
  return {
    ...ledger,
    old: less(ledger.old, [instanceId]),
    retiring: less(ledger.retiring, [instanceId]),
    gone: [...ledger.gone, instanceId],
    vacated: awaitsReplacement ? [...ledger.vacated, instanceId] : ledger.vacated,
    size: { ...ledger.size, live: ledger.size.live - 1 },
  };
}

/** Books our own termination of a target. If a read has shown it gone already, `reconcile` has booked it. */
export function terminated(ledger: Ledger, instanceId: string, effect: SizeEffect): Ledger {
  const after = depart(ledger, instanceId);
  return effect === 'kept' || after === ledger ? after : resized(after, -1);
}

export function resized(ledger: Ledger, by: number): Ledger {
  return {
    ...ledger,
    surplus: Math.max(0, ledger.surplus + by),
    size: { ...ledger.size, desired: ledger.size.desired + by },
  };
}

/** Begins a target's retirement, or ends its vacancy, using up `spare` if there is one. */
export function paired(ledger: Ledger, target: string, spare?: string): Ledger {
  return {
    ...ledger,
    retiring: ledger.old.includes(target) ? [...ledger.retiring, target] : ledger.retiring,
    vacated: less(ledger.vacated, [target]),
    spares: ledger.spares.filter(({ instanceId }) => instanceId !== spare),
    others: spare === undefined ? ledger.others : [...ledger.others, spare],
  };
}

/** The target stays after all. Its replacement is forgotten, so that the next read adopts it as a spare again. */
export function unpaired(ledger: Ledger, target: string, spare: string | undefined, isDetached: boolean): Ledger {
  if (!isDetached && !ledger.retiring.includes(target)) return ledger;
  return {
    ...ledger,
    retiring: less(ledger.retiring, [target]),
    vacated: isDetached ? [...ledger.vacated, target] : ledger.vacated,
    others: spare === undefined ? ledger.others : less(ledger.others, [spare]),
  };
}

export function detached(ledger: Ledger, target: string): Ledger {
  return { ...depart(ledger, target), vacated: [...ledger.vacated, target] };
}

/** Attaching raises desired capacity, which makes the target's replacement surplus. */
export function reattached(ledger: Ledger, target: string): Ledger {
  const { old, gone, vacated } = ledger;
  return resized({ ...ledger, old: [...old, target], gone: less(gone, [target]), vacated: less(vacated, [target]) }, 1);
}

/** A detached target has died: its replacement simply takes its place. */
export function lost(ledger: Ledger, target: string): Ledger {
  const spare = ledger.spares.length > ledger.surplus ? ledger.spares[0] : undefined;
  return paired(ledger, target, spare?.instanceId);
}

/** Turns a spare into a target, to be retired with a decrement. From here on the account is that of a surge. */
export function givingBack(ledger: Ledger, spare: string): Ledger {
  return {
    ...ledger,
    strategy: 'Surge',
    old: [...ledger.old, spare],
    retiring: [...ledger.retiring, spare],
    spares: ledger.spares.filter(({ instanceId }) => instanceId !== spare),
  };
}

/** An extra instance that could not be retired stays, and is no longer ours to give back. */
export function writtenOff(ledger: Ledger, instanceId: string): Ledger {
  if (!ledger.retiring.includes(instanceId)) return ledger;
  return { ...ledger, surplus: Math.max(0, ledger.surplus - 1), retiring: less(ledger.retiring, [instanceId]) };
}
