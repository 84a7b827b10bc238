import { type Bench, withBench } from '../bench/harness';
import { reasonOf } from '../model/runtime/text';
import type { Profile } from '../sandbox/aws';
import type { HoldPoint } from '../sandbox/faults';
import { type Call, isReadMarker, titleOf, wasTurnedDown } from './calls';
import { recordChanges } from './changes';
import { SCENARIOS } from './scenarios';
import { SETTINGS, TestGroup } from './test-group';

/** How many runs share one death of the worker. Each has to reach its point before the first one's call times out. */
const TOGETHER = 14;
/** A sandbox takes a quarter as long to start as a batch to run, and slows down as it fills. */
const BATCHES_PER_SANDBOX = 4;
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
export async function crashPoints(scenarios: string[], aws: Profile, print: (line: string) => void): Promise<boolean> {
  const lists = await withBench({ aws }, SETTINGS, (bench) =>
    Promise.all(scenarios.map((each) => enumerate(bench, each))),
  );
  for (const [at, list] of lists.entries()) {
    const titles = list.flatMap(({ when, title }) => (when === 'before' ? title : []));
    print(`${scenarios[at] ?? ''}: ${list.length} points, around ${titles.join(', ')}`);
  }
  const queue = lists.flat().map((point) => ({ point, tries: 0 }));
  const total = queue.length;
  let passed = 0;
  const runBatch = async (bench: Bench, name: string) => {
    const batch = queue.splice(0, TOGETHER);
    const points = batch.map(({ point }) => point);
    const outcomes = await crashTogether(bench, name, points);
    for (const [at, { point, tries }] of batch.entries()) {
      const outcome = outcomes[at];
      if (outcome?.is === 'passed') passed += 1;
      else if (outcome?.is === 'failed') print(`FAILED: ${nameOf(point)}: ${outcome.why}`);
      else if (tries + 1 < TRIES) queue.push({ point, tries: tries + 1 });
      else print(`NOT REACHED in ${TRIES} runs: ${nameOf(point)}`);
    }
    print(`${passed} of ${total} crash points passed, ${queue.length} to go`);
  };
  while (queue.length > 0) {
    await withBench({ aws }, SETTINGS, async (bench) => {
      for (let at = 0; at < BATCHES_PER_SANDBOX && queue.length > 0; at += 1) await runBatch(bench, `point-${at}`);
    });
  }
  return passed === total;
}

async function setUp(bench: Bench, name: string, scenario: string) {
  const {
    begin,
    ends,
    allowances,
    verify,
    migrates,
    notes,
    nodes = 1,
    hook = false,
    zones = ['us-east-1a'],
  } = SCENARIOS[scenario] ?? {};
  const group = await TestGroup.create(bench, name, {
    nodes,
    zones,
    replicas: 2,
    hook,
    balancer: 'nlb by noderoll',
    ...(migrates && { min: 1, destination: { nodes: 0, max: 1 } }),
  });
  await SCENARIOS[scenario]?.prepare?.(group);
  const audit = await group.audit();
  await SCENARIOS[scenario]?.setUp?.(group);
  const run = async () => {
    await begin?.(group);
    await group.untilIdle();
    await audit.assert({ ...allowances?.(name), ...(await verify?.(group)) });
    const status = ends === undefined ? undefined : await group.outcome();
    if (status && (status.phase !== ends || status.notes.some((note) => !notes?.test(note)))) {
      throw new Error(`It ended ${status.phase}: ${[status.message, ...status.notes].join('; ')}`);
    }
  };
  return { changes: recordChanges(group), run };
}

async function enumerate(bench: Bench, scenario: string): Promise<Point[]> {
  const { changes, run } = await setUp(bench, scenario, scenario);
  await run();
  // How many read markers and heartbeats follow the first depends on timing.
  const repeats = (call: Call) => isReadMarker(call) || titleOf(call) === 'RecordLifecycleActionHeartbeat';
  const isFirstOfItsTitle = (call: Call) => changes.find((each) => titleOf(each) === titleOf(call)) === call;
  return changes
    .filter((call) => !wasTurnedDown(call) && (!repeats(call) || isFirstOfItsTitle(call)))
    .map(titleOf)
    .filter((title) => SCENARIOS[scenario]?.points?.test(title) ?? true)
    .flatMap((title, at, titles) => {
      const nth = titles.slice(0, at + 1).filter((each) => each === title).length;
      return (['before', 'after'] as const).map((when) => ({ scenario, title, nth, when }));
    });
}

function isAt({ title, nth }: Point, changes: Call[], call: Call): boolean {
  if (!changes.includes(call) || titleOf(call) !== title || wasTurnedDown(call)) return false;
  const earlier = changes.slice(0, changes.indexOf(call));
  return earlier.filter((each) => titleOf(each) === title && !wasTurnedDown(each)).length >= nth - 1;
}

async function crashTogether(bench: Bench, name: string, points: Point[]): Promise<Outcome[]> {
  const ready = await Promise.all(
    points.map(async (point, at) => ({ point, ...(await setUp(bench, `${name}-${at}`, point.scenario)) })),
  );
  const { aws, proxy } = bench.sandbox;
  const runs = ready.map(({ point, changes, run }) => {
    const isIt = (call: Call) => isAt(point, changes, call);
    const holds = [aws.faults.hold(isIt, point.when), proxy.faults.hold(isIt, point.when)];
    const failure = run().then(() => undefined, reasonOf);
    const reached = Promise.race([...holds.map((each) => each.reached.then(() => true)), failure.then(() => false)]);
    return { holds, failure, reached };
  });
  await Promise.all(runs.map(({ reached }) => reached));

  await bench.worker.kill();
  for (const each of runs.flatMap(({ holds }) => holds)) each.release();
  bench.worker = await bench.startWorker();

  return Promise.all(
    runs.map(async (run): Promise<Outcome> => {
      const [reached, why] = await Promise.all([run.reached, run.failure]);
      return why === undefined ? { is: reached ? 'passed' : 'unreached' } : { is: 'failed', why };
    }),
  );
}
