import { admit, type ClusterBudget, describeBudget } from '../gates/cluster-budget';
import { describeFreeze, type Freeze } from '../coordinator/freeze';
import type { NodeGroupManifest } from '../input';
import { byRank, type Entry, inCycleOrder } from './group-order';
import type { Amount } from '../cycle/request';
import type { LabelSelector } from '../clients/label-selector';
import { isoTime } from '../status/status';
import { count, some } from '../runtime/text';
import type { Opening } from './maintenance-windows';
import type { Stall, StallKind } from './stalls';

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
  /** These three are for NodeGroups that do not say what is to become of their broken nodes. */
  replaceUnhealthy?: boolean;
  unhealthyAfter?: string;
  keepInstanceFor?: string;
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
export interface NodeGroupState extends Omit<Entry, 'manifest'> {
  /** The id that each of its scheduled cycles has. */
  cycle: string;
  stale: { instanceId: string; name: string }[];
  launches: string;
  maxFailures: number;
  /** Set while a rollback has the last word on one of its groups: why, and the mend. */
  halt?: string;
  opening?: Opening;
  /** A health gate that does not pass, in words. Its cycle would be refused, which would count as a failure. */
  heldByGate?: string;
  /** The cycle, ours or not, that has one of its groups. */
  heldBy?: string;
  /** Set while its broken nodes are being replaced, or a brake holds them: their names. */
  brokenFirst?: string[];
  /** It is skipped because it is parked or empty, and not because something is wrong. */
  isIdle?: boolean;
  /** `paused` is its status' message, while it is. */
  last?: { outcome: 'running' | 'successful' | 'failed'; attempt?: Attempt; paused?: string };
}

export interface Verdict {
  nodeGroup: string;
  state: 'started' | 'would-start' | 'running' | 'waiting' | 'halted' | 'stopped' | 'current' | 'skipped';
  message: string;
  /** The nodes that need an update or, among a report's `broken`, that are broken. */
  stale: string[];
  /** The cycle that was started, is running or has failed. */
  cycle?: string;
  /** Some of the nodes that keep it from going on. */
  inTheWay?: string[];
  /** Set if it may not go on without a person. */
  stall?: StallKind;
}

export type Ruling = Omit<Verdict, 'nodeGroup' | 'stale'>;

export interface CheckReport {
  at: string;
  verdicts: Verdict[];
  /** What became of broken nodes, for each NodeGroup that has opted in. */
  broken?: Verdict[];
  stalls?: Stall[];
  warnings: string[];
}

export interface ClusterFacts {
  budget: ClusterBudget;
  freeze?: Freeze;
  dry: boolean;
  /** The Nodes that use up the budget, by name: those that nothing is removing, and the rest. */
  out?: { notReady: string[]; leaving: string[] };
}

const MOST_IN_THE_WAY = 20;

/** Nodes that are leaving make room by themselves, or their own cycle tells of it. Those that are NotReady do not. */
export function noRoom(budget: ClusterBudget, { out }: ClusterFacts): Ruling {
  const { notReady = [], leaving = [] } = out ?? {};
  const names = notReady.length > 0 ? notReady : leaving;
  return {
    state: 'waiting',
    message: `No room: ${describeBudget(budget)}${names.length > 0 ? ` (${some(names)})` : ''}`,
    inTheWay: [...notReady, ...leaving].slice(0, MOST_IN_THE_WAY),
    ...(notReady.length >= budget.limit && { stall: 'budget' }),
  };
}

/** A cycle tells of its own blocked nodes, but not of a pause or a full cluster budget. `next` are the nodes that need room. */
export function whileRunning({ cycle, last, stale }: NodeGroupState, next: string[], facts: ClusterFacts): Ruling {
  const running = { state: 'running', cycle } as const;
  if (facts.freeze)
    return { ...running, message: `${cycle} is held. ${describeFreeze(facts.freeze)}`, stall: 'frozen' };
  if (last?.paused !== undefined) {
    const inTheWay = stale.slice(0, MOST_IN_THE_WAY).map(({ name }) => name);
    return { ...running, message: `${cycle} is paused. ${last.paused}`, inTheWay, stall: 'held' };
  }
  const short = next.length > 0 && admit(facts.budget, next).length === 0 ? noRoom(facts.budget, facts) : undefined;
  if (short?.stall) return { ...short, ...running, message: `${cycle} is waiting. ${short.message}` };
  return { ...running, message: `${cycle} is running` };
}

