import { parseArgs } from 'node:util';
import { withBench } from '../bench/harness';
import { chunks } from '../model/lists';
import { reasonOf } from '../model/text';
import { addBystander } from './bystander';
import { crashPoints } from './crash-points';
import { causeOutages } from './outages';
import { Random } from './random';
import { SCENARIOS } from './scenarios';
import { SETTINGS } from './site';
import { Story } from './story';

const USAGE = `npm run chaos -- [--seed N] [--runs M] [--together K]
npm run chaos -- --crash-points [${Object.keys(SCENARIOS).join(' ')}]`;

/** Seeds that run together share a sandbox, its two workers, and the outages that the first seed draws. */
function playTogether(seeds: number[]): Promise<number> {
  const [first = 0] = seeds;
  return withBench({}, SETTINGS, async (bench) => {
    const [second, checkBystander, ...stories] = await Promise.all([
      bench.startWorker(),
      addBystander(bench.sandbox),
      ...seeds.map((seed) => Story.begin(bench, seed)),
    ]);
    const log = (line: string) => stories.forEach(({ site }) => site.log(line));
    const calm = causeOutages(bench, [bench.worker, second], new Random(first, 'outages'), log);
    const play = (story: Story) => story.play(calm).then(checkBystander);
    const failures = await Promise.all(stories.map((story) => play(story).then(() => undefined, reasonOf)));
    for (const [at, failure] of failures.entries()) {
      console.log(`seed ${seeds[at] ?? 0}: ${failure === undefined ? 'passed' : `FAILED. ${failure}`}`);
      if (failure === undefined) continue;
      console.log(stories[at]?.site.timeline.join('\n'));
      console.log(`Run it again: npm run chaos -- --seed ${first} --runs ${seeds.length} --together ${seeds.length}`);
    }
    return failures.filter((failure) => failure !== undefined).length;
  });
}

async function main(): Promise<number> {
  const number = (fallback: string) => ({ type: 'string', default: fallback }) as const;
  const { values, positionals } = parseArgs({
    options: { seed: number('1'), runs: number('10'), together: number('1'), 'crash-points': { type: 'boolean' } },
    allowPositionals: true,
  });
  const [seed, runs, together] = [Number(values.seed), Number(values.runs), Number(values.together)];
  const known = values['crash-points'] ? Object.keys(SCENARIOS) : [];
  if (
    ![seed, runs, together].every((each) => Number.isInteger(each) && each > 0) ||
    positionals.some((name) => !known.includes(name))
  ) {
    console.error(USAGE);
    return 2;
  }
  if (values['crash-points'])
    return (await crashPoints(positionals.length > 0 ? positionals : known, console.log)) ? 0 : 1;

  let failed = 0;
  const seeds = Array.from({ length: runs }, (_, at) => seed + at);
  for (const batch of chunks(seeds, together)) failed += await playTogether(batch);
  console.log(`${runs - failed} of ${runs} seeds passed`);
  return failed === 0 ? 0 : 1;
}

main().then(
  (code) => (process.exitCode = code),
  (error: unknown) => {
    console.error(reasonOf(error));
    process.exitCode = 1;
  },
);
