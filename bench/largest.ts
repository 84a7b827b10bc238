import { MAX_TARGETS, MAX_WINDOW } from '../model/cycle/payload-limits';
import { type Figure, round, withBench } from './harness';
import { addLargeGroup } from './large-group';
import { againstTemporalLimits, peakMegabytes, readHistories } from './usage';

const LONG_WAIT = { timeoutMs: 3_600_000, intervalMs: 5000 };

/** The largest request, with the widest window, against Temporal's limits. It is aborted once a node is replaced. */
export function largest(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll, temporal } = bench;
    await addLargeGroup(sandbox, MAX_TARGETS, ['us-east-1a']);
    const audit = await sandbox.audit({ groups: ['workers'] });

    const { id } = await noderoll.cycle({ groups: ['workers'], concurrency: '100%' });
    await sandbox.until(
      'a node is replaced',
      () => sandbox.proxy.calls.some(({ method }) => method === 'DELETE'),
      LONG_WAIT,
    );
    await noderoll.abort(id);
    await temporal.workflow.getHandle(id).result();

    const { replaced } = await audit.assert();
    const histories = await readHistories(bench, id);
    const detail =
      `${MAX_TARGETS} nodes, ${MAX_WINDOW} at a time, ${replaced.length} replaced before the abort; ` +
      `the worker's peak memory was ${round(peakMegabytes(bench.worker.pid), 0)} MB`;
    return againstTemporalLimits(histories, detail);
  });
}
