import { unique } from '../runtime/lists';
import type { Verdict } from './schedule';

/** Why a schedule cannot go on with a NodeGroup until a person does something. */
export type StallKind = 'brake' | 'cluster-brake' | 'halted' | 'skipped' | 'budget' | 'frozen' | 'held';

/** A stall that has lasted through every check since then. Each check hands these on to the next. */
export interface Stall {
  kind: StallKind;
  /** Unset for one that concerns the whole schedule. */
  nodeGroup?: string;
  since: string;
  told?: true;
}

/** What people are told of a schedule. */
export interface StallNotice {
  /** The same on every attempt to deliver it. */
  key: string;
  event: 'stalled';
  text: string;
  nodes: string[];
  schedule: string;
  cluster: string;
}

const OF_WHOLE_SCHEDULE: StallKind[] = ['cluster-brake', 'budget', 'frozen'];
/** These often pass by themselves. */
const TOLD_LATE: StallKind[] = ['budget', 'frozen', 'held'];
const MOST_LINES = 10;

const isBrake = ({ kind }: Pick<Stall, 'kind'>) => kind === 'brake' || kind === 'cluster-brake';
const isSame = (a: Stall, b: Stall) => a.kind === b.kind && a.nodeGroup === b.nodeGroup;

/** Carries the stalls on from the check before, and says what is to be told now. Each is told once. */
export function trackStalls(
  verdicts: readonly Verdict[],
  earlier: readonly Stall[],
  { at, patienceMs }: { at: string; patienceMs: number },
): { stalls: Stall[]; lines: string[]; nodes: string[] } {
  const found = verdicts.flatMap((verdict) => {
    const { stall: kind, nodeGroup } = verdict;
    if (!kind) return [];
    const stall: Stall = { kind, since: at, ...(!OF_WHOLE_SCHEDULE.includes(kind) && { nodeGroup }) };
    return { verdict, stall: earlier.find((each) => isSame(each, stall)) ?? stall };
  });
  // An outage that ends zone by zone and group by group is still the one that was told of.
  const outage = found.some(({ stall }) => isBrake(stall)) && earlier.find(({ kind }) => kind === 'cluster-brake');
  const isToldAlready = (stall: Stall) =>
    stall.told === true ||
    (found.some((other) => isBrake(other.stall)) && stall.kind === 'budget') ||
    (outage && isBrake(stall));
  const isDue = ({ kind, since }: Stall) =>
    !TOLD_LATE.includes(kind) || Date.parse(at) - Date.parse(since) >= patienceMs;
  const news = found.filter(({ stall }) => !isToldAlready(stall) && isDue(stall));

  const stalls = [...found.map(({ stall }) => stall), ...(outage ? [outage] : [])]
    .filter((stall, position, all) => all.findIndex((each) => isSame(each, stall)) === position)
    .map((stall): Stall => (news.some((each) => isSame(each.stall, stall)) ? { ...stall, told: true } : stall));
  const lines = news.map(({ stall, verdict }) => (stall.nodeGroup ? `${stall.nodeGroup}: ` : '') + verdict.message);
  return {
    stalls,
    lines: unique(lines).slice(0, MOST_LINES),
    nodes: unique(news.flatMap(({ verdict }) => verdict.inTheWay ?? [])).slice(0, 100),
  };
}
