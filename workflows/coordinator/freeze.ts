import { setHandler } from '@temporalio/workflow';
import type { Freeze, FreezeOutcome } from '../../model/coordinator/freeze';
import { unique } from '../../model/runtime/lists';
import { amend, enlist, freezeChanged, frozen, groupKey, setFreeze } from '../../model/messages';
import { observe } from '../runtime/activities';
import { onSignal, sendSignal } from '../runtime/signals';

export interface FreezeState {
  freeze?: Freeze;
  /** The retirements that a person has asked for. Cycles are known by their group locks. */
  enlisted?: string[];
  locks: Record<string, string>;
}

/** The coordinator's freeze switch, which passes each change on to all voluntary work. */
export function keepFreezeSwitch(held: FreezeState, onRequest: () => void): void {
  // One change at a time: two signals that are on their way together may arrive in either order. A mutex from a library
  // would await more often, and so reorder the commands of recorded histories.
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const result = last.then(work).finally(onRequest);
    last = result.catch(() => undefined);
    return result;
  };

  setHandler(frozen, () => held.freeze ?? null);
  onSignal(enlist, ({ holder }) =>
    inTurn(async () => {
      held.enlisted = unique([...(held.enlisted ?? []), holder]);
      if (held.freeze) await holdRetirement(holder, true);
    }),
  );
  setHandler(setFreeze, (wanted) => inTurn(() => switchTo(held, wanted)));
}

/** A second freeze leaves the first as it is. The end of one lifts only the freeze's own holds. */
async function switchTo(held: FreezeState, wanted: Freeze | null): Promise<FreezeOutcome> {
  const before = held.freeze;
  const freeze = (held.freeze = wanted ? (before ?? wanted) : undefined);
  const isOrWasFrozen = freeze !== undefined || before !== undefined;
  const cycles = cyclesOf(held);
  const retirements = isOrWasFrozen ? (held.enlisted ?? []) : [];
  const mustAsk = !freeze && retirements.length > 0;
  const stay = mustAsk ? await observe('Find the pauses that stay').findPausedByHand(retirements) : [];
  const told = await Promise.all([
    ...cycles.map(async (id) => ((await sendSignal(id, freezeChanged, freeze ?? null)) ? id : [])),
    ...retirements
      .filter((id) => !stay.includes(id))
      .map(async (id) => ((await holdRetirement(id, freeze !== undefined)) ? id : [])),
  ]);
  return { before, freeze, work: isOrWasFrozen ? told.flat() : [] };
}

function cyclesOf({ locks }: FreezeState): string[] {
  return unique(Object.entries(locks).flatMap(([key, holder]) => (key.startsWith(groupKey('')) ? holder : [])));
}

/** It amends the causes that a person can give, and no other: hooks and interruptions go on. */
async function holdRetirement(id: string, paused: boolean): Promise<boolean> {
  const told = await Promise.all(['drain', 'retire'].map((cause) => sendSignal(id, amend, { cause, paused })));
  return told.includes(true);
}
