import { type Bench, withBench } from '../bench/harness';
import { reasonOf } from '../model/text';
import type { HoldPoint } from '../sandbox/faults';
import { type Call, titleOf, wasTurnedDown } from './calls';
import { SCENARIOS } from './scenarios';
import { SETTINGS, Site } from './site';

/** How many runs share one death of the worker. Each has to reach its point before the first one's call times out. */
const TOGETHER = 14;
/** A run may end without making the call, for it was needless that time. The point then gets another run. */
const TRIES = 4;

interface Point {
  scenario: string;
  title: string;
  /** Among the run's calls of that title, counted from 1. */
  nth: number;
  when: HoldPoint;
}

type Outcome = { is: 'passed' | 'unreached' } | { is: 'failed'; why: string };

const nameOf = ({ scenario, title, nth, when }: Point) => `${scenario}, ${when} ${title} (${nth})`;

/** Kills the worker just before each mutating call of each scenario, and just after it with the reply lost. */
export async function crashPoints(scenarios: string[], print: (line: string) => void): Promise<boolean> {
  const lists = await withBench({}, SETTINGS, (bench) => Promise.all(scenarios.map((each) => enumerate(bench, each))));
  for (const [at, list] of lists.entries()) {
    const titles = list.flatMap(({ when, title }) => (when === 'before' ? title : []));
    print(`${scenarios[at] ?? ''}: ${list.length} points, around ${titles.join(', ')}`);
  }
  const queue = lists.flat().map((point) => ({ point, tries: 0 }));
  const total = queue.length;
  let passed = 0;
  while (queue.length > 0) {
    const batch = queue.splice(0, TOGETHER);
    const points = batch.map(({ point }) => point);
    const outcomes = await withBench({}, SETTINGS, (bench) => crashTogether(bench, points));
    for (const [at, { point, tries }] of batch.entries()) {
      const outcome = outcomes[at];
      if (outcome?.is === 'passed') passed += 1;
      else if (outcome?.is === 'failed') print(`FAILED: ${nameOf(point)}: ${outcome.why}`);
      else if (tries + 1 < TRIES) queue.push({ point, tries: tries + 1 });
      else print(`NOT REACHED in ${TRIES} runs: ${nameOf(point)}`);
    }
    print(`${passed} of ${total} crash points passed, ${queue.length} to go`);
  }
  return passed === total;
}

async function setUp(bench: Bench, name: string, scenario: string) {
  const { begin, ends, allowances, hook = false } = SCENARIOS[scenario] ?? {};
  const site = await Site.build(bench, name, { nodes: 1, zones: ['us-east-1a'], replicas: 2, hook, balancer: true });
  const audit = await site.audit();
  const run = async () => {
    await begin?.(site);
    await site.untilQuiet();
    await audit.assert(allowances?.(name));
    const status = ends === undefined ? undefined : await site.outcome();
    if (status && (status.phase !== ends || status.notes.length > 0)) {
      throw new Error(`It ended ${status.phase}: ${[status.message, ...status.notes].join('; ')}`);
    }
  };
  return { site, run };
}

async function enumerate(bench: Bench, scenario: string): Promise<Point[]> {
  const { site, run } = await setUp(bench, scenario, scenario);
  await run();
  return site.changes
    .filter((call) => !wasTurnedDown(call))
    .map(titleOf)
    .flatMap((title, at, titles) => {
      const nth = titles.slice(0, at + 1).filter((each) => each === title).length;
      return (['before', 'after'] as const).map((when) => ({ scenario, title, nth, when }));
    });
}

function isAt({ title, nth }: Point, { changes }: Site, call: Call): boolean {
  if (!changes.includes(call) || titleOf(call) !== title || wasTurnedDown(call)) return false;
  const earlier = changes.slice(0, changes.indexOf(call));
  return earlier.filter((each) => titleOf(each) === title && !wasTurnedDown(each)).length >= nth - 1;
}

async function crashTogether(bench: Bench, points: Point[]): Promise<Outcome[]> {
  const ready = await Promise.all(
    points.map(async (point, at) => ({ point, ...(await setUp(bench, `point-${at}`, point.scenario)) })),
  );
  const { aws, proxy } = bench.sandbox;
  const runs = ready.map(({ point, site, run }) => {
    const isIt = (call: Call) => isAt(point, site, call);
    const holds = [aws.faults.hold(isIt, point.when), proxy.faults.hold(isIt, point.when)];
    const failure = run().then(() => undefined, reasonOf);
    const reached = Promise.race([...holds.map((each) => each.reached.then(() => true)), failure.then(() => false)]);
    return { holds, failure, reached };
  });
  await Promise.all(runs.map(({ reached }) => reached));

  await bench.worker.kill();
  for (const each of runs.flatMap(({ holds }) => holds)) each.release();
  await bench.startWorker();

  return Promise.all(
    runs.map(async (run): Promise<Outcome> => {
      const [reached, why] = await Promise.all([run.reached, run.failure]);
      return why === undefined ? { is: reached ? 'passed' : 'unreached' } : { is: 'failed', why };
    }),
  );
}
