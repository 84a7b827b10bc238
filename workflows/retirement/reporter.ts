import { condition } from '@temporalio/workflow';
import { type HeldCause, isPaused } from '../../model/causes';
import { report } from '../../model/messages';
import type { NodeReport } from '../../model/reports';
import { setFacets, showDetails } from '../display';
import { tell } from '../flow';
import type { Farewell, Retirement } from './retirement';
import { progressOf, statusOf } from './status';

/** Keeps the Temporal UI, and the cycle that wants this node gone, up to date. One report is under way at a time. */
export class Reporter {
  private shown = '';
  private farewellsSent = 0;
  private readonly sent = new WeakMap<HeldCause, string>();
  private readonly knowWorkloads = new WeakSet<HeldCause>();
  private busy = false;

  constructor(private readonly run: Retirement) {}

  get idle(): boolean {
    return !this.busy && !this.nextFarewell();
  }

  async keepReporting(): Promise<never> {
    const { run } = this;
    for (;;) {
      await condition(() => this.nextFarewell() !== undefined || this.snapshot() !== this.shown);
      this.busy = true;
      this.shown = this.snapshot();
      this.show();
      for (const held of run.causes.filter(({ cause }) => cause.kind === 'cycle')) await this.update(held);
      for (let farewell = this.nextFarewell(); farewell; farewell = this.nextFarewell())
        await this.sayFarewell(farewell);
      this.busy = false;
    }
  }

  show(end?: Farewell): void {
    const { settings, instance } = this.run;
    const status = statusOf(this.run, end);
    showDetails(status);
    const groups = instance.group === undefined ? [] : [instance.group];
    setFacets(settings, { phase: status.phase, groups, node: instance.nodeName, instance: instance.instanceId });
  }

  private snapshot(): string {
    const { run } = this;
    return JSON.stringify([
      this.report(),
      run.holding,
      run.agenda,
      run.causes,
      run.notes.length,
      run.name,
      run.rollCalls,
    ]);
  }

  private report(held?: HeldCause): NodeReport {
    const { run } = this;
    return {
      ...progressOf(run),
      instanceId: run.instance.instanceId,
      since: run.since,
      timesOutAt: run.timesOutAt,
      deadline: run.taken ? undefined : run.orders?.deadline,
      paused: held !== undefined && isPaused(held) && (run.holding || run.orders !== undefined),
      answered: run.answered,
      sizeEffect: run.taken?.sizeEffect,
    };
  }

  private async update(held: HeldCause): Promise<void> {
    const { id } = held.cause;
    const latest = this.report(held);
    const key = JSON.stringify([latest, this.run.rollCalls]);
    if (key === this.sent.get(held)) return;
    this.sent.set(held, key);
    const workloads = this.knowWorkloads.has(held) ? undefined : this.run.stock?.workloads;
    if (workloads) this.knowWorkloads.add(held);
    if ((await tell(id, report, { ...latest, workloads })) || this.run.committed) return;
    this.run.end((each) => each === held, 'withdrawn', `Its cycle, ${id}, is no longer running`);
  }

  /** A cycle hears of the end only once the node is restored, unless another cause is keeping it out. */
  private nextFarewell(): Farewell | undefined {
    const { causes, marked, farewells } = this.run;
    return causes.length > 0 || !marked ? farewells[this.farewellsSent] : undefined;
  }

  private async sayFarewell({ cause, outcome, message }: Farewell): Promise<void> {
    this.farewellsSent += 1;
    if (cause.kind !== 'cycle') return;
    await tell(cause.id, report, { ...this.report(), end: { outcome, message, notes: this.run.notes } });
  }
}
