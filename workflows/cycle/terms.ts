import { describeBudget } from '../../model/budget';
import { describeFreeze } from '../../model/freeze';
import { coordinatorId } from '../../model/ids';
import { earliest } from '../../model/lists';
import { dropClaims } from '../../model/messages';
import { isoTime } from '../../model/status';
import { observe } from '../activities';
import { tell } from '../flow';
import type { Cycle } from './cycle';
import { isReleasing } from './releases';

// The terms on which a further node may be started: a maintenance window is open, and the cluster's budget has room.

export async function consultWindows({ state, request }: Cycle): Promise<void> {
  if (!request.maintenanceWindows || Date.now() < (state.opening?.until ?? 0)) return;
  state.opening = await observe('Consult the maintenance windows').readWindows(request.maintenanceWindows, Date.now());
}

/** Those of the instances for which the budget has room. They stay claimed for as long as they have a slot. */
export async function claimRoom(cycle: Cycle, wanted: string[]): Promise<string[]> {
  const { state, request, settings } = cycle;
  if (request.clusterBudget === undefined || wanted.length === 0) {
    state.shortage = undefined;
    return wanted;
  }
  const held = state.slots.map(({ instanceId }) => instanceId);
  const { granted, budget } = await observe("Ask for room in the cluster's budget").askForRoom(
    request.clusterBudget,
    held,
    wanted,
  );
  state.claimed = [...held, ...granted];
  // Ever more rarely, so that a long shortage does not fill the history.
  const since = state.shortage?.since ?? Date.now();
  const pause = Math.min(settings.livenessIntervalMs, Math.max(settings.pollIntervalMs, (Date.now() - since) / 2));
  const shortage = { why: describeBudget(budget), since, askAgainAt: Date.now() + Math.ceil(pause) };
  state.shortage = granted.length < wanted.length ? shortage : undefined;
  return granted;
}

export async function giveBackRoom({ id, state, settings }: Cycle): Promise<void> {
  const instances = state.claimed?.filter((each) => !state.slots.some(({ instanceId }) => instanceId === each)) ?? [];
  if (instances.length === 0) return;
  state.claimed = state.claimed?.filter((each) => !instances.includes(each));
  await tell(coordinatorId(settings.cluster), dropClaims, { holder: id, instances });
}

/** When the terms have to be looked at again, by the wall clock. */
export function termsChangeAt(cycle: Cycle): number | undefined {
  const { ending, opening, shortage } = cycle.state;
  // The budget is not asked during a release, so its time would stay in the past.
  return ending ? undefined : earliest([opening?.until, isReleasing(cycle) ? undefined : shortage?.askAgainAt]);
}

/** Why no further node is started, if that is for a reason outside the cycle. */
export function holdOf({ state, waiting }: Cycle): string | undefined {
  const { ending, freeze, after, opening, shortage, openedAt } = state;
  if (ending) return undefined;
  if (freeze) return describeFreeze(freeze);
  if (after) return `Waiting for ${after} to end`;
  if (opening?.open === false && (waiting.length > 0 || openedAt === undefined)) {
    return `Waiting for the next maintenance window, at ${isoTime(opening.until)}`;
  }
  return shortage && `Waiting for room since ${isoTime(shortage.since)}: ${shortage.why}`;
}
