import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench } from '../bench/harness';
import type { Audit } from '../sandbox';
import { drawSwitches, type Profile, timingsOf } from '../sandbox/aws';
import { AwsError } from '../sandbox/aws/errors';
import { Random } from '../sandbox/random';
import { isAbout } from './calls';
import { GateRun } from './gates';
import { wasTerminationRetried } from './retried-terminations';
import { SeedRollback } from './rollbacks';
import { drawPodSurge } from './pod-surge';
import { MigrationRun } from './migration-run';
import { BALANCERS, LONG_WAIT, TestGroup } from './test-group';
import { BrokenRun } from './broken-nodes';

const EVENTS = ['scale-in', 'scale-in', 'scale-up', 'spot', 'pause', 'pause', 'abort'] as const;

/** One seed's run: a cycle, and what AWS, the autoscaler and a person do to the group meanwhile. */
export class SeedRun {
  private added = 0;
  private readonly scaledIn: string[] = [];
  private taken: string[] = [];
  private aborted = false;
  /** How many nodes the cycle may take out of service before their replacements are in. */
  private dip = 0;
  private readonly reclaims: Promise<void>[] = [];

  private constructor(
    readonly group: TestGroup,
    private readonly random: Random,
    private readonly audit: Audit,
    /** A cycle takes longer on a slow AWS, so its events are spread further. */
    private readonly stretch: number,
    private readonly rollback: SeedRollback,
    private readonly gates: GateRun,
    private readonly broken: BrokenRun | undefined,
    private readonly migration?: MigrationRun,
  ) {}

  /** The seed draws how AWS treats its group wherever that is not known, and whether LaunchInstances is allowed. */
  static async create(bench: Bench, seed: number, profile: Profile): Promise<SeedRun> {
    const { aws } = bench.sandbox;
    const name = `seed-${seed}`;
    const switches = drawSwitches(seed);
    aws.setTimings(timingsOf(profile), name);
    aws.setSwitches(switches, name);
    const mayLaunch = new Random(seed, 'permissions').pick([true, true, false]);
    if (!mayLaunch) aws.faults.inject('denied', (call) => call.action === 'LaunchInstances' && isAbout(call, [name]));

    const random = new Random(seed, 'run');
    const nodes = random.between(4, 6);
    const spec = {
      nodes,
      max: random.pick([nodes, nodes + 6]),
      replicas: random.between(3, 6),
      hook: true,
      balancer: random.pick([undefined, ...(Object.keys(BALANCERS) as (keyof typeof BALANCERS)[])]),
    };
    const group = await TestGroup.create(bench, name, spec);
    group.log(JSON.stringify({ ...spec, profile, mayLaunch, ...switches }));
    const broken = await BrokenRun.draw(bench, seed, profile);
    await drawPodSurge(group, seed);
    const [rollback, gates] = [new SeedRollback(group, seed), new GateRun(group, seed)];
    const migration = await MigrationRun.create(bench, seed, profile);
    return new SeedRun(
      group,
      random,
      await group.audit(),
      profile === 'slow' ? 3 : 1,
      rollback,
      gates,
      broken,
      migration,
    );
  }

  /** Throws if a promise was broken. `outages` settles when they are over. */
  async run(outages: Promise<unknown>): Promise<void> {
    await Promise.all([this.runCycle(outages), this.migration?.run(outages), this.broken?.run(outages)]);
  }

  private async runCycle(outages: Promise<unknown>): Promise<void> {
    const { group, random } = this;
    const strategy = random.pick(['Surge', 'Surge', 'Detach', 'TerminateFirst']);
    const concurrency = random.between(1, 2);
    const maxSurge = strategy === 'TerminateFirst' ? undefined : concurrency * random.between(1, 2);
    const events = Array.from({ length: random.between(1, 3) }, () => ({
      wait: random.between(500, 6000),
      kind: random.pick(EVENTS),
      pick: random.between(0, 99),
    }));
    group.log(`cycle: ${JSON.stringify({ strategy, concurrency, maxSurge })}`);
    this.dip = strategy === 'TerminateFirst' ? concurrency : 0;
    await this.rollback.prepare();
    await group.startCycle({ strategy, concurrency, maxSurge, ...(await this.gates.settings()) });
    const gated = this.gates.run(this.taken);
    // Its failure is thrown below, once the events are over.
    gated.catch(() => undefined);
    const rolledBack = this.rollback.duringCycle();
    for (const { wait, kind, pick } of events) {
      await sleep(wait * this.stretch);
      await this.cause(kind, pick);
    }
    await Promise.all([outages, gated, rolledBack, ...this.reclaims]);
    await group.untilIdle();
    await this.verify();
  }

