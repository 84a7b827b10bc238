import { imbalanceOf } from './zones';

/** A replacement that could be retired to give surplus back. */
export interface Candidate {
  instanceId: string;
  nodeName?: string;
  zone: string;
  ready: boolean;
  /** An old node's pods have been sent its way. */
  used: boolean;
  pods: number;
  launchedAt: number;
}

export interface Zones {
  sizes: Record<string, number>;
  /** How uneven they were before the cycle. */
  firstImbalance: number;
}

export interface Choice {
  /** The least useful ones. */
  plain: Candidate[];
  /** The same, unless that would leave the zones less even than they were, and others would not. */
  even: Candidate[];
  /** `even` would keep an instance that is not ready, and retire one that is. */
  keepsUnready?: boolean;
}

/** Which replacements to give back. Uneven zones would make Auto Scaling terminate a node of its own choosing. */
export function chooseExtras(candidates: Candidate[], amount: number, { sizes, firstImbalance }: Zones): Choice {
  const ranked = candidates.toSorted(
    (a, b) =>
      Number(a.nodeName !== undefined) - Number(b.nodeName !== undefined) ||
      Number(a.ready) - Number(b.ready) ||
      Number(a.used) - Number(b.used) ||
      a.pods - b.pods ||
      b.launchedAt - a.launchedAt,
  );
  const plain = ranked.slice(0, amount);
  const without = (chosen: Candidate[]) => {
    const left = { ...sizes };
    for (const { zone } of chosen.filter((each) => each.zone in sizes)) left[zone] = (left[zone] ?? 0) - 1;
    return left;
  };
  if (imbalanceOf(without(plain)) <= Math.max(1, firstImbalance)) return { plain, even: plain };

  const even: Candidate[] = [];
  while (even.length < plain.length) {
    const left = without(even);
    const crowding = ({ zone }: Candidate) => left[zone] ?? Infinity;
    const next = ranked.reduce((best, each) => (crowding(each) > crowding(best) ? each : best));
    even.push(...ranked.splice(ranked.indexOf(next), 1));
  }
  if (imbalanceOf(without(even)) >= imbalanceOf(without(plain))) return { plain, even: plain };
  return { plain, even, keepsUnready: plain.some((each) => !each.ready && !even.includes(each)) };
}