/** Failures are forgotten once there is something new to try, or the nodes that they left have been replaced. */
export function failuresOf({ last, launches, stale }: NodeGroupState): number {
  if (last?.outcome !== 'failed' || last.attempt?.launches !== launches) return 0;
  const left = new Set(last.attempt.stale);
  return stale.some(({ instanceId }) => left.has(instanceId)) ? last.attempt.failures + 1 : 0;
}

/** Only the first rank that has work left is acted on. A halted NodeGroup has work left, and so blocks the later ranks. */
export function decide(standings: readonly NodeGroupState[], facts: ClusterFacts): Verdict[] {
  const { budget, freeze, dry } = facts;
  const ordered = inCycleOrder(standings);
  const isRunning = ({ last }: NodeGroupState) => last?.outcome === 'running';
  const firstWithWork = ordered.find(
    (each) => isRunning(each) || (!each.skipped && (each.stale.length > 0 || each.halt)),
  );
  const taken = new Map<string, string>();
  // Each cycle is assumed to need one node of the budget, so that none is started only to wait with its surge up.
  const out = new Set(budget.out);
  for (const { stale, cycle } of ordered.filter(isRunning)) {
    if (!stale.some(({ instanceId }) => out.has(instanceId))) out.add(cycle);
  }

  const verdictFor = (nodeGroup: NodeGroupState): Ruling => {
    const { cycle, stale, skipped, opening, groups } = nodeGroup;
    const waiting = (message: string) => ({ state: 'waiting' as const, message });
    const ids = stale.map(({ instanceId }) => instanceId);
    if (isRunning(nodeGroup)) return whileRunning(nodeGroup, ids, facts);
    if (skipped) return { state: 'skipped', message: skipped, ...(!nodeGroup.isIdle && { stall: 'skipped' }) };
    if (nodeGroup.halt) return { state: 'halted', message: nodeGroup.halt, stall: 'halted' };
    if (stale.length === 0) return { state: 'current', message: 'No node needs an update' };

    const failures = failuresOf(nodeGroup);
    if (failures > nodeGroup.maxFailures) {
      const mend = `Publish a mended template, or run noderoll cycle ${nodeGroup.name} --stale`;
      const left = stale.slice(0, MOST_IN_THE_WAY).map(({ name }) => name);
      const problem = `Halted after ${count(failures, 'failed cycle')}, with ${some(stale.map(({ name }) => name))} left`;
      return { state: 'halted', message: `${problem}. ${mend}`, cycle, inTheWay: left, stall: 'halted' };
    }
    if (freeze) return { ...waiting(describeFreeze(freeze)), stall: 'frozen' };
    if (nodeGroup.brokenFirst) {
      return { ...waiting('Its broken nodes go first'), inTheWay: nodeGroup.brokenFirst.slice(0, MOST_IN_THE_WAY) };
    }
    if (firstWithWork && byRank(firstWithWork, nodeGroup) < 0) return waiting(`${firstWithWork.name} goes first`);
    const holder = nodeGroup.heldBy ?? groups.map((group) => taken.get(group)).find(Boolean);
    const isForeign = !ordered.some((other) => other.cycle === holder);
    if (holder) return { ...waiting(`${holder} has one of its groups`), ...(isForeign && { stall: 'held' }) };
    if (opening?.open === false) return waiting(`The next maintenance window opens at ${isoTime(opening.until)}`);
    if (nodeGroup.heldByGate) return { ...waiting(nodeGroup.heldByGate), stall: 'held' };
    const now = { limit: budget.limit, out: [...out] };
    const [first] = admit(now, ids);
    if (first === undefined) return noRoom(now, facts);

    out.add(first);
    for (const group of groups) taken.set(group, cycle);
    const nodes = count(stale.length, 'node');
    if (dry) return { state: 'would-start', message: `Would replace ${nodes}` };
    return { state: 'started', message: `Started ${cycle} to replace ${nodes}`, cycle };
  };
  return ordered.map((each) => ({
    nodeGroup: each.name,
    ...verdictFor(each),
    stale: each.stale.map(({ name }) => name),
  }));
}
