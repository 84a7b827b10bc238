import { groupBy, sum, unique } from './lists';
import { budgetsNamedIn } from './obstacles';
import type { NodeEnd, Progress } from './reports';
import { type Intervention, isoTime, type Step } from './status';

/** What a node's time went on. `Blocked` and `Paused` stand in for the step that they held up. */
export type Use = Step | 'Blocked' | 'Paused';

/** From this time on, a node stood like this. Times are epoch milliseconds. */
export interface Moment extends Partial<Progress> {
  at: number;
  step: Step;
  paused?: boolean;
  end?: NodeEnd['outcome'];
}

export interface Trail {
  name: string;
  instanceId: string;
  moments: Moment[];
}

export interface Span<Phase = Use> {
  phase: Phase;
  from: string;
  to: string;
  ms: number;
}

export interface NodeTimeline {
  name: string;
  instanceId: string;
  /** Unset while it is under way, and if the work was stopped from outside. */
  outcome?: NodeEnd['outcome'];
  ms: number;
  spans: Span[];
}

/** What happened, as a history tells it. */
export interface Report {
  id: string;
  kind: 'cycle' | 'node';
  phase: string;
  message: string;
  startedAt: string;
  endedAt?: string;
  /** From the start to the end, or to now. */
  ms: number;
  /** A cycle's own phases, by the clock. Empty where search attributes are not registered. */
  phases: Span<string>[];
  nodes: NodeTimeline[];
  /** Summed over the nodes, most first. */
  timeByUse: { use: Use; ms: number }[];
  /** How long each budget kept nodes blocked, most first. Two that block a node together are both charged. */
  budgets: { budget: string; ms: number; nodes: string[] }[];
  interventions: (Omit<Intervention, 'action'> & {
    action: Intervention['action'] | 'terminate' | 'freeze' | 'unfreeze';
  })[];
  notes: string[];
}

const useOf = ({ step, paused, blocked }: Moment): Use => (paused ? 'Paused' : blocked ? 'Blocked' : step);
const mostFirst = <T extends { ms: number }>(items: T[]) => items.sort((a, b) => b.ms - a.ms);

/** Each entry lasts until the next, and the last one until `end`. */
function lasting<T extends { at: number }>(entries: T[], end: number): (T & { ms: number })[] {
  return entries.map((entry, at) => ({ ...entry, ms: Math.max(0, (entries[at + 1]?.at ?? end) - entry.at) }));
}

/** Neighbours of the same phase are joined. */
export function spansOf<Phase>(entries: { at: number; phase: Phase }[], end: number): Span<Phase>[] {
  const changes = entries.filter(({ phase }, at) => phase !== entries[at - 1]?.phase);
  return lasting(changes, end)
    .filter(({ ms }) => ms > 0)
    .map(({ phase, at, ms }) => ({ phase, from: isoTime(at), to: isoTime(at + ms), ms }));
}

export function totalsOf<Phase>(spans: Span<Phase>[]): { use: Phase; ms: number }[] {
  const totals = [...groupBy(spans, ({ phase }) => phase)];
  return mostFirst(totals.map(([use, same]) => ({ use, ms: sum(same.map(({ ms }) => ms)) })));
}

/** A node that has not ended is taken to have stood as it was until `end`. */
export function account(trails: Trail[], end: number): Pick<Report, 'nodes' | 'timeByUse' | 'budgets'> {
  const charges: { budget: string; node: string; ms: number }[] = [];
  const nodes = trails.map(({ name, instanceId, moments }): NodeTimeline => {
    const last = moments.find((moment) => moment.end);
    const before = last ? moments.slice(0, moments.indexOf(last)) : moments;
    for (const moment of lasting(before, last?.at ?? end).filter((each) => useOf(each) === 'Blocked')) {
      const budgets = budgetsNamedIn(moment.waitingFor ?? []);
      charges.push(...budgets.map((budget) => ({ budget, node: name, ms: moment.ms })));
    }
    const uses = before.map((moment) => ({ at: moment.at, phase: useOf(moment) }));
    const spans = spansOf(uses, last?.at ?? end);
    return { name, instanceId, outcome: last?.end, ms: sum(spans.map(({ ms }) => ms)), spans };
  });
  const budgets = [...groupBy(charges, ({ budget }) => budget)].map(([budget, own]) => ({
    budget,
    ms: sum(own.map(({ ms }) => ms)),
    nodes: unique(own.map(({ node }) => node)),
  }));
  return { nodes, timeByUse: totalsOf(nodes.flatMap(({ spans }) => spans)), budgets: mostFirst(budgets) };
}
