import { type GroupOutline, isClusterTagged } from '../clients/aws';
import { cycleId } from '../runtime/ids';
import type { Settings } from '../settings';

/** On a group while a cycle holds it: the cycle's id. */
export const CYCLE_TAG = 'noderoll.dev/cycle';
/** Beside it: what the cycle has changed, so that it can be undone without the cycle's history. */
export const LEDGER_TAG = 'noderoll.dev/ledger';
/** On an instance that a cycle has detached: its group. */
export const DETACHED_TAG = 'noderoll.dev/detached-from';

type Scope = Pick<Settings, 'cluster' | 'groups'>;

/** Whether the settings let the worker work on this group at all. */
export function isAllowed(group: string | undefined, { groups }: Scope): boolean {
  return groups.length === 0 || (group !== undefined && groups.includes(group));
}

/** Whether even those of the group's instances that are not Nodes may be touched. */
export function isOurs(group: GroupOutline, scope: Scope): boolean {
  if (scope.groups.length > 0) return isAllowed(group.name, scope);
  const heldByUs = group.tags[CYCLE_TAG]?.startsWith(cycleId(scope.cluster, '')) ?? false;
  return heldByUs || isClusterTagged(group.tags, scope.cluster);
}

/** A group's maximum before we raised it, the latest value that we may have set, and the earlier ones. */
export type RaisedMax = [from: number, to: number, ...earlier: number[]];

/** What to record before a maximum that stands at `max` is raised to fit `desired`. */
export function withRoomFor(desired: number, max: number, recorded: RaisedMax | undefined): RaisedMax | undefined {
  if (desired <= max) return recorded;
  const [original = max, ...ours]: number[] = recorded ?? [];
  // A raise that was recorded may not have been made, so any of our values can be the one that stands.
  return ours.includes(max) ? [original, desired, max] : [max, desired];
}
