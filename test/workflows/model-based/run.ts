import { setTimeout as sleep } from 'node:timers/promises';
import { findClosed } from '../../../activities/coordinator/requests';
import { NotFoundError } from '../../../client';
import { Random } from '../../../sandbox/random';
import { until } from '../../../sandbox/until';
import type { Stage } from '../harness/stage';
import { ACTIONS, drawActions } from './actions';
import { GRACE_MS, Model } from './model';
import { brokenByCall, brokenPauses, outstanding } from './promises';
import { Step } from './step';

export const STEPS = 16;
const PATIENCE = { timeoutMs: 60_000, intervalMs: 200 };
/** Only paces the steps. No check depends on the work having come to rest. */
const QUIET_MS = 250;

export function stageFor(seed: number) {
  const random = new Random(seed, 'stage');
  const settings = {
    deregister: random.pick(['alongside', 'alongside', 'before']),
    historyLimit: random.pick([100, 4000]),
    maxDrainConcurrency: 1,
    livenessIntervalMs: 10_000,
    pollIntervalMs: 150,
  };
  return { nodes: random.between(1, 3), settings, worker: false };
}

/** One seed's sequence of steps. A seed fixes the random numbers but not the timing, on which the choice of a step may depend. */
export class Run {
  readonly model: Model;
  readonly timeline: string[] = [];
  delays: { steps: number; end: () => void }[] = [];
  private readonly broken: string[] = [];
  private readonly actions: string[];
  private readonly startedAt = Date.now();

  constructor(
    readonly stage: Stage,
    private readonly seed: number,
    private bundle: string,
    /** Whether the promises are checked. */
    private readonly checked = true,
  ) {
    this.model = new Model(stage.cluster.desired);
    this.actions = drawActions(new Random(seed, 'actions'));
    this.placeObstacles();
    this.watchCalls();
  }

  log(line: string): void {
    this.timeline.push(`${((Date.now() - this.startedAt) / 1000).toFixed(2).padStart(6)} ${line}`);
  }

  /** Temporal refuses a query while a workflow task that timed out on a busy machine is tried again. */
  async statusOf(id: string) {
    const read = () =>
      this.stage.noderoll
        .status(id)
        .catch((error) => (error instanceof NotFoundError ? undefined : Promise.reject(error)));
    const [status] = await until(`${id} answers`, async () => [await read()], PATIENCE);
    return status;
  }

  async startWorker(bundle = this.bundle): Promise<void> {
    await this.stage.stopWorker();
    await this.stage.startWorker((this.bundle = bundle));
  }

  async takeStep(serial: number): Promise<void> {
    const random = new Random(this.seed, `step ${serial}`);
    const pace = random.pick(['none', 'call', 'rest', 'rest']);
    const running = await this.running();
    let step: Step;
    do {
      const action = random.pick(running.length > 0 ? this.actions : ['cycle', 'cycle', 'cycle', 'retire', 'drain']);
      await ACTIONS[action]((step = new Step(this, action, random, running)));
    } while (!step.taken);

    for (const delay of this.delays) if (--delay.steps < 0) delay.end();
    this.delays = this.delays.filter(({ steps }) => steps >= 0);
    if (pace === 'call') await this.nextCall();
    if (pace === 'rest') for (let calls = 0; calls < 20 && (await this.nextCall());) calls++;
    if (pace === 'rest' && this.delays.length === 0 && this.checked) {
      for (const [description, holds] of step.expectations) await until(description, holds, PATIENCE);
      await this.eventually('the promises are kept', () => outstanding(this));
    }
    this.check(brokenPauses(this));
  }

  async running(): Promise<string[]> {
    const { stage, model } = this;
    const ids = [...model.cycles.slice(-1), ...stage.cluster.nodes.map((node) => stage.idOf(node))];
    const closed = await findClosed(stage, ids);
    return ids.filter((id) => !closed.includes(id));
  }

