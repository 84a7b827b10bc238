import { setTimeout as sleep } from 'node:timers/promises';
import { type Figure, round, tally, warmUp, withBench } from './harness';
import { cpuSeconds, peakMegabytes, readHistories } from './usage';

const SIZES = [100, 1000] as const;
const PODS_PER_NODE = 3;
const IDLE_MS = 20_000;

/** Cycles 100 nodes and then 1,000, a tenth at a time, to see what grows faster than the fleet. */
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
    const megabytes = peakMegabytes(worker.pid);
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
