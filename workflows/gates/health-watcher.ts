import { CancellationScope } from '@temporalio/workflow';
import type { GateReadings, GateSubject } from '../../activities/gates/health';
import { DEFAULT_GATE_INTERVAL_MS, healthGatesOf } from '../../model/gates/health';
import { sidesNamedBy } from '../../model/gates/placeholders';
import { expectedOf, isHolding, withReading } from '../../model/gates/readings';
import { MINUTE } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import type { Cycle } from '../cycle/cycle';
import type { HealthState } from '../cycle/state';
import { observe } from '../runtime/activities';

/** While no verdict changes, the status gets a new reading ever more rarely, but at least this often. */
const LONGEST_SILENCE_MS = 30 * MINUTE;

/** Reads a cycle's health gates: by one long activity that returns only with news, and afresh before each decision. */
export class HealthWatcher {
  private watch?: { key: string; scope: CancellationScope };

  constructor(
    private readonly cycle: Cycle,
    private readonly state: HealthState,
    private readonly onReadings: () => void,
  ) {}

  /**
   * A watch that says nothing may be one whose worker has died, so the cycle goes on only after a recent pass. While a
   * gate holds it, the watch alone reads, which keeps the bad readings of a run one interval apart.
   */
  async keepCurrent(): Promise<void> {
    const { state } = this;
    const isDue = state.awaited !== undefined || Date.now() >= (state.readAt ?? 0) + this.intervalMs;
    if (isDue && !state.gates.some(isHolding)) {
      this.stop();
      this.apply(await observe('Read the health gates').readHealthGates(this.subject()), state.awaited);
    }
    this.onReadings();
    if (!this.cycle.state.ending) this.start();
  }

  stop(): void {
    this.watch?.scope.cancel();
    this.watch = undefined;
  }

  private get intervalMs(): number {
    return this.cycle.request.gateIntervalMs ?? DEFAULT_GATE_INTERVAL_MS;
  }

  private start(): void {
    const { cycle, state, intervalMs } = this;
    const subject = this.subject();
    const key = JSON.stringify(subject);
    if (this.watch?.key === key) return;
    this.stop();
    const changedAt = Math.max(...state.gates.map(({ since = '' }) => Date.parse(since) || 0));
    const plan = {
      expected: state.gates.map(expectedOf),
      intervalMs,
      firstAt: (state.readAt ?? 0) + intervalMs,
      until: Date.now() + Math.min(LONGEST_SILENCE_MS, Date.now() - changedAt),
    };
    const watch = (this.watch = { key, scope: new CancellationScope() });
    watch.scope
      .run(() => observe('Watch the health gates').watchHealthGates(subject, plan))
      .then(
        (seen) => {
          if (this.watch !== watch) return;
          this.watch = undefined;
          this.apply(seen);
          this.onReadings();
          if (!cycle.state.ending) this.start();
          cycle.wake();
        },
        (error: unknown) => {
          if (this.watch === watch) cycle.end('Failed', `The health gates cannot be read: ${reasonOf(error)}`);
        },
      );
  }

  private subject(): GateSubject {
    const { state, selected, request } = this.cycle;
    const { newNodes, baseline } = this.state;
    const spares = state.groups.flatMap(({ ledger }) => ledger.spares.filter(({ waitingFor }) => !waitingFor));
    const replacements = [
      ...spares.map(({ instanceId }) => instanceId),
      ...selected.flatMap((t) => t.replacedBy ?? []),
    ];
    for (const instanceId of replacements) newNodes[instanceId] ??= Date.now();

    const gates = healthGatesOf(request);
    const sides = gates.flatMap(sidesNamedBy);
    const left = sides.includes('Old') ? selected.filter((target) => target.state.is !== 'done') : [];
    const hasMovedPods =
      sides.includes('New') && selected.some(({ replacedBy, state }) => replacedBy && state.is === 'done');
    const oldNodes = left.map(({ instanceId }) => instanceId);
    return { gates, startedAt: state.startedAt, newNodes, oldNodes, hasMovedPods, baseline };
  }

  private apply({ readings, baseline }: GateReadings, awaited?: string): void {
    const { state } = this;
    const holds = state.gates.some(({ override }, at) => isHolding({ override, latest: readings[at] }));
    const checkpoint = holds ? undefined : awaited;
    state.gates = state.gates.map((gate, at) =>
      readings[at] ? withReading(gate, { ...readings[at], checkpoint }, readings.length) : gate,
    );
    if (checkpoint) [state.passed, state.awaited] = [checkpoint, undefined];
    state.baseline ??= baseline;
    state.readAt = Date.now();
    this.cycle.revision += 1;
  }
}
