import { allHandlersFinished, condition, continueAsNew, setHandler } from '@temporalio/workflow';
import { HOUR } from '../model/duration';
import { letGo, lock, locks, requestSlot, slotGranted } from '../model/messages';
import { observe, readSettings } from './activities';
import { historyIsLong, tell } from './flow';

/** With nothing held for this long, it ends. The next request starts another. */
const IDLE_MS = HOUR;

export interface Holdings {
  /** The holder of each key. */
  locks: Record<string, string>;
  slots: string[];
  queue: string[];
  limit: number;
}

/** Hands out what must be exclusive across workers, and takes back what a dead holder had. One runs per cluster. */
export async function coordinator(held: Holdings = { locks: {}, slots: [], queue: [], limit: 1 }): Promise<void> {
  let requests = 0;
  const takeBack = (holder: string) => {
    held.locks = Object.fromEntries(Object.entries(held.locks).filter(([, owner]) => owner !== holder));
    held.slots = held.slots.filter((owner) => owner !== holder);
    held.queue = held.queue.filter((owner) => owner !== holder);
  };
  const takeBackFromDead = async (holders: string[]) => {
    if (holders.length > 0) (await observe('Check that the holders are alive').findClosed(holders)).forEach(takeBack);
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
    return { conflict };
  });
  setHandler(requestSlot, ({ holder, limit }) => {
    held.limit = limit;
    held.slots = held.slots.filter((owner) => owner !== holder);
    if (!held.queue.includes(holder)) held.queue.push(holder);
    requests += 1;
  });
  setHandler(letGo, ({ holder }) => {
    takeBack(holder);
    requests += 1;
  });

  const settings = await readSettings();
  for (;;) {
    const seen = requests;
    const granted = held.queue.splice(0, Math.max(0, held.limit - held.slots.length));
    held.slots.push(...granted);
    await Promise.all(granted.map(async (holder) => (await tell(holder, slotGranted)) || takeBack(holder)));

    if (historyIsLong(settings)) {
      await condition(allHandlersFinished);
      return continueAsNew<typeof coordinator>(held);
    }
    const busy = () => requests !== seen || (held.queue.length > 0 && held.slots.length < held.limit);
    if (await condition(busy, held.queue.length > 0 ? settings.livenessIntervalMs : IDLE_MS)) continue;

    await takeBackFromDead([...held.slots, ...Object.values(held.locks)]);
    const unused = held.slots.length + held.queue.length + Object.keys(held.locks).length === 0;
    if (unused && allHandlersFinished()) return;
  }
}
