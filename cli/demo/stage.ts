import { join } from 'node:path';
import type { Noderoll, Observed } from '../../client';
import type { Allowances, Guest, Sandbox, Violation } from '../../sandbox';
import { Board } from '../output/board';
import { speller } from '../output/hints';
import type { Terminal } from '../output/terminal';
import { describeOutage } from '../watch';

const MAIN = join(__dirname, '..', 'main.js');

/** One part of the demo. The audit judges all of them together. */
export interface Act {
  title: string;
  play(stage: Stage): Promise<void>;
}

/** What the acts share. */
export class Stage {
  /** What the acts have done on purpose that the audit would otherwise hold against noderoll. */
  readonly allowances: Allowances = {};
  /** What an act's own, stricter audit has found. */
  readonly violations: Violation[] = [];
  /** How each piece of work that was followed ended. */
  readonly outcomes: Observed[] = [];
  readonly signal: AbortSignal;
  private readonly failure = new AbortController();
  private board?: Board;
  /** Unset while there is meant to be none. */
  private worker?: Guest;

  constructor(
    readonly sandbox: Sandbox,
    readonly noderoll: Noderoll,
    readonly talk: Terminal,
    interrupt: AbortSignal,
  ) {
    this.signal = AbortSignal.any([interrupt, this.failure.signal]);
  }

  say(text: string): void {
    this.talk.print(this.talk.page().add(text, { hang: 0 }));
  }

  showCommand(command: string): void {
    this.talk.print(this.talk.page().command('$', command));
  }

  /** Kills the worker without warning, and starts another. */
  async crashWorker(): Promise<void> {
    this.talk.say(['red', `kill -9 ${this.worker?.pid ?? 0}`], ': the only worker dies in the middle of its work');
    await this.killWorker();
    this.board?.waitFor('Waiting for a new worker to take over');
    this.signal.throwIfAborted();
    const { pid } = await this.startWorker();
    this.talk.say(['green', `Worker ${pid} has started`], ', and takes over from the record in Temporal');
  }

  /** Shows the work as `noderoll status --follow` would, to its end. */
  async follow(id: string, onStatus?: (status: Observed) => unknown): Promise<void> {
    const board = new Board(this.talk, speller(), { remedies: false });
    this.board = board;
    const statuses = this.noderoll.follow(id, {
      signal: this.signal,
      onOutage: (error) => board.waitFor(describeOutage(error)),
    });
    let last: Observed | undefined;
    try {
      for await (last of statuses) {
        board.show(last);
        await onStatus?.(last);
      }
    } finally {
      this.board = undefined;
      board.close();
    }
    if (last) this.outcomes.push(last);
  }

  /** A real `noderoll worker`. If it dies by itself, the demo fails. */
  async startWorker(): Promise<Guest> {
    const worker = (this.worker = this.sandbox.run([MAIN, 'worker'], { NODEROLL_POLL_INTERVAL: '250ms' }));
    void worker.obituary().then((error) => this.worker === worker && this.failure.abort(error));
    await worker.untilLogged('Worker ready');
    return worker;
  }

  async killWorker(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.kill();
  }
}
