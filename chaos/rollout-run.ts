import { setTimeout as sleep } from 'node:timers/promises';
import type { Noderoll, RolloutManifest, RolloutPlan, RolloutStatus } from '../client';
import { NoderollError } from '../client/errors';
import { type Audit, until } from '../sandbox';
import { Random } from '../sandbox/random';
import { isAbout, isMutating, wasTurnedDown } from './calls';
import type { Member, SandboxFleet } from './sandbox-fleet';

const SOAK_MS = 6000;
const LONGEST_MS = 600_000;
const EVENTS = [
  ...(['a cluster is down', 'every worker and Temporal are killed', 'Temporal restarts'] as const),
  ...(['a pause', 'a freeze', 'an alarm', 'another image', 'an abort'] as const),
];

const OF_ONE_CLUSTER: (typeof EVENTS)[number][] = ['a cluster is down', 'an alarm', 'another image'];

interface Part {
  member: Member;
  image: string;
  audit: Audit;
}

/** One rollout over three clusters, with drawn trouble, and a person on call who does what its status asks. */
export class RolloutRun {
  readonly timeline: string[] = [];
  private readonly startedAt = Date.now();
  private readonly random: Random;
  private approvedAt = Infinity;
  private aborted = false;

  private constructor(
    private readonly fleet: SandboxFleet,
    private readonly name: string,
    private readonly parts: Part[],
    seed: number,
  ) {
    this.random = new Random(seed, 'rollout');
  }

  static async create(fleet: SandboxFleet, seed: number): Promise<RolloutRun> {
    const name = `roll-${seed}`;
    const equip = async (member: Member): Promise<Part> => {
      const { sandbox } = member;
      await Promise.all([sandbox.addGroup({ name, nodes: 5 }), sandbox.addNamespace(name)]);
      await sandbox.addDeployment({ namespace: name, group: name, name: 'web', replicas: 3 });
      await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
      await sandbox.aws.call('cloudwatch', 'PutMetricAlarm', { AlarmName: name });
      await sandbox.aws.call('cloudwatch', 'SetAlarmState', { AlarmName: name, StateValue: 'OK' });
      const image = await sandbox.publishImage(name);
      return { member, image, audit: await sandbox.audit({ groups: [name], namespaces: [name] }) };
    };
    return new RolloutRun(fleet, name, await Promise.all(fleet.members.map(equip)), seed);
  }

  private get noderoll(): Noderoll {
    return this.fleet.noderoll;
  }

  /** Throws if a promise was broken. */
  async run(): Promise<void> {
    const { random, name } = this;
    const concurrency = random.between(1, 2);
    const events = Array.from({ length: random.between(4, 7) }, () => ({
      ...{ waitMs: random.between(500, 7000), lastsMs: random.between(1000, 12_000) },
      ...{ kind: random.pick(EVENTS), part: random.pick(this.parts) },
    }));
    const manifest = this.manifest(concurrency);
    await this.noderoll.rollouts.start(manifest, { plan: await this.planOfNewImages(manifest) });
    const causing = async () => {
      // An abort would leave nothing for the events after it to strike.
      for (const { kind, waitMs, lastsMs, part } of events.filter((e, at) => e.kind !== 'an abort' || at > 2)) {
        await sleep(waitMs);
        this.log(OF_ONE_CLUSTER.includes(kind) ? `${kind}: ${part.member.name}` : kind);
        await this.cause(kind, part, () => sleep(lastsMs));
      }
    };
    const [status] = await Promise.all([this.attend(), causing()]);
    this.log(`${name} is ${status.phase}: ${status.message}`);
    await this.verify(status, concurrency);
  }

  /** A slow AWS may still show the old version. The person reads the plan, and starts only with the new one. */
  private planOfNewImages(manifest: RolloutManifest): Promise<RolloutPlan> {
    const showsImages = async () => {
      const plan = await this.noderoll.rollouts.plan(manifest);
      const templates = plan.stages.flatMap(({ clusters }) => clusters.map((each) => each.plan?.groups[0]?.template));
      return this.parts.every(({ image }, at) => templates[at]?.includes(image)) && plan;
    };
    return until('the plan shows the new images', showsImages, { timeoutMs: 60_000, intervalMs: 1000 });
  }

  private manifest(concurrency: number): RolloutManifest {
    const { name } = this;
    const [first = '', ...others] = this.parts.map(({ member }) => member.name);
    const gates = [{ name: 'alarm', cloudWatch: { alarms: [name] } }];
    const request = { nodeGroupName: name, onlyStale: true, cycleSettings: { gates, gateInterval: '1s' } };
    const stages = [
      { name: 'first', clusters: [first], soak: `${SOAK_MS}ms` },
      { name: 'second', clusters: others, concurrency, approve: true },
    ];
    return { apiVersion: 'noderoll.dev/v1', kind: 'Rollout', metadata: { name }, spec: { request, stages } };
  }

