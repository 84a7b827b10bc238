import { pick } from 'es-toolkit/object/pick';
import { type Group, isLive, liveIdsOf, type Member } from '../clients/aws';
import type { SizeEffect } from '../retirement/reports';
import type { WaitReason } from '../status/wait-reasons';
import { HEALING_STRATEGY, type Strategy, strategyOf } from './strategies';

/**
 * A cycle's account with one group. The autoscaler edits the same desired capacity, so the cycle never remembers that
 * number: it keeps track of what it has added, and compares that with the instances that are really there.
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
  /** Targets that we took out, until a read shows them out. */
  gone: string[];
  /** Those of them for which we lowered desired capacity. */
  decremented?: string[];
  /** Replacements that no target has used yet. */
  spares: Spare[];
  /** Every other instance in the group: not selected, launched for somebody else, or a replacement already used. */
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
  /** When the latest current read began. */
  at?: number;
  /** How many instances each zone had. Only a current read gives it. */
  byZone?: Record<string, number>;
  /** Desired capacity before the first launch by zone since the latest current read. */
  launchedFrom?: number;
}

export interface Spare {
  instanceId: string;
  zone: string;
  nodeName?: string;
  /** Unset once it counts as a replacement. */
  waitingFor?: string;
  /** The same as a value, where there is more to it than words. Read it with `reasonOfOne`. */
  reason?: WaitReason;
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
  /** Of `gone` and `left`: no longer counted by the group. Should one come back, it is new. */
  forgotten: string[];
  /** Live instances that are spares or new, the most useful first. */
  fresh: Spare[];
  launchProblem?: string;
  /** Only for a workflow that has asked: one of the first release would ignore it, and its replay would not. */
  byOthers?: ChangesByOthers;
}

export interface ChangesByOthers {
  /** Of `others`: no longer counted by the group. */
  departed: string[];
  /** Desired capacity has been set to a number that takes no account of our surplus. */
  setSize?: boolean;
  /** Our tags have been removed. */
  untagged?: boolean;
  deleted?: boolean;
}

export const NOT_JOINED = 'it has not joined the cluster';

const less = (ids: readonly string[], removed: readonly string[]) => {
  const unwanted = new Set(removed);
  return ids.filter((id) => !unwanted.has(id));
};

export function openLedger(group: Group, targets: string[], strategy: Strategy, at?: number): Ledger {
  const live = liveIdsOf(group);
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
    size: { min: group.min, max: group.max, desired: group.desired, live: live.length, at },
  };
}

/** Compares a group with its ledger. A termination is asynchronous, so one that we have asked for counts as done. */
export function compare(ledger: Ledger, group: Group) {
  const gone = new Set(ledger.gone);
  const known = new Set([...ledger.old, ...ledger.others]);
  const live = group.members.filter((member) => isLive(member) && !gone.has(member.instanceId));
  const ids = (members: Member[]) => members.map(({ instanceId }) => instanceId);
  const left = less(ledger.old, ids(live));
  return {
    size: {
      min: group.min,
      max: group.max,
      desired: group.desired,
      live: live.length,
      ...pick(ledger.size, ['at', 'launchedFrom']),
    },
    left,
    forgotten: [...less(ledger.gone, liveIdsOf(group)), ...left],
    fresh: live.filter(({ instanceId }) => !known.has(instanceId)),
    byOthers: { departed: less(ledger.others, ids(live)) },
  };
}

/** How many more instances the group has to launch on our account. */
export function owed(ledger: Ledger): number {
  const used = strategyOf(ledger).usesSurplus ? ledger.retiring.length : 0;
  return Math.max(0, ledger.surplus + ledger.vacated.length - used - ledger.spares.length);
}

export const liveIn = ({ old, others, spares }: Ledger) => [
  ...old,
  ...others,
  ...spares.map((each) => each.instanceId),
];

export const unlaunched = ({ desired, live }: Size) => Math.max(0, desired - live);

/**
 * Brings a ledger up to date. New instances are adopted as far as we are owed any; the rest are somebody else's.
 * If we are then still owed more than the group means to launch, somebody has taken that much of our surplus back,
 * and we must not take it back a second time.
 */
