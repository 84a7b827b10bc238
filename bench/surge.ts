import { type Bench, type Figure, round, warmUp, withBench } from './harness';

const WAVES = 8;
const WIDTH = 2;
/** Both the boot and the drain. */
const STEP_MS = 6000;

/** Cycles the same group with `maxSurge` at `concurrency` and at twice that, when boot and drain take equally long. */
export function surge(): Promise<Figure[]> {
  return withBench({}, { NODEROLL_POLL_INTERVAL: '500ms' }, async (bench) => {
    await warmUp(bench);
    const plain = await timeCycle(bench, 'plain', WIDTH);
    const ahead = await timeCycle(bench, 'ahead', 2 * WIDTH);
    const detail = `${WAVES} waves of ${WIDTH}, boot and drain ${STEP_MS / 1000} s: ${round(plain, 1)} s against ${round(ahead, 1)} s`;
    return [
      {
        name: 'maxSurge at twice concurrency',
        value: round(plain / ahead),
        unit: 'times faster',
        target: { atLeast: 1.5 },
        detail,
      },
    ];
  });
}

async function timeCycle(bench: Bench, name: string, maxSurge: number): Promise<number> {
  const { sandbox, noderoll } = bench;
  const [nodes] = await Promise.all([sandbox.addGroup({ name, nodes: WAVES * WIDTH }), sandbox.addNamespace(name)]);
  await Promise.all(
    nodes.map((node, at) => sandbox.addPod({ namespace: name, name: `pod-${at}`, on: node.name, stopMs: STEP_MS })),
  );
  sandbox.aws.bootTime(name, STEP_MS);
  const audit = await sandbox.audit({ groups: [name], namespaces: [name] });
  const seconds = await bench.secondsOf((await noderoll.cycle({ groups: [name], concurrency: WIDTH, maxSurge })).id);
  await audit.assert();
  return seconds;
}
