import { setTimeout as sleep } from 'node:timers/promises';
import { type CycleOptions, type CycleStatus, hasEnded, isHolding, type Status } from '../client';
import { Random } from '../sandbox/random';
import { isAbout } from './calls';
import { LONG_WAIT, type TestGroup } from './test-group';

const GATE = 'alarm';
const FAILURES = ['an alarm that clears', 'an alarm that is overridden', 'an alarm that aborts'] as const;
const TROUBLES = [...FAILURES, 'a source that goes away', 'an alarm that is deleted'] as const;

type Trouble = (typeof TROUBLES)[number];

/** Gives the group an alarm of its own name, in this state. */
async function setAlarm({ bench, name: AlarmName }: TestGroup, StateValue: 'OK' | 'ALARM'): Promise<void> {
  await bench.sandbox.aws.call('cloudwatch', 'PutMetricAlarm', { AlarmName });
  await bench.sandbox.aws.call('cloudwatch', 'SetAlarmState', { AlarmName, StateValue, StateReason: 'chaos' });
}

/** Half of the seeds give their cycle a step and a gate, and the gate some trouble. */
export class GateRun {
  private readonly trouble: Trouble | undefined;
  private readonly waitMs: number;
  private readonly lastsMs: number;
  private readonly failAfter: number;

  constructor(
    private readonly group: TestGroup,
    seed: number,
  ) {
    const random = new Random(seed, 'gates');
    this.trouble = random.pick([...TROUBLES, ...TROUBLES.map(() => undefined)]);
    this.waitMs = random.between(0, 12_000);
    this.lastsMs = random.between(1000, 5000);
    this.failAfter = random.between(1, 3);
  }

  async settings(): Promise<CycleOptions> {
    if (!this.trouble) return {};
    await setAlarm(this.group, 'OK');
    return {
      gates: [{ name: GATE, cloudWatch: { alarms: [this.group.name] }, failAfter: this.failAfter }],
      gateInterval: '1s',
      // The approval keeps the cycle there until the trouble has come.
      steps: [{ nodes: '75%', soak: '2s', approve: true }],
      onGateFailure: this.trouble === 'an alarm that aborts' ? 'Abort' : 'Pause',
    };
  }

  /** Throws if a node starts while the gate holds the cycle. `taken` are the instances that leave by themselves. */
  async run(taken: readonly string[]): Promise<void> {
    const { group, trouble } = this;
    if (!trouble) return;
    await this.statusWhen(({ replacements, progress }) => replacements.length + progress.done > 0);
    await sleep(this.waitMs);
    group.log(`gate: ${trouble}`);
    const mend = await this.cause(trouble);
    const held = await this.statusWhen(({ gates = [], gateFailure }) =>
      this.isFailure ? gateFailure !== undefined : gates.some((gate) => gate.name === GATE && isHolding(gate)),
    );
    await sleep(this.lastsMs);
    const later = await this.statusWhen(() => true);
    const wasPending = (id: string) =>
      held.nodes.some(({ instanceId, phase }) => instanceId === id && isUnstarted(phase));
    const started = later.nodes.find(
      ({ instanceId, phase }) => wasPending(instanceId) && !isUnstarted(phase) && !taken.includes(instanceId),
    );
    if (started) throw new Error(`${started.name} was started while a gate held the cycle`);
    if (later.phase === 'Successful' && held.gates?.some(isHolding)) throw new Error('It succeeded past its gate');

    group.log('gate: the trouble is over');
    await mend();
    // The person on call lets it go on whenever it waits for one.
    await this.statusWhen(async ({ holds = [], gates = [] }) => {
      if (holds.includes('gate') && !gates.some(isHolding)) await group.signal('resume');
      return false;
    });
  }

  /** Whether the cycle was right to fail. */
  explains(status: Status): boolean {
    const failure = status.kind === 'cycle' && status.phase === 'Failed' ? status.gateFailure : undefined;
    return this.isFailure && failure?.gate === GATE && failure.action !== 'Pause';
  }

  private get isFailure(): boolean {
    return FAILURES.some((each) => each === this.trouble);
  }

  /** Returns what ends the trouble. */
  private async cause(trouble: Trouble): Promise<() => unknown> {
    const { group } = this;
    const { aws } = group.bench.sandbox;
    if (trouble === 'a source that goes away') {
      const fault = aws.faults.inject(
        'server-error',
        (call) => call.action === 'DescribeAlarms' && isAbout(call, [group.name]),
      );
      return () => fault.remove();
    }
    if (this.isFailure) await setAlarm(group, 'ALARM');
    else await aws.call('cloudwatch', 'DeleteAlarms', { AlarmNames: [group.name] });
    if (trouble !== 'an alarm that is overridden') return () => setAlarm(group, 'OK');
    return () => group.signal('override', { gate: GATE, reason: 'chaos' });
  }

  /** The first status that passes the test, or the last. */
  private statusWhen(test: (status: CycleStatus) => boolean | Promise<boolean>): Promise<CycleStatus> {
    const { bench, cycleId } = this.group;
    const look = async () => {
      const status = await bench.noderoll.status(cycleId);
      return status.kind === 'cycle' && (hasEnded(status.phase) || (await test(status))) && status;
    };
    return bench.sandbox.until(`${cycleId} has got past its gate`, look, { ...LONG_WAIT, intervalMs: 500 });
  }
}

const isUnstarted = (phase: string) => phase === 'Pending' || phase === 'Detached';
