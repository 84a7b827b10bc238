import { type Clock, setPaused } from './clock';

/** Who has paused some work. `gate` stands for whatever pauses a cycle until a person has agreed to go on. */
export type HoldOwner = 'person' | 'cycle' | 'freeze' | 'gate' | 'rollout';

/** Work that runs only when it has no hold. Its clock stands still while it has one. */
export interface Holdable {
  holds: HoldOwner[];
  clock: Clock;
}

export function withHolds({ clock }: Holdable, holds: HoldOwner[], now: number): Holdable {
  return { holds, clock: setPaused(clock, holds.length > 0, now) };
}

/** Places or lifts one owner's hold, and leaves those of the others. */
export function toggled(holds: readonly HoldOwner[], owner: HoldOwner, placed: boolean): HoldOwner[] {
  const others = holds.filter((each) => each !== owner);
  return placed ? [...others, owner] : others;
}
