import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from '../../../sandbox/random';
import { useTemporal } from '../harness';
import { BUNDLE } from '../harness/stage';
import { failedTasksIn, historiesOf, replayFailuresOf, resultsIn } from './histories';
import { leftBehind } from './promises';
import { Run, stageFor, STEPS } from './run';

const { SEEDS = '1-4', RELEASE_DIR, TIMELINES } = process.env;
const [first, last = first] = SEEDS.split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);
const TIMEOUT_MS = 600_000;

const onStage = useTemporal();

function onSeed(seed: number, { bundle = BUNDLE, checked = true }, body: (run: Run) => Promise<void>) {
  return onStage(stageFor(seed), async (stage) => {
    const run = new Run(stage, seed, bundle, checked);
    const timeline = () => [`SEEDS=${seed} ${JSON.stringify(stageFor(seed))}`, ...run.timeline].join('\n');
    try {
      await run.startWorker();
      await body(run);
    } catch (cause) {
      run.log(`!! ${cause.message}`);
      throw new Error(`${cause.message}\n\n${timeline()}`, { cause });
    } finally {
      if (TIMELINES) appendFileSync(TIMELINES, `${timeline()}\n\n`);
    }
  })();
}

async function expectReplay(run: Run) {
  const histories = await historiesOf(run.stage);
  expect(histories.length).toBeGreaterThan(0);
  expect([...failedTasksIn(histories), ...(await replayFailuresOf(histories))]).toEqual([]);
}

test.concurrent.each(seeds)(
  'seed %d keeps the promises',
  (seed) =>
    onSeed(seed, {}, async (run) => {
      for (let serial = 0; serial < STEPS; serial++) await run.takeStep(serial);
      await run.finish();
      const histories = await historiesOf(run.stage);
      run.check([...failedTasksIn(histories), ...leftBehind(run, resultsIn(histories))]);
    }),
  TIMEOUT_MS,
);

// The release has faults of its own, so these do not check the promises.
(RELEASE_DIR ? describe : describe.skip)('after an upgrade', () => {
  const release = { bundle: join(RELEASE_DIR ?? '', 'dist', 'workflow-bundle.js'), checked: false };

  test.concurrent.each(seeds)(
    'what the release began under seed %d replays, and ends',
    (seed) =>
      onSeed(seed, release, async (run) => {
        const upgradeAt = new Random(seed, 'upgrade').between(STEPS / 2, STEPS + STEPS / 4);
        for (let serial = 0; serial < Math.min(upgradeAt, STEPS); serial++) await run.takeStep(serial);
        // Some seeds leave the ending to the release too, as far as it gets.
        if (upgradeAt > STEPS) await run.finish(30_000).catch(() => undefined);
        run.log('upgrade');
        await run.startWorker(BUNDLE);
        for (let serial = upgradeAt; serial < STEPS; serial++) await run.takeStep(serial);
        await run.finish();
        await expectReplay(run);
      }),
    TIMEOUT_MS,
  );
});
