import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Bench, type Figure, round, warmUp, withBench } from './harness';

const PODS = 8;
const START_MS = 1000;
const STOP_MS = 500;
/** Each eviction but the first waits for the last one's successor, and the last pod still has to stop. */
const FLOOR = ((PODS - 1) * START_MS + STOP_MS) / 1000;

/** Drains 8 pods under `maxUnavailable: 1`, with noderoll and with kubectl in the same sandbox. */
export function drain(): Promise<Figure[]> {
  return withBench({ podStartMs: START_MS, podStopMs: STOP_MS }, {}, async (bench) => {
    const { noderoll } = bench;
    await warmUp(bench);
    const ours = await timeDrain(bench, 'ours', async (node) => bench.secondsOf((await noderoll.drain(node)).id));
    const kubectl = await timeDrain(bench, 'kubectl', (node) => drainWithKubectl(bench, node));
    const detail = `noderoll ${round(ours, 1)} s, kubectl drain ${round(kubectl, 1)} s, floor ${FLOOR} s`;
    return [
      {
        name: 'Drain, against kubectl',
        value: round(kubectl / ours),
        unit: 'times faster',
        target: { atLeast: 4 },
        detail,
      },
      { name: 'Drain, against its floor', value: round(ours / FLOOR), unit: 'times', target: { atMost: 1.25 }, detail },
    ];
  });
}

/** Returns how many seconds it took. */
export async function drainWithKubectl({ sandbox }: Bench, node: string): Promise<number> {
  const start = Date.now();
  await promisify(execFile)(sandbox.programs.kubectl, ['drain', node], { env: { ...sandbox.env, HOME: sandbox.dir } });
  return (Date.now() - start) / 1000;
}

async function timeDrain({ sandbox }: Bench, name: string, run: (node: string) => Promise<number>): Promise<number> {
  const [[node]] = await Promise.all([sandbox.addGroup({ name, nodes: 2 }), sandbox.addNamespace(name)]);
  if (!node) throw new Error(`${name} has no node`);
  await sandbox.addDeployment({ namespace: name, name: 'web', replicas: PODS, on: node.name });
  await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
  const audit = await sandbox.audit({ groups: [name], namespaces: [name] });
  const seconds = await run(node.name);
  await audit.assert({ cordoned: [node.name], capacityDip: { [name]: 1 } });
  return seconds;
}