export function reconcile(before: Ledger, view: GroupView): Ledger {
  const { byOthers } = view;
  const voided = byOthers?.setSize === true || byOthers?.deleted === true;
  const held = new Set(voided ? [] : before.spares.map(({ instanceId }) => instanceId));
  const ledger: Ledger = {
    ...view.left.reduce(depart, before),
    size: view.size,
    spares: view.fresh.filter(({ instanceId }) => held.has(instanceId)),
  };
  if (voided) ledger.surplus = 0;
  const arrivals = view.fresh.filter(({ instanceId }) => !held.has(instanceId));
  ledger.spares.push(...arrivals.splice(0, owed(ledger)));
  // A group that launches before it terminates has more instances than desired, and will launch that many fewer for us.
  // So those stay unattributed, to be adopted if we come to be owed any.
  if (byOthers) arrivals.splice(0, Math.max(0, view.size.live - view.size.desired));
  ledger.others = [...less(ledger.others, byOthers?.departed ?? []), ...arrivals.map(({ instanceId }) => instanceId)];
  ledger.gone = less(ledger.gone, view.forgotten);
  ledger.decremented &&= less(ledger.decremented, view.forgotten);

  const shortfall = Math.max(0, owed(ledger) - unlaunched(view.size));
  ledger.surplus = Math.max(0, ledger.surplus - shortfall);
  // A node that is gone already has nothing to wait for. A detached one still does: capacity comes first.
  if (!strategyOf(ledger).replacesFirst) ledger.vacated = ledger.vacated.slice(shortfall);
  ledger.launchProblem = owed(ledger) > 0 ? view.launchProblem : undefined;
  return ledger;
}

function depart(ledger: Ledger, instanceId: string): Ledger {
  if (!ledger.old.includes(instanceId)) return ledger;
  const awaitsReplacement = !strategyOf(ledger).replacesFirst && ledger.retiring.includes(instanceId);
  return {
    ...ledger,
    old: less(ledger.old, [instanceId]),
    retiring: less(ledger.retiring, [instanceId]),
    gone: [...ledger.gone, instanceId],
    vacated: awaitsReplacement ? [...ledger.vacated, instanceId] : ledger.vacated,
    size: { ...ledger.size, live: ledger.size.live - 1 },
  };
}

/** Records our own termination of a target. If a read has shown it gone already, `reconcile` has recorded it. */
export function terminated(ledger: Ledger, instanceId: string, effect: SizeEffect): Ledger {
  const after = depart(ledger, instanceId);
  if (effect === 'kept' || after === ledger) return after;
  return { ...resized(after, -1), decremented: [...(ledger.decremented ?? []), instanceId] };
}

export function resized(ledger: Ledger, by: number): Ledger {
  return {
    ...ledger,
    surplus: Math.max(0, ledger.surplus + by),
    size: { ...ledger.size, desired: ledger.size.desired + by },
  };
}

/** Records instances that we launched by name. */
export function launched(ledger: Ledger, instances: Pick<Spare, 'instanceId' | 'zone'>[]): Ledger {
  const { size, ...after } = resized(ledger, instances.length);
  const spares = instances.map((each) => ({ ...each, waitingFor: NOT_JOINED, checksPassed: 0 }));
  const { launchedFrom = ledger.size.desired } = size;
  const live = size.live + instances.length;
  return { ...after, spares: [...ledger.spares, ...spares], size: { ...size, live, launchedFrom } };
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

/** Turns a replacement into a target, to be retired with a decrement. From here on the account is that of a surge. */
export function givingBack(ledger: Ledger, spare: string): Ledger {
  return {
    ...ledger,
    strategy: HEALING_STRATEGY,
    old: [...ledger.old, spare],
    retiring: [...ledger.retiring, spare],
    spares: ledger.spares.filter(({ instanceId }) => instanceId !== spare),
    others: less(ledger.others, [spare]),
  };
}

/** An extra instance that could not be retired stays, and is no longer ours to give back. */
export function writtenOff(ledger: Ledger, instanceId: string): Ledger {
  if (!ledger.retiring.includes(instanceId)) return ledger;
  return { ...ledger, surplus: Math.max(0, ledger.surplus - 1), retiring: less(ledger.retiring, [instanceId]) };
}
