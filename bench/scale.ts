import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_TARGETS } from '../model/cycle/payload-limits';
import { type Figure, limitsOf, round, tally, warmUp, withBench } from './harness';
import { addLargeGroup } from './large-group';
import { againstTemporalLimits, cpuSeconds, peakMegabytes, readHistories } from './usage';

const BASE_NODES = 100;
const IDLE_MS = 20_000;

type Run = Awaited<ReturnType<typeof measure>>;

/** Cycles 100 nodes and then 1,000, a tenth at a time, to see what grows faster than the fleet. */
export async function scale(): Promise<Figure[]> {
  const small = await measure(BASE_NODES, 3);
  const large = await measure(1000, 3);
  const limit = limitsOf(`at ${large.nodes} nodes`);
  return [
    ...growthOf(small, large),
    limit("The worker's peak memory", large.megabytes, 'MB', 600),
    limit('The longest history', large.longest, 'events', 10_000),
    limit('The largest payload', large.largestPayload / 1024, 'KB', 256),
    { ...limit('AWS calls per node', large.awsCalls / large.nodes, 'calls', 5), detail: large.awsActions },
    limit('An idle worker', large.idleShare * 100, '% of a core', 2),
  ];
}

/** The same up to the largest request, whose tenth is the widest window. */
export async function largestToItsEnd(): Promise<Figure[]> {
  const small = await measure(BASE_NODES, 1);
  const large = await measure(MAX_TARGETS, 1);
  return [
    ...growthOf(small, large),
    limitsOf(`at ${large.nodes} nodes`)("The worker's peak memory", large.megabytes, 'MB', 800),
    ...againstTemporalLimits(large, `at ${large.nodes} nodes, in ${round(large.seconds / 60, 1)} minutes`),
  ];
}

function growthOf(small: Run, large: Run): Figure[] {
  const growth = (name: string, unit: string, of: (run: Run) => number): Figure => {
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
  return [
    growth('time', 's', (run) => run.seconds),
    growth('API calls', 'calls', (run) => run.awsCalls + run.kubeCalls),
    growth('history', 'events', (run) => run.events),
    growth("history's size", 'KB', (run) => run.bytes / 1024),
  ];
}

function measure(nodes: number, podsPerNode: number) {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll, worker } = bench;
    await warmUp(bench);
    await addLargeGroup(sandbox, nodes);
    for (let app = 0; app < nodes / 50; app++) {
      await sandbox.addDeployment({ name: `app-${app}`, group: 'workers', replicas: 50 * podsPerNode });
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
    console.error(`  ${nodes} nodes: ${round(seconds, 0)} s and ${round(megabytes, 0)} MB; the audit finds nothing`);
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
