import { condition } from '@temporalio/workflow';
import { report } from '../../model/messages';
import { isPaused, type JoinedCause } from '../../model/retirement/joined-cause';
import type { NodeReport } from '../../model/retirement/reports';
import { needsCleanUp } from '../../model/retirement/stage';
import { sendSignal } from '../runtime/signals';
import { setSearchAttributes, showDetails } from '../status/display';
import type { Retirement } from './retirement';
import type { EndedCause } from './state';
import { progressOf, statusOf, timesOf } from './status';

/** Keeps the Temporal UI, and the cycle that wants this node gone, up to date. One report is under way at a time. */
export class Reporter {
  private shown = '';
  private endsReported = 0;
  /** By the serial of the cause. */
  private readonly sent = new Map<number, string>();
  private readonly knowWorkloads = new Set<number>();
  private busy = false;

  constructor(private readonly run: Retirement) {}

  get caughtUp(): boolean {
    return !this.busy && !this.nextEnd();
  }

  async keepReporting(): Promise<never> {
    const { run } = this;
    for (;;) {
      await condition(() => this.nextEnd() !== undefined || this.snapshot() !== this.shown);
      this.busy = true;
      this.shown = this.snapshot();
      this.show();
      for (const joined of run.causes.filter(({ cause }) => cause.kind === 'cycle')) await this.reportProgress(joined);
      for (let end = this.nextEnd(); end; end = this.nextEnd()) await this.reportEnd(end);
      this.busy = false;
    }
  }

  show(end?: EndedCause): void {
    const { settings, instance } = this.run;
    const status = statusOf(this.run, end);
    showDetails(status);
    const groups = instance.group === undefined ? [] : [instance.group];
    setSearchAttributes(settings, {
      phase: status.phase,
      groups,
      node: instance.nodeName,
      instance: instance.instanceId,
    });
  }

  private snapshot(): string {
    const { run } = this;
    const { notes } = run.state;
    return JSON.stringify([
      this.report(),
      run.paused,
      run.fingerprint,
      run.causes,
      notes,
      run.name,
      run.livenessProbes,
    ]);
  }

  private report(joined?: JoinedCause): NodeReport {
    const { run } = this;
    return {
      ...progressOf(run),
      ...timesOf(run),
      instanceId: run.instance.instanceId,
      since: run.state.since,
      paused: joined !== undefined && isPaused(joined) && (run.paused || run.orders !== undefined),
      answered: run.state.answered,
      sizeEffect: run.departure?.sizeEffect,
    };
  }

  private async reportProgress(joined: JoinedCause): Promise<void> {
    const { run } = this;
    const { serial, cause } = joined;
    const latest = this.report(run.causes.find((each) => each.serial === serial) ?? joined);
    const key = JSON.stringify([{ ...latest, reasons: undefined }, run.livenessProbes]);
    if (key === this.sent.get(serial)) return;
    this.sent.set(serial, key);
    const workloads = this.knowWorkloads.has(serial) ? undefined : run.done.atCordon?.workloads;
    if (workloads) this.knowWorkloads.add(serial);
    if ((await sendSignal(cause.id, report, { ...latest, workloads })) || run.committed) return;
    const message = `Its cycle, ${cause.id}, is no longer running`;
    run.removeCauses((each) => each.serial === serial, { outcome: 'withdrawn', message });
  }

  /** A cycle hears of the end only once the node is restored, unless another cause is keeping it out. */
  private nextEnd(): EndedCause | undefined {
    const { causes, state, endedCauses } = this.run;
    return causes.length > 0 || !needsCleanUp(state.stage) ? endedCauses[this.endsReported] : undefined;
  }

  private async reportEnd({ cause, outcome, message }: EndedCause): Promise<void> {
    this.endsReported += 1;
    if (cause.kind !== 'cycle') return;
    await sendSignal(cause.id, report, {
      ...this.report(),
      end: { outcome, message, notes: [...this.run.state.notes] },
    });
  }
}
