import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { Noderoll } from '../client';
import { LARGE_REPLIES } from '../client/temporal';
import { groupBy } from '../model/runtime/lists';
import { type Subprocess, type Sandbox, type SandboxOptions, startSandbox } from '../sandbox';

export const MAIN = join(__dirname, '..', 'cli', 'main.js');

/** One result. Targets are ratios or counts within one run, so that they mean the same on any machine. */
export interface Figure {
  name: string;
  value: number;
  unit: string;
  target?: { atMost: number } | { atLeast: number };
  /** The measurements behind it. */
  detail: string;
}

/** Makes figures that each have an upper limit, and that all come of the same run. */
export const limitsOf =
  (detail: string) =>
  (name: string, value: number, unit: string, atMost: number): Figure => ({
    name,
    value: round(value),
    unit,
    target: { atMost },
    detail,
  });

export interface Bench {
  sandbox: Sandbox;
  noderoll: Noderoll;
  temporal: Client;
  worker: Subprocess;
  startWorker(): Promise<Subprocess>;
  /** Waits for a workflow to succeed, and returns the seconds from its first run's start to its end. */
  secondsOf(id: string): Promise<number>;
}

/** What the Dockerfile sets that bears on the worker's memory. */
const AS_IN_IMAGE = { MALLOC_ARENA_MAX: '2' };

/** Runs `work` against a new sandbox that has no group. */
export async function withSandbox<T>(options: SandboxOptions, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = await startSandbox({ scenario: { groups: [] }, ui: false, ...options });
  return work(sandbox).finally(() => sandbox.stop());
}

/** The same, with one worker. `settings` are the worker's `NODEROLL_*` variables. */
export function withBench<T>(
  options: SandboxOptions,
  settings: Record<string, string>,
  work: (bench: Bench) => Promise<T>,
): Promise<T> {
  return withSandbox(options, (sandbox) => withWorker(sandbox, settings, work));
}

async function withWorker<T>(sandbox: Sandbox, settings: Record<string, string>, work: (bench: Bench) => Promise<T>) {
  const closers: (() => Promise<unknown>)[] = [];
  const startWorker = async () => {
    // Its Kubernetes calls go through the sandbox's proxy, where they can be counted and broken.
    const worker = sandbox.run([MAIN, 'worker'], {
      KUBECONFIG: sandbox.proxy.kubeconfig('worker'),
      ...AS_IN_IMAGE,
      ...settings,
    });
    closers.unshift(() => worker.kill());
    await worker.untilLogged('Worker ready');
    return worker;
  };
  try {
    const worker = await startWorker();
    const noderoll = await Noderoll.connect({ env: sandbox.env, timeoutMs: 60_000 });
    const connection = await Connection.connect({ address: sandbox.temporal.address, channelArgs: LARGE_REPLIES });
    const temporal = new Client({ connection });
    closers.unshift(
      () => noderoll.close(),
      () => temporal.connection.close(),
    );
    const secondsOf = async (id: string) => {
      await temporal.workflow.getHandle(id).result();
      const { phase, message, startedAt, endedAt = '' } = await noderoll.status(id);
      if (phase !== 'Successful') throw new Error(`${id} ended ${phase}: ${message}`);
      return (Date.parse(endedAt) - Date.parse(startedAt)) / 1000;
    };
    return await work({ sandbox, noderoll, temporal, worker, startWorker, secondsOf });
  } finally {
    for (const close of closers) await close();
  }
}

/** Loads the worker's code paths and starts its watches, as in a worker that has been up for a while. */
export async function warmUp({ sandbox, noderoll, ...bench }: Bench): Promise<void> {
  await sandbox.addGroup({ name: 'warm-up', nodes: 0, max: 1 });
  const undo = sandbox.aws.bootTime('warm-up', 100);
  await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', { AutoScalingGroupName: 'warm-up', DesiredCapacity: 1 });
  await sandbox.until('it has joined', () => sandbox.nodesOf('warm-up').length > 0);
  await sandbox.addDeployment({ name: 'warm-up', group: 'warm-up', startMs: 50, stopMs: 50 });
  await bench.secondsOf((await noderoll.cycle({ groups: ['warm-up'] })).id);
  undo();
}

/** A blocked drain also sends evictions, which their budget refuses. */
export const isGrantedEviction = ({ path, status }: { path: string; status?: number }) =>
  path.endsWith('/eviction') && status === 201;

export const round = (value: number, digits = 2) => Number(value.toFixed(digits));

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** `3 DescribeInstances, 1 CreateTags`, the commonest first. */
export function tally(calls: { action: string }[]): string {
  return [...groupBy(calls, ({ action }) => action)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([action, { length }]) => `${length} ${action}`)
    .join(', ');
}
