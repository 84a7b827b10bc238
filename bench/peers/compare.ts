import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy } from '../../model/runtime/lists';
import { reasonOf } from '../../model/runtime/text';
import type { Sandbox, Violation } from '../../sandbox';
import { type Figure, isGrantedEviction, median, round } from '../harness';
import { type Contender, contendersOf, noderoll, type Rival, SETTINGS } from './contenders';
import type { PeerPaths } from './paths';
import { CYCLE, FLOOD, HOOK, SPOT, type Work } from './work';

const HOOK_HANDLERS: Rival[] = ['lifecycle-manager', 'aws-node-termination-handler'];

export const peersCycle = (paths: PeerPaths) => compare(CYCLE, ['cyclops'], paths, 1.5);
export const peersHook = (paths: PeerPaths) => compare(HOOK, HOOK_HANDLERS, paths, 1);
export const peersFlood = (paths: PeerPaths) => compare(FLOOD, HOOK_HANDLERS, paths);
/** lifecycle-manager does not take spot notices. */
export const peersSpot = (paths: PeerPaths) => compare(SPOT, ['aws-node-termination-handler'], paths);

interface Trial {
  contender: Contender;
  isKilled: boolean;
  /** NaN if the work was not finished. */
  seconds: number;
  detail: string;
  violations: Violation[];
}

/** Gives the work to noderoll and to each peer, with each choice of settings, undisturbed and with a kill halfway. */
async function compare(work: Work, rivals: Rival[], paths: PeerPaths, timesFaster?: number): Promise<Figure[]> {
  const peers = rivals.flatMap((rival) => contendersOf(rival, paths));
  if (peers.length === 0) return [];
  // The peers' defaults come last: they take minutes, nearly all of it asleep.
  const contenders = [...SETTINGS.map(noderoll), ...peers.toSorted((a, b) => b.settings.localeCompare(a.settings))];
  const trials: Trial[] = [];
  for (const contender of contenders) {
    for (const isKilled of [false, true]) {
      const trial = await runTrial(work, contender, isKilled);
      console.error(`  ${nameOf(trial)}: ${round(trial.seconds)} s; ${trial.detail}`);
      trials.push(trial);
    }
  }

  const ours = trials.filter(({ contender }) => contender.program === 'noderoll');
  const best = (program: Contender['program']) =>
    Math.min(
      ...trials.filter((each) => each.contender.program === program && !each.isKilled).map(({ seconds }) => seconds),
    );
  return [
    ...trials.map((trial) => ({
      name: `${work.name}: ${nameOf(trial)}`,
      value: round(trial.seconds),
      unit: 's',
      detail: trial.detail,
    })),
    ...[...groupBy(peers, ({ program }) => program).keys()].map((program) => ({
      name: `${work.name}, against ${program}`,
      value: round(best(program) / best('noderoll')),
      unit: 'times as fast',
      target: timesFaster === undefined ? undefined : { atLeast: timesFaster },
      detail: 'each at its best, undisturbed',
    })),
    {
      name: `${work.name}: noderoll's trials that were not finished, or failed the audit`,
      value: ours.filter(({ seconds, violations }) => Number.isNaN(seconds) || violations.length > 0).length,
      unit: `of ${ours.length}`,
      target: { atMost: 0 },
      detail: ours.flatMap(({ violations }) => violations.map(({ message }) => message)).join('; '),
    },
  ];
}

const nameOf = ({ contender: { program, settings }, isKilled }: Trial) =>
  `${program}, ${settings}${isKilled ? ', killed halfway' : ''}`;

function runTrial(work: Work, contender: Contender, isKilled: boolean): Promise<Trial> {
  // As in a real cluster, a cloud controller runs: aws-node-termination-handler leaves the Nodes to it.
  const options = { podStopMs: work.podStopMs, aws: { timings: { cloudControllerMs: 1000 } } };
  return contender.with(options, async ({ sandbox, ...running }) => {
    const { pods, run } = await work.prepare({ sandbox, ...running }, isKilled);
    const audit = await sandbox.audit({ groups: ['workers'], namespaces: ['shop'] });
    const { desired } = sandbox.aws.group('workers');
    const before = { aws: sandbox.aws.calls.length, kube: sandbox.proxy.calls.length };
    const killHalfway = async () => {
      const evicted = () => sandbox.proxy.calls.slice(before.kube).filter(isGrantedEviction).length;
      await sandbox.until('half of the pods are evicted', () => evicted() >= pods / 2, { timeoutMs: 1_800_000 });
      await sleep(work.podStopMs / 2);
      await running.restart();
    };

    const { times, failure } = await Promise.all([run(), isKilled && killHalfway()]).then(
      ([times]) => ({ times, failure: '' }),
      (error: unknown) => ({ times: [NaN], failure: `${reasonOf(error)}; ` }),
    );

    const [seconds, rounds] = [median(times), times.length];
    const aws = round((sandbox.aws.calls.length - before.aws) / rounds, 0);
    const kube = round((sandbox.proxy.calls.length - before.kube) / rounds, 0);
    await awaitCloudController(sandbox);
    const { violations } = await audit.finish({ desired: { workers: desired - rounds * work.removes } });
    const calls = `${aws} calls to AWS, ${kube} to Kubernetes${rounds > 1 ? `, a round; the median of ${rounds}` : ''}`;
    return { contender, isKilled, seconds, violations, detail: `${failure}${calls}; ${describe(violations)}` };
  });
}

/** A Node that is still there after this is left for the audit to name. */
async function awaitCloudController({ aws, cluster, until }: Sandbox): Promise<void> {
  const staying = () =>
    aws.instances().filter((each) => each.state === 'running' && !/^Terminating/.test(each.lifecycleState ?? ''));
  await until('only running instances have Nodes', () => cluster.nodes.all().length <= staying().length).catch(
    () => undefined,
  );
}

function describe(violations: Violation[]): string {
  const kinds = [...groupBy(violations, ({ check }) => check)];
  const found = kinds.map(([check, { length, 0: first }]) => `${length} ${check} (${first?.message ?? ''})`);
  return found.length === 0 ? 'the audit finds nothing' : `the audit finds ${found.join(', ')}`;
}
