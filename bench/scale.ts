import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../model/lists';
import { type Bench, type Figure, round, tally, warmUp, withBench } from './harness';

const SIZES = [100, 1000] as const;
const PODS_PER_NODE = 3;
const IDLE_MS = 20_000;

/** Cycles 100 nodes and then 1,000, a tenth at a time, to see what grows faster than the fleet. It reads Linux's /proc. */
export async function scale(): Promise<Figure[]> {
  const small = await measure(SIZES[0]);
  const large = await measure(SIZES[1]);
  const growth = (name: string, unit: string, of: (run: typeof small) => number): Figure => {
    const [before, after] = [of(small) / small.nodes, of(large) / large.nodes];
    const detail = `${round(before)} ${unit} a node at ${small.nodes} nodes, ${round(after)} at ${large.nodes}`;
    return {
      name: `Growth of ${name} per node`,
      value: round(after / before),
      unit: 'times',
      target: { atMost: 1.3 },
      detail,
    };
  };
  const limit = (name: string, value: number, unit: string, atMost: number): Figure => {
    return { name, value: round(value), unit, target: { atMost }, detail: `at ${large.nodes} nodes` };
  };
  return [
    growth('time', 's', (run) => run.seconds),
    growth('API calls', 'calls', (run) => run.awsCalls + run.kubeCalls),
    growth('history', 'events', (run) => run.events),
    growth("history's size", 'KB', (run) => run.bytes / 1024),
    limit("The worker's peak memory", large.megabytes, 'MB', 600),
    limit('The longest history', large.longest, 'events', 10_000),
    limit('The largest payload', large.largestPayload / 1024, 'KB', 256),
    { ...limit('AWS calls per node', large.awsCalls / large.nodes, 'calls', 5), detail: large.awsActions },
    limit('An idle worker', large.idleShare * 100, '% of a core', 2),
  ];
}

function measure(nodes: number) {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll, worker } = bench;
    await warmUp(bench);
    await sandbox.addGroup({ name: 'workers', nodes });
    for (let app = 0; app < nodes / 50; app++) {
      await sandbox.addDeployment({ name: `app-${app}`, group: 'workers', replicas: 50 * PODS_PER_NODE });
    }
    const audit = await sandbox.audit({ groups: ['workers'] });
    const before = { aws: sandbox.aws.calls.length, kube: sandbox.proxy.calls.length };

    const { id } = await noderoll.cycle({ groups: ['workers'], concurrency: '10%' });
    const seconds = await bench.secondsOf(id);

    const calls = {
      awsCalls: sandbox.aws.calls.length - before.aws,
      awsActions: tally(sandbox.aws.calls.slice(before.aws)),
      kubeCalls: sandbox.proxy.calls.length - before.kube,
    };
    await audit.assert();
    const megabytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${worker.pid}/status`, 'utf8'))?.[1]) / 1024;
    const histories = await readHistories(bench, id);
    const busyBefore = cpuSeconds(worker.pid);
    await sleep(IDLE_MS);
    return {
      nodes,
      seconds,
      megabytes,
      ...calls,
      ...histories,
      idleShare: (cpuSeconds(worker.pid) - busyBefore) / (IDLE_MS / 1000),
    };
  });
}

/** Events are counted for every run. Payloads are read from the cycle's runs, the only ones that grow with the fleet. */
async function readHistories({ temporal }: Bench, cycleId: string) {
  const lengths: number[] = [];
  let [bytes, largestPayload] = [0, 0];
  for await (const run of temporal.workflow.list({ query: "NoderollGroup = 'workers'" })) {
    lengths.push(run.historyLength);
    bytes += run.historySize ?? 0;
    if (run.workflowId !== cycleId) continue;
    JSON.stringify(await temporal.workflow.getHandle(cycleId, run.runId).fetchHistory(), (key, value: unknown) => {
      if (key === 'data' && typeof value === 'string')
        largestPayload = Math.max(largestPayload, (value.length * 3) / 4);
      return value;
    });
  }
  return { events: sum(lengths), bytes, longest: Math.max(...lengths), largestPayload };
}

function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / Number(execFileSync('getconf', ['CLK_TCK']));
}
