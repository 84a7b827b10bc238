import { MAX_WINDOW } from '../cycle/payload-limits';

/** Where a cycle's replacements come, if not in their nodes' own groups. */
export interface Migration {
  /** The destination: an Auto Scaling group. */
  to: string;
  /** How many instances of the destination take the place of one node. It has at most two decimals. */
  ratio: number;
}

export const RATIO_LIMITS = { least: 0.01, most: 20 };

/** Rounded up, and counted in hundredths: as floating-point numbers, 0.07 times 100 is more than 7. */
export const instancesFor = (nodes: number, ratio: number) => Math.ceil((nodes * Math.round(ratio * 100)) / 100);

/** For how many nodes at once the destination may hold instances that are not yet its own. */
export const nodesAhead = (surge: number, ratio: number) => Math.min(surge, Math.floor(MAX_WINDOW / ratio));

/** A group's minimum before we lowered it, and the values that we may have set. */
export type LoweredMin = [from: number, ...ours: number[]];

/** What to record before a minimum that stands at `min` is lowered. One that somebody else has set is the new original. */
export function withLowerMin(to: number, min: number, recorded: LoweredMin | undefined): LoweredMin {
  const [original = min, ...ours]: number[] = recorded ?? [];
  return ours.includes(min) ? [original, to, min] : [min, to];
}
