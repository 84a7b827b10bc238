import type { Group } from '../clients/aws';
import type { LoweredMin } from '../migrate/migration';
import { fieldOf } from '../status/interventions';
import { LEDGER_TAG, type RaisedMax } from './ownership';

/** What a cycle has changed on a group, as its tag records it. */
export interface GroupChanges {
  surplus: number;
  /** Desired capacity with that surplus in it, and when. By these `repair` tells what has been given back since. */
  desired: number;
  at: number;
  max?: RaisedMax;
  min?: LoweredMin;
  /** We suspended `AZRebalance`. */
  suspended?: boolean;
  /** We may have suspended `Terminate`. */
  terminateSuspended?: boolean;
}

/** `serial` tells this change from an earlier one between the same numbers. */
export interface Resize {
  serial: number;
  from: number;
  to: number;
}

/** A change of desired capacity that was about to be sent at `sentAt`, and may or may not have been. */
export interface Intent {
  resize: Resize;
  sentAt?: number;
}

export type LedgerTag = Partial<GroupChanges & Intent>;

/** A worker of version 1 may run beside ours. It ignores the fields that it does not know, so versions only add some. */
const VERSION = 2;

export const formatLedgerTag = (changes: GroupChanges, intent?: Intent) =>
  JSON.stringify({ ...changes, ...intent, version: VERSION });

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;
const isChange = (value: unknown): value is RaisedMax =>
  Array.isArray(value) && value.length > 1 && value.every(isCount);
const countIn = (holder: unknown, name: string) => [fieldOf(holder, name)].find(isCount);

/** A tag can be edited by hand, so nothing in it is taken on trust. */
export function ledgerTagOf({ tags }: Pick<Group, 'tags'>): LedgerTag {
  let tag: unknown;
  try {
    tag = JSON.parse(tags[LEDGER_TAG] ?? '');
  } catch {
    return {};
  }
  const [max, min, resize] = ['max', 'min', 'resize'].map((name) => fieldOf(tag, name));
  const [serial = 0, from, to] = ['serial', 'from', 'to'].map((name) => countIn(resize, name));
  return upgrade(countIn(tag, 'version') ?? 1, {
    surplus: countIn(tag, 'surplus'),
    desired: countIn(tag, 'desired'),
    at: countIn(tag, 'at'),
    max: isChange(max) ? max : undefined,
    min: isChange(min) ? min : undefined,
    suspended: fieldOf(tag, 'suspended') === true,
    terminateSuspended: fieldOf(tag, 'terminateSuspended') === true,
    resize: from === undefined || to === undefined ? undefined : { serial, from, to },
    sentAt: countIn(tag, 'sentAt'),
  });
}

/** Version 1 did not say when a resize was sent. The nearest that it has is when the workflow asked for it. */
function upgrade(version: number, tag: LedgerTag): LedgerTag {
  return version < 2 && tag.resize ? { ...tag, sentAt: tag.at } : tag;
}
