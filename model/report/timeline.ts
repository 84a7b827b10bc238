import { groupBy, sum, unique } from '../runtime/lists';
import type { NodeEnd } from '../retirement/reports';
import { budgetsAwaited, deploymentsAwaited, type Progress } from '../status/progress';
import { type Attribution, type CycleStatus, type Intervention, isoTime, type Step } from '../status/status';
import type { Replacement } from './record';

/** What a node's time went on. `Blocked` and `Paused` stand in for the step that they held up. */
export type Use = Step | 'Blocked' | 'Paused';

/** From this time on, a node stood like this. Times are epoch milliseconds. */
export interface Sample extends Partial<Progress> {
  at: number;
  step: Step;
  paused?: boolean;
  end?: NodeEnd['outcome'];
}

export interface NodeLog {
  name: string;
  instanceId: string;
  samples: Sample[];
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
  /** A person, a schedule, a custom resource, a gate, or for a retirement its first cause. */
  startedBy: Attribution;
  replacements: Replacement[];
  gates: NonNullable<CycleStatus['gates']>;
  approvals: NonNullable<CycleStatus['approvals']>;
  rollback?: CycleStatus['rollback'];
  rollbackId?: string;
  /** A cycle's own phases, by the clock. Empty where search attributes are not registered. */
  phases: Span<string>[];
  nodes: NodeTimeline[];
  /** Summed over the nodes, most first. */
  timeByUse: { use: Use; ms: number }[];
  /** How long each budget kept nodes blocked, most first. If two block a node at once, the time counts for both. */
  budgets: { budget: string; ms: number; nodes: string[] }[];
  /** How long nodes waited for each Deployment's pod surge, most first. Unset if none did. */
  podSurges?: { deployment: string; ms: number; nodes: string[] }[];
  interventions: (Omit<Intervention, 'action'> & {
    action: Intervention['action'] | 'terminate' | 'freeze' | 'unfreeze';
  })[];
  notes: string[];
}

const useOf = ({ step, paused, blocked }: Sample): Use => (paused ? 'Paused' : blocked ? 'Blocked' : step);
const mostFirst = <T extends { ms: number }>(items: T[]) => items.sort((a, b) => b.ms - a.ms);

/** Each entry lasts until the next, and the last one until `end`. */
function withDurations<T extends { at: number }>(entries: T[], end: number): (T & { ms: number })[] {
  return entries.map((entry, at) => ({ ...entry, ms: Math.max(0, (entries[at + 1]?.at ?? end) - entry.at) }));
}

/** Neighbours of the same phase are joined. */
export function spansOf<Phase>(entries: { at: number; phase: Phase }[], end: number): Span<Phase>[] {
  const changes = entries.filter(({ phase }, at) => phase !== entries[at - 1]?.phase);
  return withDurations(changes, end)
    .filter(({ ms }) => ms > 0)
    .map(({ phase, at, ms }) => ({ phase, from: isoTime(at), to: isoTime(at + ms), ms }));
}

export function totalsOf<Phase>(spans: Span<Phase>[]): { use: Phase; ms: number }[] {
  const totals = [...groupBy(spans, ({ phase }) => phase)];
  return mostFirst(totals.map(([use, same]) => ({ use, ms: sum(same.map(({ ms }) => ms)) })));
}

/** A node that has not ended is taken to have stood as it was until `end`. */
export function timelinesOf(
  nodeLogs: NodeLog[],
  end: number,
): Pick<Report, 'nodes' | 'timeByUse' | 'budgets' | 'podSurges'> {
  const blocks: Wait[] = [];
  const surges: Wait[] = [];
  const nodes = nodeLogs.map(({ name, instanceId, samples }): NodeTimeline => {
    const last = samples.find((sample) => sample.end);
    const before = last ? samples.slice(0, samples.indexOf(last)) : samples;
    for (const sample of withDurations(before, last?.at ?? end)) {
      const waitFor = (subject: string) => ({ subject, node: name, ms: sample.ms });
      if (useOf(sample) === 'Blocked') blocks.push(...budgetsAwaited(sample).map(waitFor));
      if (!sample.paused) surges.push(...deploymentsAwaited(sample).map(waitFor));
    }
    const uses = before.map((sample) => ({ at: sample.at, phase: useOf(sample) }));
    const spans = spansOf(uses, last?.at ?? end);
    return { name, instanceId, outcome: last?.end, ms: sum(spans.map(({ ms }) => ms)), spans };
  });
  const budgets = addedUp(blocks).map(({ subject, ...total }) => ({ budget: subject, ...total }));
  const podSurges = addedUp(surges).map(({ subject, ...total }) => ({ deployment: subject, ...total }));
  const timeByUse = totalsOf(nodes.flatMap(({ spans }) => spans));
  return { nodes, timeByUse, budgets, ...(podSurges.length > 0 && { podSurges }) };
}

interface Wait {
  subject: string;
  node: string;
  ms: number;
}

function addedUp(waits: Wait[]) {
  const totals = [...groupBy(waits, ({ subject }) => subject)].map(([subject, own]) => ({
    subject,
    ms: sum(own.map(({ ms }) => ms)),
    nodes: unique(own.map(({ node }) => node)),
  }));
  return mostFirst(totals);
}