  private async cause(kind: (typeof EVENTS)[number], { member }: Part, last: () => Promise<void>): Promise<void> {
    const { fleet, name, noderoll } = this;
    const { aws } = member.sandbox;
    const setAlarm = (StateValue: string) => aws.call('cloudwatch', 'SetAlarmState', { AlarmName: name, StateValue });
    switch (kind) {
      case 'a cluster is down':
        return fleet.without({ workers: [member] }, last);
      case 'every worker and Temporal are killed':
        return fleet.without({ workers: fleet.members, temporal: true }, last);
      case 'Temporal restarts':
        return fleet.without({ temporal: true }, () => sleep(500));
      case 'a pause':
        if (!(await this.tried(noderoll.rollouts.pause(name)))) return;
        await last();
        return this.untilTaken(
          () => noderoll.rollouts.resume(name),
          ({ waits }) => waits[0]?.kind !== 'paused',
        );
      case 'a freeze':
        await noderoll.clusters.freeze();
        await last();
        while ((await noderoll.clusters.unfreeze()).some(({ problem }) => problem)) await sleep(500);
        return;
      case 'an alarm':
        await setAlarm('ALARM');
        await last();
        await setAlarm('OK');
        return;
      case 'another image':
        await member.sandbox.publishImage(name);
        await last();
        await aws.call('autoscaling', 'UpdateAutoScalingGroup', {
          ...{ AutoScalingGroupName: name, LaunchTemplate: { LaunchTemplateName: name, Version: '2' } },
        });
        return;
      case 'an abort':
        this.aborted = true;
        return this.untilTaken(
          () => noderoll.rollouts.abort(name),
          ({ phase }) => phase === 'Healing',
        );
    }
  }

  private async untilTaken(send: () => Promise<unknown>, isMoot: (status: RolloutStatus) => boolean): Promise<void> {
    for (;;) {
      const status = await this.status();
      if (status && (status.endedAt !== undefined || isMoot(status))) return;
      if (status && (await this.tried(send()))) return;
      await sleep(500);
    }
  }

  /** The person on call, until the rollout has ended. */
  private async attend(): Promise<RolloutStatus> {
    const { name, noderoll } = this;
    let message = '';
    while (Date.now() < this.startedAt + LONGEST_MS) {
      await sleep(700);
      const status = await this.status();
      if (!status) continue;
      if (status.endedAt) return status;
      if (status.message !== message) this.log(`  ${status.message}`);
      message = status.message;
      if (status.waits[0]?.kind === 'approval') {
        this.approvedAt = Math.min(this.approvedAt, Date.now());
        await this.tried(noderoll.rollouts.resume(name));
      }
      // A retry that comes while the trouble lasts would only use up the cluster's tries.
      if (status.waits.some(({ kind }) => kind === 'changed')) continue;
      for (const wait of status.waits) {
        if (wait.kind === 'failed' && Date.now() > Date.parse(wait.since ?? '') + 6000) {
          await this.tried(noderoll.rollouts.retry(name, wait.cluster, { reason: 'chaos' }));
        }
        if (wait.kind === 'cycle' && wait.blocked) await this.tried(noderoll.resume(wait.cycle));
      }
    }
    throw new Error(`It has not ended: ${JSON.stringify(await this.status())}`);
  }

  private async verify(status: RolloutStatus, concurrency: number): Promise<void> {
    const { name, parts } = this;
    const { phase, stages } = status;
    if (phase !== 'Successful' && !(this.aborted && phase === 'Aborted')) throw new Error(`It ended ${phase}`);
    const { cycles } = await this.noderoll.rollouts.report(name);
    const running = cycles.find(({ endedAt }) => endedAt === undefined);
    if (running) throw new Error(`${running.id} has outlasted its rollout`);

    const [first, ...later] = parts;
    const isFirst = ({ id }: { id: string }) => id.startsWith(`cycle/${first?.member.name ?? ''}/`);
    const soakedAt = Math.max(...cycles.filter(isFirst).map(({ endedAt = '' }) => Date.parse(endedAt))) + SOAK_MS;
    for (const { member } of later) {
      const write = member.sandbox.aws.calls.find(
        (call) => isMutating(call) && !wasTurnedDown(call) && isAbout(call, [name]),
      );
      if (write && Date.parse(write.time) < Math.max(soakedAt, this.approvedAt))
        throw new Error(`${member.name} got ${write.action} before the soak and the approval`);
    }
    const second = cycles.filter((each) => !isFirst(each));
    const atOnce = ({ startedAt: at }: { startedAt: string }) =>
      second.filter(({ startedAt, endedAt = '' }) => startedAt <= at && at < endedAt).length;
    if (second.some((each) => atOnce(each) > concurrency)) throw new Error(`More than ${concurrency} ran at once`);

    const done = stages.flatMap(({ clusters }) => clusters).filter((cluster) => cluster.phase === 'Done');
    if (phase === 'Successful' && done.length < parts.length) throw new Error('It succeeded with a cluster not done');
    for (const { member, image, audit } of parts) {
      const { aws } = member.sandbox;
      const other = aws.group(name).instances.find(({ id }) => aws.instance(id).image !== image);
      if (other && done.some((cluster) => cluster.name === member.name))
        throw new Error(`${member.name} is done, and ${other.id} does not run the image that was fixed`);
      await audit.assert({ settleMs: 60_000 });
    }
  }

  private status(): Promise<RolloutStatus | undefined> {
    return this.noderoll.rollouts.status(this.name).catch(ignoreOurs);
  }

  /** Whether a command was taken. It may be refused, and Temporal or the workers may be away. */
  private async tried(command: Promise<unknown>): Promise<boolean> {
    return (await command.then(() => true, ignoreOurs)) ?? false;
  }

  private log(line: string): void {
    this.timeline.push(`${((Date.now() - this.startedAt) / 1000).toFixed(1).padStart(6)}s  ${line}`);
  }
}

function ignoreOurs(error: unknown): undefined {
  if (!(error instanceof NoderollError)) throw error;
  return undefined;
}
