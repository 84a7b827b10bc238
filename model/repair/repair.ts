import type { Group, ScalingActivity } from '../clients/aws';
import { desiredChangesIn } from '../clients/scaling-activities';
import { type GroupChanges, ledgerTagOf } from '../cycle/ledger-tag';
import { query } from '../messages';
import { LEDGER_TAG, type RaisedMax } from '../cycle/ownership';
import { count } from '../runtime/text';

/** Something that a workflow left behind when it ended without healing. */
export interface Leftover {
  /** The workflow's id. */
  owner: string;
  /** The node, instance or group. */
  subject: string;
  found: string;
  /** What `repair` does about it. */
  undo: string;
}

export interface RepairOutcome {
  /** What there was at the start, and what there still is. */
  found: Leftover[];
  remaining: Leftover[];
  /** Capacity that was kept, and steps that were refused. */
  notes: string[];
  /** Nothing remains, and every step went through. */
  complete: boolean;
}

export const repairId = (cluster: string) => `repair/${cluster}`;
/** What a repair is waiting for. */
export const repairWaits = query<string[]>('waitingFor');

/** What a cycle has changed on the named group. */
export const groupChanges = query<GroupChanges | undefined, [group: string]>('groupChanges');

/** What a dead cycle is still owed by a group, and what else it changed there. */
export interface Account {
  surplus: number;
  max?: RaisedMax;
  min?: GroupChanges['min'];
  suspended?: boolean;
  terminateSuspended?: boolean;
  /** There is no telling what the cycle changed. */
  unrecorded?: boolean;
  /** Why the group may be left too large. */
  doubts: string[];
}

/** For a group that has neither the cycle's tag nor its history to go by. */
export function unrecordedAccount({ name, desired, max, suspended }: Group): Account {
  const rebalancing = suspended.includes('AZRebalance') ? ', and AZRebalance suspended' : '';
  const state = `it is left with desired capacity ${desired} and maximum ${max}${rebalancing}. Check these by hand`;
  return { surplus: 0, unrecorded: true, doubts: [`Nothing records what was changed on ${name}, so ${state}`] };
}

/**
 * Brings a dead cycle's tag up to date. The tag lags: a termination may have given surplus back after it was written,
 * and to take that back a second time would cost a node. So every fall of desired capacity since then counts as surplus
 * returned, whoever caused it, and a change that is in doubt counts in the way that keeps capacity.
 */
export function accountOf(
  group: Pick<Group, 'name' | 'desired' | 'min' | 'tags'>,
  activities: ScalingActivity[],
): Account {
  const { name } = group;
  const { max, min, suspended, terminateSuspended, resize, at, ...recorded } = ledgerTagOf(group);
  const settings = { max, min, suspended, terminateSuspended };
  let { surplus, desired } = recorded;
  if (surplus === undefined || desired === undefined || at === undefined) {
    const doubt = `The tag ${LEDGER_TAG} of ${name} cannot be read, so its desired capacity is left at ${group.desired}`;
    return { surplus: 0, ...settings, doubts: [doubt] };
  }
  const doubts: string[] = [];
  if (resize) {
    const { from, to } = resize;
    // Scaling activities are stamped in whole seconds.
    const shown = desiredChangesIn(activities).some(
      (each) => each.at >= at - 1000 && each.from === from && each.to === to,
    );
    const made = shown || group.desired === to;
    const unclear = !made && group.desired !== from;
    if (unclear) doubts.push(`It is not certain that ${name} went from ${from} to ${to}, so it may be left too large`);
    if (made || (unclear && to < from)) [surplus, desired] = [surplus + to - from, to];
  }
  const shrinks = activities.filter(({ startedAt, cause }) => startedAt > at && /shrinking the capacity/.test(cause));
  surplus = Math.max(0, surplus - Math.max(desired - group.desired, shrinks.length));
  if (group.desired > desired && doubts.length === 0) {
    doubts.push(
      `${name} has since grown from ${desired} to ${group.desired}. That is taken to be somebody else's doing`,
    );
  }
  const aboveMinimum = Math.max(0, group.desired - group.min);
  if (surplus > aboveMinimum) {
    doubts.push(`${name} keeps ${count(surplus - aboveMinimum, 'extra instance')}: its minimum is now ${group.min}`);
  }
  return { surplus: Math.min(surplus, aboveMinimum), ...settings, doubts };
}
