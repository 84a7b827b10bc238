import { type Figure, round, warmUp, withBench } from './harness';

const NODES = 12;
const WIDTH = 3;
const BOOT_MS = 10_000;
const POD_STOP_MS = 2000;
/** Each wave boots and then drains. The pods' start overlaps the next boot. */
const FLOOR = ((NODES / WIDTH) * (BOOT_MS + POD_STOP_MS)) / 1000;

/** A cycle with the worker's default settings, against what the sandbox's delays alone would take. */
export function cycle(): Promise<Figure[]> {
  return withBench({ podStopMs: POD_STOP_MS }, {}, async (bench) => {
    const { sandbox, noderoll } = bench;
    await warmUp(bench);
    await Promise.all([sandbox.addGroup({ name: 'workers', nodes: NODES }), sandbox.addNamespace('shop')]);
    const pods = await sandbox.addDeployment({ namespace: 'shop', name: 'web', group: 'workers', replicas: 3 * NODES });
    sandbox.aws.bootTime('workers', BOOT_MS);
    const audit = await sandbox.audit({ groups: ['workers'], namespaces: ['shop'] });

    const seconds = await bench.secondsOf((await noderoll.cycle({ groups: ['workers'], concurrency: WIDTH })).id);

    const evictions = Object.keys((await audit.assert()).evictions).length;
    const detail = `${NODES} nodes, ${WIDTH} at a time: ${round(seconds, 1)} s, floor ${FLOOR} s; ${evictions} evictions of ${pods.length} pods`;
    return [
      {
        name: 'Cycle, against its floor',
        value: round(seconds / FLOOR),
        unit: 'times',
        target: { atMost: 1.15 },
        detail,
      },
      { name: 'Evictions per pod', value: round(evictions / pods.length), unit: '', target: { atMost: 1.05 }, detail },
    ];
  });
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
    const eviction = await sandbox.until('the drain goes on', () =>
      sandbox.proxy.calls.find(({ path }) => path.endsWith('/eviction')),
    );
    await bench.secondsOf(id);

    const seconds = (Date.parse(eviction.time) - killedAt) / 1000;
    const detail = `the cycle ended ${round((Date.now() - killedAt) / 1000, 1)} s after the kill`;
    return [
      { name: 'Work resumes after kill -9', value: round(seconds, 1), unit: 's', target: { atMost: 15 }, detail },
    ];
  });
}
