import type { HealthGate, Reading } from '../../model/gates/health';
import { type Baseline, baselineOf, judgeNewNodes } from '../../model/gates/new-nodes';
import { fillPlaceholders, sidesNamedBy } from '../../model/gates/placeholders';
import { cannotTell, type Outcome, readingOf } from '../../model/gates/readings';
import { formatDuration } from '../../model/runtime/duration';
import { reasonOf, truncate } from '../../model/runtime/text';
import { isoTime } from '../../model/status/status';
import type { Task } from '../runtime/task';
import { sleep, unlessAborted } from '../runtime/time';
import { probe } from './probes';

/** A cycle's health gates, and the nodes that they are about. */
export interface GateSubject {
  gates: HealthGate[];
  startedAt: number;
  /** The replacements, by instance id: since when each has counted as ready. */
  newNodes: Record<string, number>;
  /** The instance ids of the targets that are left. */
  oldNodes: string[];
  /** A node has been drained, so the new ones have had pods. */
  hasMovedPods: boolean;
  /** Unset until a reading has taken it. */
  baseline?: Baseline;
}

export interface GateReadings {
  /** In the order of the gates. */
  readings: Reading[];
  /** Set if the subject had none. */
  baseline?: Baseline;
}

export interface GateWatch {
  /** For each gate, the verdict that would be no news. */
  expected: (Reading['verdict'] | null)[];
  intervalMs: number;
  firstAt: number;
  /** The first reading from this time on is returned, news or not. */
  until: number;
}

/** Reads every gate once. Whatever goes wrong is a reading that cannot tell. */
export async function readHealthGates(task: Task, subject: GateSubject): Promise<GateReadings> {
  const reader = new GateReader(task, subject);
  const readings = await Promise.all(subject.gates.map((gate) => reader.read(gate)));
  task.signal.throwIfAborted();
  return { readings, baseline: reader.taken };
}

/** Reads them at each interval, and returns only with news, so that a quiet soak adds little to the history. */
export async function watchHealthGates(task: Task, subject: GateSubject, watch: GateWatch): Promise<GateReadings> {
  const { expected, intervalMs, firstAt, until } = watch;
  for (let waitMs = Math.min(intervalMs, firstAt - Date.now()); ; waitMs = intervalMs) {
    await sleep(waitMs, task.signal);
    const seen = await readHealthGates(task, subject);
    if (Date.now() >= until || seen.readings.some(({ verdict }, at) => verdict !== expected[at])) return seen;
  }
}

class GateReader {
  taken?: Baseline;

  constructor(
    private readonly task: Task,
    private readonly subject: GateSubject,
  ) {}

  async read(gate: HealthGate): Promise<Reading> {
    const { gateTimeoutMs } = this.task.settings;
    const timeout = AbortSignal.timeout(gateTimeoutMs);
    const signal = AbortSignal.any([this.task.signal, timeout]);
    const outcome = await unlessAborted(this.outcomeOf(gate, signal), signal).catch((error: unknown) =>
      cannotTell(timeout.aborted ? `no answer came in ${formatDuration(gateTimeoutMs)}` : reasonOf(error)),
    );
    const detail = truncate(outcome.detail.replace(/[\p{Cc}\s]+/gu, ' ').replace(/[. ]+$/, ''), 300);
    return readingOf(gate, { ...outcome, detail }, isoTime(Date.now()));
  }

  private async outcomeOf(gate: HealthGate, signal: AbortSignal): Promise<Outcome> {
    if (gate.kind === 'built-in') return this.lookAtNewNodes();
    const sides = sidesNamedBy(gate);
    if (gate.kind === 'cloudWatch' || sides.length === 0) return probe(this.task, gate, signal);

    const { newNodes, oldNodes, hasMovedPods } = this.subject;
    const view = await this.task.cluster.nodes.view();
    const nodesOf = (ids: string[]) => ids.flatMap((id) => view.at(id));
    // An empty node has no series, and waiting for some would keep the first pods from ever moving there.
    const nodes = { New: hasMovedPods ? nodesOf(Object.keys(newNodes)) : [], Old: nodesOf(oldNodes) };
    const absent = sides.find((side) => nodes[side].length === 0);
    if (absent)
      return { verdict: 'not-read', detail: absent === 'New' ? 'no new node has pods' : 'no old node is left' };
    const fill = (text: string) => fillPlaceholders(text, nodes);
    const filled = gate.kind === 'prometheus' ? { query: fill(gate.query) } : { match: gate.match.map(fill) };
    return probe(this.task, { ...gate, ...filled }, signal);
  }

  private async lookAtNewNodes(): Promise<Outcome> {
    const { cluster } = this.task;
    const { startedAt, newNodes, baseline } = this.subject;
    const [nodes, podView] = await Promise.all([cluster.nodes.view(), cluster.pods.view()]);
    const [pods, now] = [podView.all(), Date.now()];
    const old = nodes.all().filter(({ createdAt, instanceId = '' }) => createdAt <= startedAt && !newNodes[instanceId]);
    return judgeNewNodes({
      newNodes: Object.entries(newNodes).flatMap(([id, since]) => nodes.at(id).map((node) => ({ node, since }))),
      oldNodes: new Set(old.map(({ name }) => name)),
      baseline: baseline ?? (this.taken = baselineOf(pods, now)),
      pods,
      now,
    });
  }
}