  private async cause(kind: (typeof EVENTS)[number], pick: number): Promise<void> {
    const { group } = this;
    const { aws, env } = group.bench.sandbox;
    const now = aws.group(group.name);
    const serving = now.instances.filter(
      ({ id, lifecycleState }) => lifecycleState === 'InService' && !this.taken.includes(id),
    );
    const instance = serving[pick % serving.length]?.id;
    // A write between the cycle's last read and its own write is lost, as the manual says. That moment is left out.
    const isResizing = now.tags['noderoll.dev/ledger']?.includes(`"from":${now.desired},`) ?? false;
    if (kind === 'pause') {
      group.log('pause');
      await group.signal('pause');
      await sleep(20 * pick);
      group.log('resume');
      await group.signal('resume');
    } else if (kind === 'abort') {
      group.log('abort');
      this.aborted = true;
      await group.signal('abort');
    } else if (kind === 'scale-up') {
      if (now.desired >= now.max || isResizing || now.max !== group.nodes.length + 6) return;
      group.log(`the autoscaler raises desired capacity to ${now.desired + 1}`);
      this.added += 1;
      await aws.call('autoscaling', 'SetDesiredCapacity', {
        AutoScalingGroupName: group.name,
        DesiredCapacity: now.desired + 1,
      });
    } else if (instance !== undefined && this.taken.length < 2) {
      // With no node left beside those that the cycle cordons, the budget would rightly block it until its timeout.
      if (kind === 'scale-in' && (isResizing || now.desired - 1 <= this.dip)) return;
      group.log(`${kind} of ${instance}`);
      if (kind === 'spot') {
        aws.spotInterruption(instance, { queue: env.NODEROLL_QUEUE_URL });
        this.taken.push(instance);
        this.reclaims.push(this.reclaimWhenEmpty(instance));
      } else {
        await this.scaleIn(instance);
      }
    }
  }

  /** AWS may refuse it, as while the Terminate process is suspended. */
  private async scaleIn(instanceId: string): Promise<void> {
    try {
      await this.group.bench.sandbox.scaleIn(instanceId);
      this.taken.push(instanceId);
      this.scaledIn.push(instanceId);
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      this.group.log(`AWS refuses: ${error.message}`);
    }
  }

  /** Spares the run the rest of the two minutes. If the node is never emptied, AWS takes it and the audit says so. */
  private async reclaimWhenEmpty(instanceId: string): Promise<void> {
    const { aws, cluster, until } = this.group.bench.sandbox;
    const isDone = () => {
      const { state, privateDnsName: name } = aws.instance(instanceId);
      const isEmpty =
        cluster.pods.all().every(({ spec }) => spec.nodeName !== name) &&
        aws.targets().every(({ id }) => id !== instanceId);
      return state !== 'running' || (cluster.nodes.get(name)?.spec.unschedulable === true && isEmpty);
    };
    await until(`${instanceId} is empty`, isDone, LONG_WAIT);
    if (aws.instance(instanceId).state === 'running') aws.crash(instanceId);
  }

  private async verify(): Promise<void> {
    const { group } = this;
    const { name } = group;
    const status = await group.outcome();
    const { phase, message, notes } = status;
    group.log([`${phase}: ${message}`, ...notes].join('; '));
    const wasStopped = (this.aborted || this.rollback.started) && phase === 'Aborted';
    if (phase !== 'Successful' && !wasStopped && !this.gates.explains(status))
      throw new Error(`The cycle ended ${phase}`);

    const rolledBack = await this.rollback.finish();
    notes.push(...rolledBack.notes);

    // Where somebody removes capacity that the cycle had added, the cycle errs toward spare capacity, and says so.
    const { desired } = group.bench.sandbox.aws.group(name);
    const theirs = group.nodes.length + this.added - this.scaledIn.length;
    const isNoted = notes.some((note) => /took .* back|not certain/.test(note));
    const suspects = desired > theirs ? this.scaledIn : [];
    const retried = await Promise.all(suspects.map((id) => wasTerminationRetried(group.bench.temporal, id)));
    const spare = isNoted ? this.scaledIn.length : retried.filter(Boolean).length;
    const expected = desired > theirs && desired <= theirs + spare ? desired : theirs;
    await this.audit.assert({
      desired: { [name]: expected },
      capacityDip: { [name]: this.dip + this.taken.length },
      settleMs: 60_000,
      ...rolledBack.allowances,
    });
  }
}
