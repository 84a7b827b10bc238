import { admit, type ClusterBudget, describeBudget } from './budget';
import { describeFreeze, type Freeze } from './freeze';
import type { NodeGroupManifest } from './input';
import { byRank, type Entry, inTurn } from './lineup';
import type { Amount } from './request';
import type { LabelSelector } from './selector';
import { isoTime } from './status';
import { count } from './text';
import type { Opening } from './windows';

/** What each check of a schedule is given. */
export interface ScheduleSpec {
  name: string;
  /** Where its NodeGroups come from: the schedule itself, or the cluster's resources, which each check reads afresh. */
  source: { manifests: NodeGroupManifest[] } | { names?: string[]; selector?: LabelSelector };
  budget: Amount;
  /** These four are for NodeGroups that do not set their own. A canary of 0 is none. */
  canary: number;
  soak: string;
  windows?: string[];
  maxAge?: string;
  /** Report what would be started, and start nothing. */
  dry: boolean;
}

/** What a scheduled cycle notes in its memo, for the checks that come after it. */
export interface Attempt {
  /** How many failed in a row before it. */
  failures: number;
  /** What the groups launched. */
  launches: string;
  /** Some of the instances that it set out to replace. */
  stale: string[];
}

/** A NodeGroup, as a check finds it. */
export interface Standing extends Omit<Entry, 'manifest'> {
  /** The id that each of its scheduled cycles has. */
  cycle: string;
  stale: { instanceId: string; name: string }[];
  launches: string;
  maxFailures: number;
  opening?: Opening;
  /** The cycle, ours or not, that has one of its groups. */
  heldBy?: string;
  last?: { outcome: 'running' | 'successful' | 'failed'; attempt?: Attempt };
}

export interface Verdict {
  nodeGroup: string;
  state: 'started' | 'would-start' | 'running' | 'waiting' | 'halted' | 'current' | 'skipped';
  message: string;
  /** The nodes that need an update. */
  stale: string[];
  /** The cycle that was started, is running or has failed. */
  cycle?: string;
}

export interface CheckReport {
  at: string;
  verdicts: Verdict[];
  warnings: string[];
}

export interface Circumstances {
  budget: ClusterBudget;
  freeze?: Freeze;
  dry: boolean;
}

/** Failures are forgotten once there is something new to try, or the nodes that they left have been replaced. */
export function failuresOf({ last, launches, stale }: Standing): number {
  if (last?.outcome !== 'failed' || last.attempt?.launches !== launches) return 0;
  const left = new Set(last.attempt.stale);
  return stale.some(({ instanceId }) => left.has(instanceId)) ? last.attempt.failures + 1 : 0;
}

/** Only the first rank that has work left is acted on. A halted NodeGroup has work left, and so bars the later ranks. */
export function decide(standings: readonly Standing[], { budget, freeze, dry }: Circumstances): Verdict[] {
  const ordered = inTurn(standings);
  const isRunning = ({ last }: Standing) => last?.outcome === 'running';
  const front = ordered.find((each) => isRunning(each) || (!each.skipped && each.stale.length > 0));
  const taken = new Map<string, string>();
  // Each cycle is reckoned to need one node of the budget, so that none is started only to wait with its surge up.
  const out = new Set(budget.out);
  for (const { stale, cycle } of ordered.filter(isRunning)) {
    if (!stale.some(({ instanceId }) => out.has(instanceId))) out.add(cycle);
  }

  const judge = (standing: Standing): Pick<Verdict, 'state' | 'message' | 'cycle'> => {
    const { cycle, stale, skipped, opening, groups } = standing;
    const waiting = (message: string) => ({ state: 'waiting' as const, message });
    if (isRunning(standing)) return { state: 'running', message: `${cycle} is running`, cycle };
    if (skipped) return { state: 'skipped', message: skipped };
    if (stale.length === 0) return { state: 'current', message: 'No node needs an update' };

    const failures = failuresOf(standing);
    if (failures > standing.maxFailures) {
      const mend = `Publish a mended template, or run noderoll cycle ${standing.name} --stale`;
      return { state: 'halted', message: `Halted after ${count(failures, 'failed cycle')}. ${mend}`, cycle };
    }
    if (freeze) return waiting(describeFreeze(freeze));
    if (front && byRank(front, standing) < 0) return waiting(`${front.name} goes first`);
    const holder = standing.heldBy ?? groups.map((group) => taken.get(group)).find(Boolean);
    if (holder) return waiting(`${holder} has one of its groups`);
    if (opening?.open === false) return waiting(`The next maintenance window opens at ${isoTime(opening.until)}`);
    const now = { limit: budget.limit, out: [...out] };
    const [first] = admit(
      now,
      stale.map(({ instanceId }) => instanceId),
    );
    if (first === undefined) return waiting(`No room: ${describeBudget(now)}`);

    out.add(first);
    for (const group of groups) taken.set(group, cycle);
    const nodes = count(stale.length, 'node');
    if (dry) return { state: 'would-start', message: `Would replace ${nodes}` };
    return { state: 'started', message: `Started ${cycle} to replace ${nodes}`, cycle };
  };
  return ordered.map((each) => ({ nodeGroup: each.name, ...judge(each), stale: each.stale.map(({ name }) => name) }));
}
