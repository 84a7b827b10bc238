import { join } from 'node:path';
import type { Noderoll, Observed } from '../../client';
import type { Allowances, AuditReport, Subprocess, Sandbox, Violation } from '../../sandbox';
import { LiveView } from '../status/live-view';
import { commandWriter } from '../status/hints';
import type { Terminal } from '../output/terminal';
import { describeOutage } from '../status/watch';

const MAIN = join(__dirname, '..', 'main.js');

/** One part of the demo. The audit judges all of them together. */
export interface Step {
  title: string;
  run(demo: Demo): Promise<void>;
}

/** Something that the demo set out to do. A clean audit is not enough: doing nothing would earn one too. */
export interface Claim {
  holds: boolean;
  text: string;
}

export interface Story {
  /** What runs beside the shop in this story alone. */
  extra?: { description: string; deploy(sandbox: Sandbox): Promise<void> };
  steps: readonly Step[];
  claims(demo: Demo, audit: AuditReport): Claim[] | Promise<Claim[]>;
}

/** What the steps share. */
export class Demo {
  /** What the steps have done on purpose that the audit would otherwise hold against noderoll. */
  readonly allowances: Allowances = {};
  /** What a step's own, stricter audit has found. */
  readonly violations: Violation[] = [];
  /** How each piece of work that was followed ended. */
  readonly outcomes: Observed[] = [];
  readonly signal: AbortSignal;
  private readonly failure = new AbortController();
  private view?: LiveView;
  /** Unset while there is meant to be none. */
  private worker?: Subprocess;

  constructor(
    readonly sandbox: Sandbox,
    readonly noderoll: Noderoll,
    readonly terminal: Terminal,
    interrupt: AbortSignal,
  ) {
    this.signal = AbortSignal.any([interrupt, this.failure.signal]);
  }

  say(text: string): void {
    this.terminal.print(this.terminal.page().add(text, { hang: 0 }));
  }

  showCommand(command: string): void {
    this.terminal.print(this.terminal.page().command('$', command));
  }

  /** Kills the worker without warning, and starts another. */
  async crashWorker(): Promise<void> {
    this.terminal.say(['red', `kill -9 ${this.worker?.pid ?? 0}`], ': the only worker dies in the middle of its work');
    await this.killWorker();
    this.view?.waitFor('Waiting for a new worker to take over');
    this.signal.throwIfAborted();
    const { pid } = await this.startWorker();
    this.terminal.say(['green', `Worker ${pid} has started`], ', and takes over from the record in Temporal');
  }

  /** Shows the work as `noderoll status --follow` would, to its end. */
  async follow(id: string, onStatus?: (status: Observed) => unknown): Promise<void> {
    const view = new LiveView(this.terminal, commandWriter(), { remedies: false });
    this.view = view;
    const statuses = this.noderoll.follow(id, {
      signal: this.signal,
      onOutage: (error) => view.waitFor(describeOutage(error)),
    });
    let last: Observed | undefined;
    try {
      for await (last of statuses) {
        view.show(last);
        await onStatus?.(last);
      }
    } finally {
      this.view = undefined;
      view.close();
    }
    if (last) this.outcomes.push(last);
  }

  /** A real `noderoll worker`. If it dies by itself, the demo fails. */
  async startWorker(): Promise<Subprocess> {
    const worker = (this.worker = this.sandbox.run([MAIN, 'worker'], { NODEROLL_POLL_INTERVAL: '250ms' }));
    void worker.exitError().then((error) => this.worker === worker && this.failure.abort(error));
    await worker.untilLogged('Worker ready');
    return worker;
  }

  async killWorker(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.kill();
  }
}
