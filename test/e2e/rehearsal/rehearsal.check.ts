import { join } from 'node:path';
import { chunk, range } from 'es-toolkit';
import { useRig } from '../../support/rig';
import { build, draw } from '../plan/draw';
import { noderoll, rehearse } from './support';

// `SEEDS=17` runs one seed, and `SEEDS=41-80` others.
const [first, last = first] = (process.env.SEEDS ?? '1-40').split('-').map(Number);
/** Each snapshot holds the clusters of the seeds before it too, so a sandbox serves only so many. */
const SEEDS_IN_A_SANDBOX = 8;
/** The cycle itself is judged by nothing but its own timeouts. */
const TIMEOUTS = { cyclingTimeout: '30s', workloadTimeout: '30s', scaleUpTimeout: '30s' };
const outcomes = {};

describe.each(chunk(range(first, last + 1), SEEDS_IN_A_SANDBOX).map((seeds) => [seeds]))('seeds %j', (seeds) => {
  const rig = useRig({}, { plainScores: true });

  test.concurrent.each(seeds)(
    'the rehearsal and the cycle end the same way on the cluster of seed %i',
    async (seed) => {
      const drawn = draw(seed);
      const stage = await rig.stage(`seed-${seed}`, { nodes: drawn.nodes, zones: drawn.zones });
      // Where the seed asks for a drain or a retirement, its whole group is cycled all the same.
      const { strategy = seed % 3 === 0 ? 'TerminateFirst' : 'Surge', podSurge } = drawn.work;
      if (podSurge) await rig.grant({ rbac: { podSurge: [stage.name] } });
      await build(rig, stage, drawn);
      const file = join(rig.sandbox.dir, `${stage.name}.yaml`);
      expect(await noderoll(['snapshot', stage.name, '-o', file], rig.sandbox.env)).toMatchObject({ code: 0 });

      const flags = ['--concurrency', '1', '--strategy', strategy, ...(podSurge ? ['--pod-surge'] : [])];
      const [{ code, report }, real] = await Promise.all([
        rehearse([stage.name, '--from', file, ...flags]),
        stage.cycle({ strategy, podSurge, ...TIMEOUTS }),
      ]);

      const rehearsed = code === 0 ? 'Successful' : 'Failed';
      const tally =
        rehearsed === real.phase ? `${report.outcome} ${report.blockers[0]?.kind ?? ''}`.trim() : 'disagreed';
      outcomes[tally] = (outcomes[tally] ?? 0) + 1;
      if (rehearsed === real.phase) return;
      const accounts = [
        `The rehearsal: ${report.outcome}: ${report.message}`,
        `The cycle: ${real.phase}: ${real.message}`,
      ];
      throw new Error([...accounts, JSON.stringify(drawn)].join('\n'));
    },
    600_000,
  );
});

afterAll(() => void process.stdout.write(`${JSON.stringify(outcomes)}\n`));
