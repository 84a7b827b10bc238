import type { Bench } from '../bench/harness';
import { reasonOf } from '../model/runtime/text';
import type { Allowances, Audit, SandboxNode } from '../sandbox';
import { drawSwitches, type Profile, timingsOf } from '../sandbox/aws';
import { isHealthy } from '../sandbox/kubernetes/objects';
import { Random } from '../sandbox/random';
import type { Scenario } from './scenarios';
import { LONG_WAIT, TestGroup } from './test-group';

/** Runs share a cluster, so only the brake on a run's own group is left on. */
const ONLY_BROKEN = {
  onlyUnhealthy: true,
  unhealthy: { after: '0s', pace: '0s', maxInZone: '100%', maxInCluster: '100%' },
};
const KEPT_NOTE = /is kept for inspection/;

type Fault = 'dead' | 'sick';

function setFault({ bench: { sandbox } }: TestGroup, { name }: SandboxNode, fault: Fault, isOn = true): Promise<void> {
  if (fault === 'sick') return sandbox.kubelets.setCondition(name, 'KernelDeadlock', isOn ? 'True' : 'False');
  return isOn ? sandbox.kubelets.freeze(name) : sandbox.kubelets.thaw(name);
}

async function addDatabase({ name, bench: { sandbox } }: TestGroup, node: SandboxNode): Promise<void> {
  await sandbox.addStatefulSet({ namespace: name, name: 'db', on: node.name, volumes: true });
}

async function untilDatabaseIsBack({ name, bench: { sandbox } }: TestGroup): Promise<void> {
  await sandbox.until('the database is back', () => sandbox.podsOf(name, 'db').some(isHealthy), LONG_WAIT);
}

/** What dying costs by itself, before noderoll does anything. */
const costOfDeath = (name: string, nodes: SandboxNode[]): Allowances => ({
  dead: nodes.map((node) => node.name),
  budgetsBroken: ['web'],
  capacityDip: { [name]: nodes.length },
});

function deadNode({ hook, keepInstanceFor }: { hook?: boolean; keepInstanceFor?: string }): Scenario {
  return {
    async setUp(group) {
      for (const node of group.nodes) await addDatabase(group, node);
    },
    async begin(group) {
      for (const node of group.nodes) await setFault(group, node, 'dead');
      await group.startCycle({ keepInstanceFor }, undefined, ONLY_BROKEN);
    },
    ends: 'Successful',
    async verify(group) {
      await untilDatabaseIsBack(group);
      return costOfDeath(group.name, group.nodes);
    },
    notes: KEPT_NOTE,
    hook,
  };
}

export const BROKEN_SCENARIOS: Record<string, Scenario> = {
  dead: deadNode({ hook: true }),
  kept: deadNode({ keepInstanceFor: '3s' }),
};

/** Beside a seed's cycle, in a group of its own: a node breaks, or half of the group does and all but one recover. */
export class BrokenRun {
  private constructor(
    private readonly group: TestGroup,
    private readonly random: Random,
    private readonly audit: Audit,
  ) {}

  /** Every other seed has one. */
  static async draw(bench: Bench, seed: number, profile: Profile): Promise<BrokenRun | undefined> {
    const random = new Random(seed, 'broken');
    if (random.pick([true, false])) return undefined;
    const name = `broken-${seed}`;
    bench.sandbox.aws.setTimings(timingsOf(profile), name);
    bench.sandbox.aws.setSwitches(drawSwitches(seed), name);
    const zones = random.pick([['us-east-1a'], ['us-east-1a', 'us-east-1b']]);
    const spec = { nodes: 4, zones, replicas: 2, hook: random.pick([true, false]), balancer: undefined };
    const group = await TestGroup.create(bench, name, spec);
    for (const node of group.nodes.slice(0, 1)) await addDatabase(group, node);
    return new BrokenRun(group, random, await group.audit());
  }

  /** Throws, with its own timeline, if a promise was broken. */
  async run(outages: Promise<unknown>): Promise<void> {
    try {
      await this.breakAndMend(outages);
    } catch (cause) {
      throw new Error([`${this.group.name}: ${reasonOf(cause)}`, ...(await this.group.timeline())].join('\n'), {
        cause,
      });
    }
  }

  private async breakAndMend(outages: Promise<unknown>): Promise<void> {
    const { group, random, audit } = this;
    const { name, nodes, bench } = group;
    const { sandbox } = bench;
    const fault = random.pick<Fault>(['dead', 'dead', 'sick']);
    const broken = nodes.slice(0, random.pick([1, 2]));
    const [victim, ...recovering] = broken;
    const settings = {
      strategy: random.pick(['Surge', 'Surge', 'Detach']),
      keepInstanceFor: random.pick([undefined, '3s']),
    };
    if (!victim) throw new Error('The group has no node');
    group.log(JSON.stringify({ fault, broken: broken.length, ...settings }));
    const persist = (what: string, work: () => Promise<unknown>) =>
      sandbox.until(what, () => work().then(() => true), LONG_WAIT);
    for (const node of broken) await persist('the node is broken', () => setFault(group, node, fault));
    await group.startCycle(settings, undefined, ONLY_BROKEN);

    if (recovering.length > 0) {
      const isBraked = async () => {
        const status = await bench.noderoll.status(group.cycleId);
        return status.kind === 'cycle' && status.reasons?.some(({ kind }) => kind === 'brake');
      };
      await sandbox.until('the brake holds', isBraked, { ...LONG_WAIT, intervalMs: 1000 });
      if (group.instanceIds().length > nodes.length) throw new Error('An instance was launched under a brake');
      group.log('all but one recover');
      for (const node of recovering) await persist('the node is well', () => setFault(group, node, fault, false));
    }
    await outages;
    await group.untilIdle();

    const { phase, message } = await bench.noderoll.status(group.cycleId);
    if (phase !== 'Successful') throw new Error(`The cycle ended ${phase}: ${message}`);
    await untilDatabaseIsBack(group);
    const { replaced } = await audit.assert({ ...(fault === 'dead' && costOfDeath(name, broken)), settleMs: 60_000 });
    if (replaced.join() !== victim.name)
      throw new Error(`It replaced ${replaced.join() || 'nothing'}, not ${victim.name}`);
  }
}
