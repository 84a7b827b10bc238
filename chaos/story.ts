import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench } from '../bench/harness';
import type { Audit } from '../sandbox';
import { Random } from './random';
import { PATIENCE, Site } from './site';

const EVENTS = ['scale-in', 'scale-in', 'scale-up', 'spot', 'pause', 'pause', 'abort'] as const;

/** One seed's fleet: a cycle, and what AWS, the autoscaler and a person do to the group meanwhile. */
export class Story {
  private added = 0;
  private removed = 0;
  private taken: string[] = [];
  private aborted = false;
  private readonly reclaims: Promise<void>[] = [];

  private constructor(
    readonly site: Site,
    private readonly random: Random,
    private readonly audit: Audit,
  ) {}

  static async begin(bench: Bench, seed: number): Promise<Story> {
    const random = new Random(seed, 'story');
    const nodes = random.between(4, 6);
    const spec = {
      nodes,
      max: random.pick([nodes, nodes + 6]),
      replicas: random.between(3, 6),
      hook: true,
      balancer: random.pick([true, false]),
    };
    const site = await Site.build(bench, `seed-${seed}`, spec);
    site.log(JSON.stringify(spec));
    return new Story(site, random, await site.audit());
  }

  /** Throws if a promise was broken. `calm` settles when the outages are over. */
  async play(calm: Promise<unknown>): Promise<void> {
    const { site, random } = this;
    const strategy = random.pick(['Surge', 'Surge', 'Detach', 'TerminateFirst']);
    const concurrency = random.between(1, 2);
    const maxSurge = strategy === 'TerminateFirst' ? undefined : concurrency * random.between(1, 2);
    const events = Array.from({ length: random.between(1, 3) }, () => ({
      wait: random.between(500, 6000),
      kind: random.pick(EVENTS),
      victim: random.between(0, 99),
    }));
    site.log(`cycle: ${JSON.stringify({ strategy, concurrency, maxSurge })}`);
    await site.startCycle({ strategy, concurrency, maxSurge });
    for (const { wait, kind, victim } of events) {
      await sleep(wait);
      await this.happen(kind, victim);
    }
    await Promise.all([calm, ...this.reclaims]);
    await site.untilQuiet();
    await this.judge(strategy === 'TerminateFirst' ? concurrency : 0);
  }

  private async happen(kind: (typeof EVENTS)[number], pick: number): Promise<void> {
    const { site } = this;
    const { aws, env } = site.bench.sandbox;
    const group = aws.group(site.name);
    const serving = group.instances.filter(
      ({ id, lifecycleState }) => lifecycleState === 'InService' && !this.taken.includes(id),
    );
    const victim = serving[pick % serving.length]?.id;
    if (kind === 'pause') {
      site.log('pause');
      await site.signal('pause');
      await sleep(20 * pick);
      site.log('resume');
      await site.signal('resume');
    } else if (kind === 'abort') {
      site.log('abort');
      this.aborted = true;
      await site.signal('abort');
    } else if (kind === 'scale-up') {
      // A write between the cycle's last read and its own write is lost, as the manual says. That moment is left out.
      const isResizing = group.tags['noderoll.dev/ledger']?.includes(`"from":${group.desired},`);
      if (group.desired >= group.max || isResizing || group.max !== site.nodes.length + 6) return;
      site.log(`the autoscaler raises desired capacity to ${group.desired + 1}`);
      this.added += 1;
      await aws.call('autoscaling', 'SetDesiredCapacity', {
        AutoScalingGroupName: site.name,
        DesiredCapacity: group.desired + 1,
      });
    } else if (victim !== undefined && this.taken.length < 2) {
      if (kind === 'scale-in' && group.tags['noderoll.dev/ledger']?.includes(`"from":${group.desired},`)) return;
      site.log(`${kind} of ${victim}`);
      this.taken.push(victim);
      if (kind === 'spot') {
        aws.spotInterruption(victim, { queue: env.NODEROLL_QUEUE_URL });
        this.reclaims.push(this.reclaimWhenEmpty(victim));
        return;
      }
      this.removed += 1;
      await site.bench.sandbox.scaleIn(victim);
    }
  }

  /** Spares the run the rest of the two minutes. If the node is never emptied, AWS takes it and the audit says so. */
  private async reclaimWhenEmpty(instanceId: string): Promise<void> {
    const { aws, cluster, until } = this.site.bench.sandbox;
    const isDone = () => {
      const { state, privateDnsName: name } = aws.instance(instanceId);
      const isEmpty =
        cluster.pods.all().every(({ spec }) => spec.nodeName !== name) &&
        aws.targets().every(({ id }) => id !== instanceId);
      return state !== 'running' || (cluster.nodes.get(name)?.spec.unschedulable === true && isEmpty);
    };
    await until(`${instanceId} is empty`, isDone, PATIENCE);
    if (aws.instance(instanceId).state === 'running') aws.crash(instanceId);
  }

  private async judge(dip: number): Promise<void> {
    const { site } = this;
    const { name } = site;
    const { phase, message, notes } = await site.outcome();
    site.log([`${phase}: ${message}`, ...notes].join('; '));
    if (phase !== 'Successful' && !(this.aborted && phase === 'Aborted')) throw new Error(`The cycle ended ${phase}`);

    // Where somebody removes capacity that the cycle had added, the cycle errs toward spare capacity, and says so.
    const { desired } = site.bench.sandbox.aws.group(name);
    const theirs = site.nodes.length + this.added - this.removed;
    const confessed = notes.some((note) => /took .* back|not certain/.test(note));
    const expected = confessed && desired > theirs && desired <= theirs + this.removed ? desired : theirs;
    await this.audit.assert({
      desired: { [name]: expected },
      capacityDip: { [name]: dip + this.taken.length },
      settleMs: 60_000,
    });
  }
}
