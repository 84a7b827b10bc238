import { MAX_TARGETS, MAX_WINDOW } from '../model/sizes';
import { type Figure, round, withBench } from './harness';
import { peakMegabytes, readHistories } from './usage';

const PATIENCE = { timeoutMs: 3_600_000, intervalMs: 5000 };
const STEP = 500;

/** The largest request, with the widest window, against Temporal's limits. It is aborted once a node is replaced. */
export function largest(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll, temporal } = bench;
    await sandbox.addGroup({ name: 'workers', nodes: 0, max: MAX_TARGETS, zones: ['us-east-1a'] });
    for (let size = STEP; size <= MAX_TARGETS; size += STEP) {
      const params = { AutoScalingGroupName: 'workers', DesiredCapacity: size };
      await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', params);
      const hasJoined = () => sandbox.cluster.nodes.all().filter(({ spec }) => !spec.taints?.length).length === size;
      await sandbox.until(`${size} nodes have joined`, hasJoined, { ...PATIENCE, intervalMs: 500 });
    }
    const audit = await sandbox.audit({ groups: ['workers'] });

    const { id } = await noderoll.cycle({ groups: ['workers'], concurrency: '100%' });
    await sandbox.until(
      'a node is replaced',
      () => sandbox.proxy.calls.some(({ method }) => method === 'DELETE'),
      PATIENCE,
    );
    await noderoll.abort(id);
    await temporal.workflow.getHandle(id).result();

    const { replaced } = await audit.assert();
    const { largestPayload, largestHistory, longest } = await readHistories(bench, id);
    const detail =
      `${MAX_TARGETS} nodes, ${MAX_WINDOW} at a time, ${replaced.length} replaced before the abort; ` +
      `the worker's peak memory was ${round(peakMegabytes(bench.worker.pid), 0)} MB`;
    const limit = (name: string, value: number, unit: string, atMost: number): Figure => {
      return { name: `${name} of the largest cycle`, value: round(value, 0), unit, target: { atMost }, detail };
    };
    return [
      limit('The largest payload', largestPayload / 1024, 'KB', 2048),
      limit('The longest history', longest, 'events', 51_200),
      limit('The largest history', largestHistory / 2 ** 20, 'MB', 50),
    ];
  });
}
