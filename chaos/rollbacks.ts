import { setTimeout as sleep } from 'node:timers/promises';
import { type Allowances, runsOn } from '../sandbox';
import { longest, timingsOf } from '../sandbox/aws';
import { Random } from '../sandbox/random';
import { isAbout } from './calls';
import type { Scenario } from './scenarios';
import { LONG_WAIT, type TestGroup } from './test-group';

/** From now on, the pods crash on every instance of the group's latest image. */
async function breakLatestImage({ name, bench: { sandbox } }: TestGroup): Promise<void> {
  const asked = { LaunchTemplateName: name, Versions: ['$Latest'] };
  const { LaunchTemplateVersions: [latest] = [] } = await sandbox.aws.call(
    'ec2',
    'DescribeLaunchTemplateVersions',
    asked,
  );
  sandbox.kubelets.when(runsOn(latest?.LaunchTemplateData?.ImageId ?? ''), { state: 'crashing' });
}

/** Straight through Temporal, which takes work also while no worker is there. */
async function startRollback({ bench, cycleId, rollbackId }: TestGroup): Promise<void> {
  const options = {
    workflowId: rollbackId,
    taskQueue: 'noderoll/sandbox',
    args: [{ kind: 'Rollback', cycle: cycleId }],
  };
  const start = () =>
    bench.temporal.workflow.start('cycleNodes', { ...options, workflowIdConflictPolicy: 'USE_EXISTING' });
  await bench.sandbox.until('Temporal takes the call', start, LONG_WAIT);
}

/** Throws unless the group is back on its first version. Returns what the audit is to allow for that. */
async function verifyRolledBack({ name, rollbackId, bench: { sandbox, noderoll } }: TestGroup): Promise<Allowances> {
  const { phase, message } = await noderoll.status(rollbackId);
  if (phase !== 'Successful') throw new Error(`The rollback ended ${phase}: ${message}`);
  const { instances, tags } = sandbox.aws.group(name);
  const left = instances.find((each) => each.tags['aws:ec2launchtemplate:version'] !== '1');
  if (left) throw new Error(`The rollback has left ${left.id} on the rejected version`);
  const { AutoScalingGroups: [group] = [] } = await sandbox.aws.call('autoscaling', 'DescribeAutoScalingGroups', {
    AutoScalingGroupNames: [name],
  });
  const { LaunchTemplateId = '', Version } = group?.LaunchTemplate ?? {};
  const tag = `noderoll.dev/pin/${LaunchTemplateId}`;
  if (Version !== '1' || !tags[tag]?.includes('"was":"$Latest"'))
    throw new Error(`${name} is at version ${Version ?? ''}, with the pin ${tags[tag] ?? 'missing'}`);
  return { changed: { [name]: [tag] }, podsCrash: true };
}

/** A cycle lists its nodes before it claims their group, and may end in between. */
const wasClaimed = ({ name, bench }: TestGroup) =>
  bench.sandbox.aws.calls.some((call) => isAbout(call, [name]) && isAbout(call, ['noderoll.dev/cycle']));

/** For a rollback that came before its cycle had claimed the group. */
async function verifyStopped({ cycleId, bench: { noderoll } }: TestGroup): Promise<void> {
  const { phase, nodes } = await noderoll.status(cycleId);
  if (phase !== 'Aborted' || nodes.some((node) => node.phase === 'Done'))
    throw new Error(`The rollback pinned nothing, though its cycle had begun. That ended ${phase}`);
}

export const ROLLBACK_SCENARIOS: Record<string, Scenario> = {
  rollback: {
    nodes: 2,
    async setUp(group) {
      const { sandbox, noderoll } = group.bench;
      // Either node may be the canary, so both have the same pods.
      const app = { namespace: group.name, name: 'api' };
      await sandbox.addDeployment({ ...app, replicas: 2, on: group.nodes[1]?.name });
      await sandbox.addBudget({ ...app, maxUnavailable: 1 });
      await sandbox.publishImage(group.name);
      const steps = [{ nodes: 1, approve: true }];
      await group.startCycle({ steps, gateInterval: '1s', onGateFailure: 'Rollback' });
      const waits = async () => 'awaitingApproval' in (await noderoll.status(group.cycleId));
      await sandbox.until('the canary is done', waits, { ...LONG_WAIT, intervalMs: 500 });
    },
    begin: breakLatestImage,
    ends: 'Failed',
    verify: verifyRolledBack,
  },
};

/** Whether a seed's cycle is rolled back: while it runs, or after its end, once its image has broken every pod. */
export class SeedRollback {
  started = false;
  private readonly when: 'never' | 'running' | 'ended';
  private readonly waitMs: number;

  constructor(
    private readonly group: TestGroup,
    seed: number,
  ) {
    const random = new Random(seed, 'rollback');
    this.when = random.pick(['never', 'never', 'never', 'running', 'ended'] as const);
    this.waitMs = random.between(0, 8000);
  }

  /**
   * Before the cycle starts. EC2 has no current read of a template, so no answer may be older than the image: a cycle
   * that began on the version before it would pause for a person.
   */
  async prepare(): Promise<void> {
    if (this.when === 'never') return;
    await this.group.bench.sandbox.publishImage(this.group.name);
    await sleep(longest(timingsOf('slow').readLagMs) + 500);
  }

  /** Beside the cycle and whatever else happens to it. */
  async duringCycle(): Promise<void> {
    if (this.when !== 'running') return;
    if (await this.hasBegun()) await sleep(this.waitMs).then(() => this.start());
  }

  /** Once the cycle has ended, and the group is idle. Throws if a rollback has not done its work. */
  async finish(): Promise<{ allowances?: Allowances; notes: string[] }> {
    const { group } = this;
    if (this.when === 'ended' && wasClaimed(group)) {
      await breakLatestImage(group);
      await this.start();
      await group.untilIdle();
    }
    if (!this.started) return { notes: [] };
    const status = await group.bench.noderoll.status(group.rollbackId);
    const { phase, message, notes } = status;
    group.log([message, ...notes].join('; '));
    // The cycle had ended by itself, and left nothing to roll back.
    if (phase === 'Failed' && !wasClaimed(group)) return { notes };
    if (phase === 'Successful' && !('rollback' in status)) return verifyStopped(group).then(() => ({ notes }));
    return { allowances: await verifyRolledBack(group), notes };
  }

  private async start(): Promise<void> {
    this.group.log('rollback');
    this.started = true;
    await startRollback(this.group);
  }

  private async hasBegun(): Promise<boolean> {
    const { sandbox, noderoll } = this.group.bench;
    const known = async () => {
      const status = await noderoll.status(this.group.cycleId);
      return (status.nodes.length > 0 || status.endedAt !== undefined) && status;
    };
    const { nodes } = await sandbox.until('the cycle has chosen its nodes', known, { ...LONG_WAIT, intervalMs: 500 });
    return nodes.length > 0;
  }
}
