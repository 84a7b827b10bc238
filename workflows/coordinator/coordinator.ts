import { allHandlersFinished, condition, continueAsNew, setHandler } from '@temporalio/workflow';
import { admit } from '../../model/gates/cluster-budget';
import { HOUR } from '../../model/runtime/duration';
import { unique } from '../../model/runtime/lists';
import { claimBudget, dropClaims, letGo, lock, locks, requestSlot, slotGranted } from '../../model/messages';
import { observe, readSettings } from '../runtime/activities';
import { type FreezeState, keepFreezeSwitch } from './freeze';
import { conditionBy } from '../runtime/cancellation';
import { historyIsLong } from '../runtime/history';
import { inOrderSent, onSignal, sendSignal } from '../runtime/signals';

/** With nothing held for this long, it ends. The next request starts another. */
const IDLE_MS = HOUR;

export interface Holdings extends FreezeState {
  /** The holder of each key. */
  locks: Record<string, string>;
  slots: string[];
  queue: string[];
  limit: number;
  /** For each cycle, the instances that it has of the cluster's budget. */
  claims?: Record<string, string[]>;
}

/**
 * Hands out what must be exclusive across workers, takes back what a dead holder had, and keeps the freeze switch.
 * One runs per cluster.
 */
export async function coordinator(held: Holdings = { locks: {}, slots: [], queue: [], limit: 1 }): Promise<void> {
  let requests = 0;
  const takeSlotBack = (holder: string) => {
    held.slots = held.slots.filter((owner) => owner !== holder);
    held.queue = held.queue.filter((owner) => owner !== holder);
  };
  const takeBack = (holder: string) => {
    takeSlotBack(holder);
    held.locks = Object.fromEntries(Object.entries(held.locks).filter(([, owner]) => owner !== holder));
    held.claims = Object.fromEntries(claimsOfOthers(holder));
  };
  const claimsOfOthers = (holder: string) => Object.entries(held.claims ?? {}).filter(([owner]) => owner !== holder);
  const takeBackFromDead = async (holders: string[]) => {
    const dead = holders.length > 0 ? await observe('Check that the holders are alive').findClosed(holders) : [];
    dead.forEach(takeBack);
    held.enlisted = held.enlisted?.filter((id) => !dead.includes(id));
  };

  setHandler(locks, () => held.locks);
  setHandler(lock, async ({ holder, keys }) => {
    const conflicts = () =>
      keys.map((key) => ({ key, holder: held.locks[key] ?? holder })).filter((owner) => owner.holder !== holder);
    await takeBackFromDead(conflicts().map((conflict) => conflict.holder));
    // No await from here on, so that two requests cannot both find a key free.
    const [conflict] = conflicts();
    if (!conflict) for (const key of keys) held.locks[key] = holder;
    requests += 1;
    return { conflict, freeze: held.freeze };
  });
  setHandler(claimBudget, async ({ holder, budget: { limit, out }, held: own, wanted }) => {
    const budget = () => ({
      limit,
      out: unique([...out, ...own, ...claimsOfOthers(holder).flatMap(([, ids]) => ids)]),
    });
    if (admit(budget(), wanted).length === 0) {
      await takeBackFromDead(claimsOfOthers(holder).flatMap(([owner, ids]) => (ids.length > 0 ? owner : [])));
    }
    const granted = admit(budget(), wanted);
    held.claims = { ...held.claims, [holder]: [...own, ...granted] };
    requests += 1;
    return { granted, budget: budget() };
  });
  inOrderSent(() => {
    onSignal(dropClaims, ({ holder, instances }) => {
      const kept = held.claims?.[holder]?.filter((id) => !instances.includes(id));
      if (kept) held.claims = { ...held.claims, [holder]: kept };
      requests += 1;
    });
    keepFreezeSwitch(held, () => (requests += 1));
    onSignal(requestSlot, ({ holder, limit }) => {
      held.limit = limit;
      held.slots = held.slots.filter((owner) => owner !== holder);
      if (!held.queue.includes(holder)) held.queue.push(holder);
      requests += 1;
    });
    onSignal(letGo, ({ holder, only }) => {
      if (only === 'slot') takeSlotBack(holder);
      else takeBack(holder);
      requests += 1;
    });
  });

  const settings = await readSettings();
  for (;;) {
    const seen = requests;
    const granted = held.queue.splice(0, Math.max(0, held.limit - held.slots.length));
    held.slots.push(...granted);
    await Promise.all(granted.map(async (holder) => (await sendSignal(holder, slotGranted)) || takeBack(holder)));

    if (historyIsLong(settings)) {
      await takeBackFromDead(held.enlisted ?? []);
      await conditionBy(allHandlersFinished);
      return continueAsNew<typeof coordinator>(held);
    }
    const busy = () => requests !== seen || (held.queue.length > 0 && held.slots.length < held.limit);
    if (await condition(busy, held.queue.length > 0 ? settings.livenessIntervalMs : IDLE_MS)) continue;

    const holders = () => [...held.slots, ...Object.values(held.locks), ...(held.enlisted ?? [])];
    await takeBackFromDead(holders());
    const unused = holders().length + held.queue.length === 0 && !held.freeze;
    if (unused && allHandlersFinished()) return;
  }
}
