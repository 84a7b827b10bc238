import { WorkflowNotFoundError } from '@temporalio/client';
import { NotFoundError, RefusedError, UnreachableError } from '../../../client';
import type { Random } from '../../../sandbox/random';
import type { Node } from '../harness/cluster';
import type { Run } from './run';

/** A command checks the status first, and sends nothing if a slow worker keeps it from that. */
const REFUSALS = [RefusedError, NotFoundError, WorkflowNotFoundError, UnreachableError];

/** What an action is given. Each step has its own random numbers, so that a race in one does not change the next. */
export class Step {
  /** An action that does not apply as things stand logs nothing, and another is drawn. */
  taken = false;
  /** What has to come true if the run waits after this step. */
  readonly expectations: [description: string, holds: () => Promise<boolean>][] = [];

  constructor(
    private readonly run: Run,
    private readonly action: string,
    readonly random: Random,
    /** The ids of the cycle and the retirements that were running just before. */
    readonly running: string[] = [],
  ) {}

  get stage() {
    return this.run.stage;
  }

  get model() {
    return this.run.model;
  }

  log(...details: unknown[]): void {
    this.taken = true;
    this.run.log(
      [this.action, ...details.map((each) => (typeof each === 'string' ? each : JSON.stringify(each)))].join(' '),
    );
  }

  expect(description: string, holds: () => Promise<boolean>): void {
    this.expectations.push([description, holds]);
  }

  fail(problem: string): void {
    this.run.check([problem]);
  }

  rarely<T>(value: T): T | undefined {
    return this.random.between(1, 5) === 1 ? value : undefined;
  }

  /** Mostly a node that is being retired, since that is where orders of events matter. */
  pickNode(fits: (node: Node) => unknown = () => true): Node | undefined {
    const alive = this.stage.cluster.nodes.filter((node) => !node.gone && fits(node));
    const busy = alive.filter((node) => this.running.includes(this.stage.idOf(node)));
    const choices = this.rarely(alive) ?? (busy.length > 0 ? busy : alive);
    return choices[this.random.between(0, 999) % choices.length];
  }

  get runningCycle(): string | undefined {
    return this.running.find((id) => id === this.model.cycle);
  }

  /** The running cycle, or a running retirement and its node. */
  pickWork(): { id?: string; node?: Node } {
    const id =
      this.random.pick([this.runningCycle, undefined]) ??
      this.running[this.random.between(0, 999) % this.running.length];
    return { id, node: this.stage.cluster.nodes.find((node) => this.stage.idOf(node) === id) };
  }

  /** A command may be refused, and then gives `undefined`. It may not fail in any other way. */
  async accepted(command: Promise<unknown>) {
    try {
      return (await command) ?? true;
    } catch (error) {
      if (!REFUSALS.some((kind) => error instanceof kind)) throw error;
      this.run.log(`  refused: ${error.message}`);
    }
  }

  statusOf(id: string) {
    return this.run.statusOf(id);
  }

  delay(activity: string, steps: number): void {
    this.run.delays.push({ steps, end: this.stage.calls.hold(activity) });
  }

  restartWorker() {
    return this.run.startWorker();
  }
}
