import { parseArgs } from 'node:util';
import { exitWith } from '../bench/exit';
import { withBench } from '../bench/harness';
import { chunks } from '../model/runtime/lists';
import { reasonOf } from '../model/runtime/text';
import { type Profile, PROFILES } from '../sandbox/aws';
import { Random } from '../sandbox/random';
import { crashPoints } from './crash-points';
import { addForeignGroup } from './foreign-group';
import { causeOutages, OUTAGE_KINDS } from './outages';
import { findReplayFailures } from './replay';
import { runRollouts } from './rollouts';
import { SCENARIOS } from './scenarios';
import { SeedRun } from './seed-run';
import { SETTINGS } from './test-group';

const AWS = `[--aws ${PROFILES.join('|')}]`;
const USAGE = `npm run chaos -- [--seed N] [--runs M] [--together K] [--outages L] ${AWS}
npm run chaos -- --rollouts [--seed N] [--runs M] ${AWS}
npm run chaos -- --crash-points ${AWS} [${Object.keys(SCENARIOS).join(' ')}]`;

/**
 * Seeds that run together share a sandbox, its two workers, and the outages that the first seed draws. Without a
 * profile, each seed draws its own. Returns how many have failed.
 */
function runTogether(seeds: number[], outageCount: number, profile: Profile | undefined): Promise<number> {
  const [first = 0] = seeds;
  const profileOf = (seed: number) => profile ?? new Random(seed, 'profile').pick(PROFILES);
  const aws = { profile: seeds.some((seed) => profileOf(seed) === 'slow') ? 'slow' : 'fast', seed: first } as const;
  const again = `--seed ${first} --runs ${seeds.length} --together ${seeds.length} --outages ${outageCount}`;
  return withBench({ aws }, SETTINGS, async (bench) => {
    const [second, checkForeignGroup, ...runs] = await Promise.all([
      bench.startWorker(),
      addForeignGroup(bench.sandbox),
      ...seeds.map((seed) => SeedRun.create(bench, seed, profileOf(seed))),
    ]);
    const log = (line: string) => runs.forEach(({ group }) => group.log(line));
    const outages = causeOutages(bench, [bench.worker, second], first, outageCount, log);
    const start = Date.now();
    const passes = async (run: SeedRun, at: number) => {
      const failure = await run
        .run(outages)
        .then(checkForeignGroup)
        .then(() => undefined, reasonOf);
      const timeline = failure === undefined ? [] : await run.group.timeline();
      const verdict =
        failure === undefined ? `passed in ${Math.round((Date.now() - start) / 1000)}s` : `FAILED. ${failure}`;
      console.log([`seed ${seeds[at] ?? 0}: ${verdict}`, ...timeline].join('\n'));
      return failure === undefined;
    };
    // The sandbox must outlast its outages, also when every run has failed early.
    const [passed] = await Promise.all([Promise.all(runs.map(passes)), outages.catch(() => undefined)]);
    const replayFailures = await findReplayFailures(bench.temporal);
    for (const failure of replayFailures) console.log(`FAILED. ${failure}`);
    // A retirement's id does not tell its seed, so the whole batch counts as failed.
    const failed = replayFailures.length > 0 ? seeds.length : passed.filter((each) => !each).length;
    if (failed > 0) console.log(`Run it again: npm run chaos -- ${again}${profile ? ` --aws ${profile}` : ''}`);
    return failed;
  });
}

async function main(): Promise<number> {
  const number = (fallback: number) => ({ type: 'string', default: String(fallback) }) as const;
  const { values, positionals } = parseArgs({
    options: {
      seed: number(1),
      runs: number(10),
      together: number(1),
      outages: number(OUTAGE_KINDS),
      aws: { type: 'string' },
      rollouts: { type: 'boolean' },
      'crash-points': { type: 'boolean' },
    },
    allowPositionals: true,
  });
  const [seed, runs, together] = [Number(values.seed), Number(values.runs), Number(values.together)];
  const outages = Number(values.outages);
  const profile = PROFILES.find((each) => each === values.aws);
  const known = values['crash-points'] ? Object.keys(SCENARIOS) : [];
  if (
    ![seed, runs, together, outages + 1].every((each) => Number.isInteger(each) && each > 0) ||
    profile !== values.aws ||
    positionals.some((name) => !known.includes(name))
  ) {
    console.error(USAGE);
    return 2;
  }
  if (values['crash-points'])
    return (await crashPoints(positionals.length > 0 ? positionals : known, profile ?? 'fast', console.log)) ? 0 : 1;

  let failed = 0;
  const seeds = Array.from({ length: runs }, (_, at) => seed + at);
  if (values.rollouts) failed = await runRollouts(seeds, profile ?? 'fast');
  else for (const batch of chunks(seeds, together)) failed += await runTogether(batch, outages, profile);
  console.log(`${runs - failed} of ${runs} seeds passed`);
  return failed === 0 ? 0 : 1;
}

void exitWith(main());
