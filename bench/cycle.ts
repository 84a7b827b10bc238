import type { Pod, Sandbox } from '../sandbox';
import { type Figure, isGrantedEviction, MAIN, round, warmUp, withBench } from './harness';

const NODES = 12;
export const WIDTH = 3;
const BOOT_MS = 10_000;
export const POD_STOP_MS = 2000;
/** Each wave boots and then drains. The pods' start overlaps the next boot. */
const FLOOR = ((NODES / WIDTH) * (BOOT_MS + POD_STOP_MS)) / 1000;

/** The command `cycle` from its start to its exit, with the default settings, against what the sandbox's delays alone would take. */
export function cycle(): Promise<Figure[]> {
  return withBench({ podStopMs: POD_STOP_MS }, {}, async (bench) => {
    const { sandbox } = bench;
    await warmUp(bench);
    const pods = await addGroupToCycle(sandbox);
    const audit = await sandbox.audit({ groups: ['workers'], namespaces: ['shop'] });

    const start = Date.now();
    await runCycleCommand(sandbox, '--name', 'bench', '--concurrency', `${WIDTH}`);
    const seconds = (Date.now() - start) / 1000;
    const inWorkflow = await bench.secondsOf('cycle/sandbox/bench');

    const evictions = Object.keys((await audit.assert()).evictions).length;
    const detail = `${NODES} nodes, ${WIDTH} at a time: ${round(seconds, 1)} s, of which ${round(inWorkflow, 1)} s in the workflow; floor ${FLOOR} s; ${evictions} evictions of ${pods.length} pods`;
    return [
      {
        name: 'Cycle, against its floor',
        value: round(seconds / FLOOR),
        unit: 'times',
        target: { atMost: 1.1 },
        detail,
      },
      { name: 'Evictions per pod', value: round(evictions / pods.length), unit: '', target: { atMost: 1.05 }, detail },
    ];
  });
}

/** Adds the group `workers`, and returns its pods, which are in the namespace `shop`. */
export async function addGroupToCycle(sandbox: Sandbox): Promise<Pod[]> {
  await Promise.all([sandbox.addGroup({ name: 'workers', nodes: NODES }), sandbox.addNamespace('shop')]);
  sandbox.aws.bootTime('workers', BOOT_MS);
  return sandbox.addDeployment({ namespace: 'shop', name: 'web', group: 'workers', replicas: 3 * NODES });
}

export async function runCycleCommand(sandbox: Sandbox, ...flags: string[]): Promise<void> {
  const command = sandbox.run([MAIN, 'cycle', 'workers', '--yes', ...flags]);
  if ((await command.exited) !== 0) throw await command.exitError();
}

/** From `kill -9` in mid-drain, with a second worker polling, to that worker's first eviction. */
export function recovery(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll } = bench;
    const [node] = await sandbox.addGroup({ name: 'workers', nodes: 1 });
    await sandbox.addDeployment({ name: 'web', on: node?.name });
    await sandbox.addBudget({ name: 'web', minAvailable: 1 });
    const { id } = await noderoll.cycle({ groups: ['workers'] });
    for await (const { nodes } of noderoll.follow(id)) if (nodes.some(({ blocked }) => blocked)) break;
    await bench.startWorker();

    await bench.worker.kill();
    const killedAt = Date.now();
    await sandbox.kube.patch('/apis/policy/v1/namespaces/default/poddisruptionbudgets/web', {
      spec: { minAvailable: 0 },
    });
    const eviction = await sandbox.until('the drain goes on', () => sandbox.proxy.calls.find(isGrantedEviction));
    await bench.secondsOf(id);

    const seconds = (Date.parse(eviction.time) - killedAt) / 1000;
    const detail = `the cycle ended ${round((Date.now() - killedAt) / 1000, 1)} s after the kill`;
    return [
      { name: 'Work resumes after kill -9', value: round(seconds, 1), unit: 's', target: { atMost: 15 }, detail },
    ];
  });
}
