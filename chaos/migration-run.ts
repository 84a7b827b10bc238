import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench } from '../bench/harness';
import { reasonOf } from '../model/runtime/text';
import type { Audit } from '../sandbox';
import { drawSwitches, type Profile, timingsOf } from '../sandbox/aws';
import { AwsError } from '../sandbox/aws/errors';
import { Random } from '../sandbox/random';
import { isAbout } from './calls';
import { TestGroup } from './test-group';

const EVENTS = ['grow-from', 'grow-to', 'shrink-from', 'shrink-to', 'pause', 'abort'] as const;
/** Both groups have this much room, so that the autoscaler's writes are never refused. */
const MAX = 20;

type Side = 'from' | 'to';

interface Draw {
  nodes: number;
  min: number;
  /** How many nodes the destination has at first. */
  head: number;
  ratio: number;
  concurrency: number;
}

/** A migration between two groups of its own, on both of which the autoscaler acts. One seed in three has one. */
export class MigrationRun {
  private readonly added = { from: 0, to: 0 };
  private readonly removed = { from: 0, to: 0 };
  private aborted = false;

  private constructor(
    private readonly group: TestGroup,
    private readonly draw: Draw,
    private readonly random: Random,
    private readonly audit: Audit,
    private readonly stretch: number,
  ) {}

  static async create(bench: Bench, seed: number, profile: Profile): Promise<MigrationRun | undefined> {
    const random = new Random(seed, 'migration');
    if (random.between(1, 3) > 1) return undefined;
    const { aws } = bench.sandbox;
    const name = `move-${seed}`;
    const names = [name, `${name}-to`];
    const switches = drawSwitches(seed);
    for (const each of names) {
      aws.setTimings(timingsOf(profile), each);
      aws.setSwitches(switches, each);
    }
    const mayLaunch = random.pick([true, true, false]);
    if (!mayLaunch) aws.faults.inject('denied', (call) => call.action === 'LaunchInstances' && isAbout(call, names));
    const nodes = random.between(3, 4);
    const draw = {
      ...{ nodes, min: random.pick([0, 2, nodes]), head: random.between(0, 1) },
      ...{ ratio: random.pick([1, 1, 2, 0.5]), concurrency: random.between(1, 2) },
    };
    const group = await TestGroup.create(bench, name, {
      ...{ nodes, min: draw.min, max: MAX, replicas: 3, hook: true },
      balancer: random.pick([undefined, 'nlb by controller'] as const),
      destination: { nodes: draw.head, max: MAX },
    });
    group.log(JSON.stringify({ ...draw, profile, mayLaunch, ...switches }));
    return new MigrationRun(group, draw, random, await group.audit(draw.ratio), profile === 'slow' ? 3 : 1);
  }

  /** Throws, with its timeline, if a promise was broken. */
  async run(outages: Promise<unknown>): Promise<void> {
    const { group, random, draw } = this;
    const events = Array.from({ length: random.between(2, 4) }, () => ({
      wait: random.between(1000, 7000),
      kind: random.pick(EVENTS),
      pick: random.between(0, 99),
    }));
    try {
      await group.startCycle({ concurrency: draw.concurrency }, draw.ratio);
      for (const { wait, kind, pick } of events) {
        await sleep(wait * this.stretch);
        await this.cause(kind, pick);
      }
      await outages;
      await group.untilIdle();
      await this.verify();
    } catch (cause) {
      throw new Error([`Its migration: ${reasonOf(cause)}`, ...(await group.timeline())].join('\n'), { cause });
    }
  }

  private nameOf(side: Side): string {
    return side === 'from' ? this.group.name : this.group.destination;
  }

  private async cause(kind: (typeof EVENTS)[number], pick: number): Promise<void> {
    const { group } = this;
    group.log(kind);
    if (kind === 'abort') {
      this.aborted = true;
      await group.signal('abort');
    } else if (kind === 'pause') {
      await group.signal('pause');
      await sleep(20 * pick);
      await group.signal('resume');
    } else {
      await this.autoscale(kind.endsWith('from') ? 'from' : 'to', kind.startsWith('grow'), pick);
    }
  }

  private async autoscale(side: Side, grows: boolean, pick: number): Promise<void> {
    const { sandbox } = this.group.bench;
    const { name, desired, tags, instances } = sandbox.aws.group(this.nameOf(side));
    // A write between the migration's last read and its own write is lost, as the manual says.
    if (tags['noderoll.dev/ledger']?.includes(`"from":${desired},`)) return;
    if (grows) {
      this.added[side] += 1;
      const sizes = { AutoScalingGroupName: name, DesiredCapacity: desired + 1 };
      await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', sizes);
      return;
    }
    const serving = instances.filter(({ lifecycleState }) => lifecycleState === 'InService');
    const victim = serving[pick % serving.length];
    // The pods need a node to go to.
    if (!victim || this.removed[side] > 0 || serving.length < 2) return;
    try {
      await sandbox.scaleIn(victim.id);
      this.removed[side] += 1;
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      this.group.log(`AWS refuses: ${error.message}`);
    }
  }

  private async verify(): Promise<void> {
    const { group, added, removed } = this;
    const { nodes, min, head, ratio } = this.draw;
    const { phase, message, notes } = await group.outcome();
    group.log([`${phase}: ${message}`, ...notes].join('; '));
    if (phase !== 'Successful' && !(this.aborted && phase === 'Aborted')) throw new Error(`It ended ${phase}`);

    const [from, to] = [group.bench.sandbox.aws.group(group.name), group.bench.sandbox.aws.group(group.destination)];
    const moved = nodes + added.from - removed.from - from.desired;
    if (moved < 0) throw new Error(`${from.name} has grown to ${from.desired}`);
    const sizeFor = (count: number) => head + added.to - removed.to + Math.ceil(ratio * count);
    // A node that the autoscaler took in mid-drain counts as moved, and a spare that it took is asked for again.
    const tookSpare = notes.some((note) => /took .* back|not certain/.test(note));
    const most = sizeFor(moved + removed.from) + (tookSpare ? removed.to : 0);
    const within = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
    const lowest = phase === 'Successful' ? 0 : Math.min(min, from.desired - added.from);
    await this.audit.assert({
      desired: { [from.name]: from.desired, [to.name]: within(to.desired, sizeFor(moved), most) },
      min: { [from.name]: within(from.min, lowest, min) },
      capacityDip: { [from.name]: removed.from + removed.to / ratio },
      settleMs: 60_000,
    });
  }
}
