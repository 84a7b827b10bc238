import { changedDesired, type Group, type ScalingActivity } from './aws';
import { fieldOf } from './interventions';
import { query } from './messages';
import { LEDGER_TAG, type RaisedMax } from './ownership';
import { count } from './text';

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

/** What a dead cycle is still owed by a group, and what else it changed there. */
export interface Account {
  surplus: number;
  max?: RaisedMax;
  suspended: boolean;
  /** Why the group may be left too large. */
  doubts: string[];
}

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

/** A tag can be edited by hand, so nothing in it is taken on trust. */
export function ledgerTagOf({ tags }: Pick<Group, 'tags'>) {
  let tag: unknown;
  try {
    tag = JSON.parse(tags[LEDGER_TAG] ?? '');
  } catch {
    tag = undefined;
  }
  const countIn = (holder: unknown, name: string) => [fieldOf(holder, name)].find(isCount);
  const [max, resize] = [fieldOf(tag, 'max'), fieldOf(tag, 'resize')];
  const [from, to] = [countIn(resize, 'from'), countIn(resize, 'to')];
  return {
    surplus: countIn(tag, 'surplus'),
    desired: countIn(tag, 'desired'),
    at: countIn(tag, 'at'),
    max: Array.isArray(max) && max.length > 1 && max.every(isCount) ? (max as RaisedMax) : undefined,
    resize: from === undefined || to === undefined ? undefined : { from, to },
    suspended: fieldOf(tag, 'suspended') === true,
  };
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
  const { max, suspended, resize, at, ...recorded } = ledgerTagOf(group);
  let { surplus, desired } = recorded;
  if (surplus === undefined || desired === undefined || at === undefined) {
    const doubt = `The tag ${LEDGER_TAG} of ${name} cannot be read, so its desired capacity is left at ${group.desired}`;
    return { surplus: 0, max, suspended, doubts: LEDGER_TAG in group.tags ? [doubt] : [] };
  }
  const doubts: string[] = [];
  if (resize) {
    const { from, to } = resize;
    // Scaling activities are stamped in whole seconds.
    const shown = activities.some((each) => each.startedAt >= at - 1000 && changedDesired(each, from, to));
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
  return { surplus: Math.min(surplus, aboveMinimum), max, suspended, doubts };
}

export interface Candidate {
  instanceId: string;
  nodeName?: string;
  ready: boolean;
  /** The dead cycle had marked it as a replacement. */
  shielded: boolean;
  launchedAt: number;
  pods: number;
}

/** Replacements only, the least useful first. An old node is never taken in the place of one. */
export function chooseSurplus(candidates: Candidate[], amount: number, launchedSince: number): Candidate[] {
  return candidates
    .filter(({ shielded, launchedAt }) => shielded || launchedAt >= launchedSince)
    .sort(
      (a, b) =>
        Number(a.nodeName !== undefined) - Number(b.nodeName !== undefined) ||
        Number(a.ready) - Number(b.ready) ||
        a.pods - b.pods ||
        b.launchedAt - a.launchedAt,
    )
    .slice(0, amount);
}