  /** Takes every obstacle away and lifts every pause, after which all work has to end. Odd seeds abort it first. */
  async finish(timeoutMs = 2 * PATIENCE.timeoutMs): Promise<void> {
    const { stage, model } = this;
    const { cluster } = stage;
    this.log('finish');
    model.mayMove();
    // Work that runs to its end replaces every node, and with it whatever an earlier undo left behind.
    if (this.seed % 2 === 1) await this.abortAll();
    stage.calls.clearRules();
    cluster.etcdHealthy = true;
    cluster.launchesWith = {};
    for (const node of cluster.nodes) {
      Object.assign(node, { blocked: false, checksPass: true, connectionsEnd: true, ready: true });
      if (node.state === 'Standby') await ACTIONS.toggleStandby(new Step(this, 'toggleStandby', new Random(0, '')));
    }
    if (model.frozen) await stage.noderoll.unfreeze();
    model.frozen = false;
    await this.eventually('all work has ended', () => this.urgeOn(), timeoutMs);
    this.check([]);
  }

  check(problems: string[]): void {
    const all = [...this.broken, ...problems];
    if (this.checked && all.length > 0) throw new Error(all.join('\n'));
  }

  private async abortAll(): Promise<void> {
    for (const id of await this.running()) {
      this.log(`abort ${id}`);
      await new Step(this, 'abort', new Random(this.seed, id)).accepted(this.stage.signal(id, 'abort'));
    }
  }

  /** Resumes what is paused, reclaims the spot instances that are ready, and gives the work that still runs. */
  private async urgeOn(): Promise<string[]> {
    const { stage } = this;
    const running: string[] = [];
    for (const id of await this.running()) {
      const status = await stage.noderoll.status(id);
      running.push(JSON.stringify(status));
      if (status.paused) await stage.signal(id, 'resume');
      if (status.phase === 'Terminating' && status.causes.includes('spot interruption'))
        stage.cluster.move(stage.cluster.node(status.nodes[0].instanceId), 'Terminated');
    }
    return running;
  }

  private eventually(description: string, problems: () => Promise<string[]>, timeoutMs = PATIENCE.timeoutMs) {
    const holds = async () => {
      const found = await problems();
      if (found.length > 0) throw new Error(found.join('\n'));
      return true;
    };
    return until(description, holds, { ...PATIENCE, timeoutMs });
  }

  /** Returns whether an activity was called before things went quiet. */
  private async nextCall(): Promise<boolean> {
    const { all } = this.stage.calls;
    const [before, limit] = [all.length, Date.now() + QUIET_MS];
    while (all.length === before && Date.now() < limit) await sleep(10);
    return all.length > before;
  }

  private placeObstacles(): void {
    const { cluster } = this.stage;
    const random = new Random(this.seed, 'obstacles');
    const hostsEtcd = random.between(1, 5) === 1;
    cluster.launchesWith = {
      ready: true,
      get pod() {
        return { graceMs: GRACE_MS };
      },
      // So that a second cycle has something to wait for too.
      get blocked() {
        return random.between(0, 1) === 1;
      },
    };
    for (const node of cluster.nodes) {
      const obstacle = random.pick([
        { blocked: true },
        { blocked: true },
        { checksPass: false },
        { connectionsEnd: false },
        {},
      ]);
      Object.assign(node, { pod: { graceMs: GRACE_MS }, hostsEtcd }, obstacle);
      this.log(`${node.name} ${JSON.stringify({ ...obstacle, hostsEtcd })}`);
    }
  }

  private watchCalls(): void {
    const { calls, cluster } = this.stage;
    const make = calls.make.bind(calls);
    calls.make = (name, args, work, signal) => {
      const watched = async () => {
        const wereGone = cluster.nodes.filter(({ gone }) => gone);
        const nodes = cluster.nodes.filter(({ instanceId }) => JSON.stringify(args).includes(instanceId));
        this.log(`    ${name} ${nodes.map((node) => node.name).join(' ')}`);
        const result = await work();
        const problems = brokenByCall(this, name, args[0], wereGone);
        for (const problem of problems) this.log(`!! ${problem}`);
        this.broken.push(...problems);
        return result;
      };
      return make(name, args, watched, signal);
    };
  }
}
