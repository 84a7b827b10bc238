import { maxBy } from 'es-toolkit/array/maxBy';
import { median } from 'es-toolkit/math/median';
import { nameOf } from '../clients/kubernetes';
import { selects } from '../clients/label-selector';
import type { CycleRequest } from '../cycle/request';
import { stepsOf } from '../gates/steps';
import { BOOT_MS, estimate } from '../plan/estimate';
import type { Finding, Plan } from '../plan/plan';
import { formatDuration, SECOND } from '../runtime/duration';
import { groupBy, sumBy } from '../runtime/lists';
import { count } from '../runtime/text';
import { type Snapshot, workloadKey } from './snapshot';

const START_MS = 30 * SECOND;
const STOP_MS = 10 * SECOND;

/** A pod that left a node in the rehearsal. */
export interface Departure {
  namespace: string;
  labels: Record<string, string>;
  node: string;
}

/** What the rehearsal has seen that takes time at real speed. */
export interface Observed {
  /** How many nodes the cycle selected. */
  total: number;
  departures: Departure[];
  /** How many nodes were emptied only by the termination grace period. */
  forced: number;
}

/** For each budget, how long its pods take to move in turns: all of them, and those of its fullest node. */
function turnsOf({ budgets, pods, workloads }: Snapshot, departures: Departure[]) {
  const templates = new Map(workloads.map((each) => [workloadKey(each.namespace, each), each.template]));
  const podsIn = groupBy(pods, ({ namespace }) => namespace);
  const departuresIn = groupBy(departures, ({ namespace }) => namespace);
  return budgets.map(({ namespace, name, spec: { selector }, allowed = 1 }) => {
    const starts = (podsIn.get(namespace) ?? []).flatMap(({ owner, labels, startSeconds }) => {
      const own = labels ?? (owner && templates.get(workloadKey(namespace, owner))?.labels) ?? {};
      return startSeconds !== undefined && selects(selector, own) ? startSeconds * SECOND : [];
    });
    const startMs = starts.length > 0 ? Math.round(median(starts)) : START_MS;
    const moved = (departuresIn.get(namespace) ?? []).filter(({ labels }) => selects(selector, labels));
    const atOnce = Math.max(1, allowed);
    const msFor = (amount: number) => Math.ceil(amount / atOnce) * (startMs + STOP_MS);
    const fullest = Math.max(0, ...[...groupBy(moved, ({ node }) => node).values()].map(({ length }) => length));
    const budget = nameOf({ namespace, name });
    return { budget, moved: moved.length, atOnce, startMs, ms: msFor(moved.length), nodeMs: msFor(fullest) };
  });
}

/** The plan's estimate, unless a budget lets pods move more slowly than that. */
export function estimateAtRealSpeed(
  request: CycleRequest,
  snapshot: Snapshot,
  { total, departures, forced }: Observed,
): { estimate: Plan['estimate']; findings: Finding[] } {
  const { ms, assumptions } = estimate(request, total);
  const turns = turnsOf(snapshot, departures);
  const slowest = maxBy(turns, (each) => each.ms);
  const byBudget = total > 0 ? BOOT_MS + (slowest?.ms ?? 0) + sumBy(stepsOf(request), (step) => step.soakMs ?? 0) : 0;
  if (slowest && byBudget > ms) {
    const { budget, moved, atOnce, startMs } = slowest;
    assumptions.push(
      `budget ${budget} sets the pace: ${count(moved, 'pod')} move ${atOnce} at a time, and each takes ${formatDuration(STOP_MS)} to stop and ${formatDuration(startMs)} to start`,
    );
  }
  const graceMs = request.terminationGracePeriodMs ?? 0;
  if (forced > 0) assumptions.push(`the termination grace period runs out ${count(forced, 'time')}`);
  const findings = turns
    .filter(({ nodeMs }) => nodeMs > request.timeouts.nodeMs)
    .map(({ budget, nodeMs }): Finding => {
      const message = `At real speed, the pods of budget ${budget} would take about ${formatDuration(nodeMs)} to leave one node, and its timeout is ${formatDuration(request.timeouts.nodeMs)}. Raise --timeout`;
      return { severity: 'warning', kind: 'timeout', message };
    });
  return { estimate: { ms: Math.max(ms, byBudget) + forced * graceMs, assumptions }, findings };
}
