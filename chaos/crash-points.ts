import { type Bench, withBench } from '../bench/harness';
import { chunks } from '../model/lists';
import { reasonOf } from '../model/text';
import { type Allowances, BAD_IMAGE, type KubeCall } from '../sandbox';
import type { AwsCall } from '../sandbox/aws';
import type { HoldPoint } from '../sandbox/faults';
import { PATIENCE, SETTINGS, Site } from './site';

/** How many runs share one death of the worker. Each has to reach its point before the first one's call times out. */
const TOGETHER = 14;

interface Scenario {
  hook?: boolean;
  begin: (site: Site) => Promise<unknown>;
  /** How the cycle must end, if there is one. */
  ends?: string;
  allowances?: (name: string) => Allowances;
}

async function abortWhenCordoned(site: Site, strategy: string): Promise<void> {
  const { sandbox } = site.bench;
  await sandbox.kube.patch(`/apis/policy/v1/namespaces/${site.name}/poddisruptionbudgets/web`, {
    spec: { maxUnavailable: 0 },
  });
  await sandbox.until(
    'it blocks',
    () => sandbox.cluster.budgets.get(`${site.name}/web`)?.status.disruptionsAllowed === 0,
  );
  await site.startCycle({ strategy });
  const isOut = () =>
    !sandbox.aws.targets().some(({ balancer, state }) => balancer === site.name && state === 'serving');
  await sandbox.until('the node has left its load balancer', isOut, PATIENCE);
  await site.signal('abort');
}

export const SCENARIOS: Record<string, Scenario> = {
  surge: { begin: (site) => site.startCycle({}), ends: 'Successful', hook: true },
  detach: { begin: (site) => site.startCycle({ strategy: 'Detach' }), ends: 'Successful' },
  first: {
    // The only node cannot be drained under a budget before its replacement exists.
    async begin(site) {
      await site.bench.sandbox.kube.patch(`/apis/policy/v1/namespaces/${site.name}/poddisruptionbudgets/web`, {
        spec: { maxUnavailable: 2 },
      });
      await site.startCycle({ strategy: 'TerminateFirst' });
    },
    ends: 'Successful',
    allowances: (name) => ({ capacityDip: { [name]: 1 } }),
  },
  hook: {
    hook: true,
    begin: ({ bench, nodes }) =>
      bench.sandbox.aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
        InstanceId: nodes[0]?.instanceId,
        ShouldDecrementDesiredCapacity: false,
      }),
    allowances: (name) => ({ capacityDip: { [name]: 1 } }),
  },
  abort: { begin: (site) => abortWhenCordoned(site, 'Surge'), ends: 'Aborted' },
  reattach: { begin: (site) => abortWhenCordoned(site, 'Detach'), ends: 'Aborted' },
  heal: {
    async begin(site) {
      await site.bench.sandbox.publishImage(site.name, BAD_IMAGE);
      await site.startCycle({ scaleUpTimeout: '3s' });
    },
    ends: 'Failed',
  },
};

interface Point {
  scenario: string;
  /** Among the run's mutating calls, counted from 0. */
  position: number;
  when: HoldPoint;
}

const titleOf = (call: AwsCall | KubeCall) =>
  'action' in call ? call.action : `${call.method} ${call.path.replace(/^.*\/(nodes|pods)\/[^/]+/, '$1')}`;

/** Kills the worker just before each mutating call of each scenario, and just after it with the reply lost. */
export async function crashPoints(names: string[], print: (line: string) => void): Promise<boolean> {
  const points = await withBench({}, SETTINGS, async (bench) => {
    const lists = await Promise.all(names.map((name) => enumerate(bench, name)));
    return lists.flatMap((calls, at) => {
      const scenario = names[at] ?? '';
      print(`${scenario}: ${calls.length} mutating calls (${[...new Set(calls)].join(', ')})`);
      return calls.flatMap((_, position) =>
        (['before', 'after'] as const).map((when) => ({ scenario, position, when })),
      );
    });
  });
  const tally = { passed: 0, failed: 0, unreached: 0 };
  for (const batch of chunks(points, TOGETHER)) {
    for (const { outcome, report } of await withBench({}, SETTINGS, (bench) => crashTogether(bench, batch))) {
      tally[outcome] += 1;
      if (outcome !== 'passed') print(report);
    }
    print(
      `${tally.passed} of ${points.length} crash points passed, ${tally.failed} failed, ${tally.unreached} not reached`,
    );
  }
  return tally.failed === 0;
}

async function setUp(bench: Bench, name: string, scenario: string) {
  const { begin, ends, allowances, hook = false } = SCENARIOS[scenario] ?? {};
  const site = await Site.build(bench, name, { nodes: 1, zones: ['us-east-1a'], replicas: 2, hook, balancer: true });
  const audit = await site.audit();
  const run = async () => {
    await begin?.(site);
    await site.untilQuiet();
    const status = ends === undefined ? undefined : await bench.noderoll.status(site.cycleId);
    if (status && (status.phase !== ends || status.notes.length > 0)) {
      throw new Error(`It ended ${status.phase}: ${[status.message, ...status.notes].join('; ')}`);
    }
    await audit.assert(allowances?.(name));
  };
  return { site, run };
}

async function enumerate(bench: Bench, scenario: string): Promise<string[]> {
  const { site, run } = await setUp(bench, scenario, scenario);
  const calls: string[] = [];
  const record = (call: AwsCall | KubeCall) => {
    if (site.isChangedBy(call)) calls.push(titleOf(call));
    return false;
  };
  bench.sandbox.aws.faults.hold(record, 'before');
  bench.sandbox.proxy.faults.hold(record, 'before');
  await run();
  return calls;
}

async function crashTogether(bench: Bench, points: Point[]) {
  const ready = await Promise.all(
    points.map(async (point, at) => ({ point, ...(await setUp(bench, `point-${at}`, point.scenario)) })),
  );
  const runs = ready.map(({ point: { scenario, position, when }, site, run }) => {
    let seen = 0;
    const isIt = (call: AwsCall | KubeCall) => site.isChangedBy(call) && seen++ === position;
    const holds = [bench.sandbox.aws.faults.hold(isIt, when), bench.sandbox.proxy.faults.hold(isIt, when)];
    const failure = run().then(() => undefined, reasonOf);
    // The number of calls varies a little with timing, so a run may end before its last point.
    const call = Promise.race([...holds.map(({ reached }) => reached.then(titleOf)), failure.then(() => undefined)]);
    return { holds, failure, call, title: `${scenario}, ${when} call ${position}` };
  });
  await Promise.all(runs.map(({ call }) => call));

  await bench.worker.kill();
  for (const hold of runs.flatMap(({ holds }) => holds)) hold.release();
  await bench.startWorker();

  return Promise.all(
    runs.map(async (run) => {
      const [call, failure] = await Promise.all([run.call, run.failure]);
      const outcome = failure ? ('failed' as const) : call ? ('passed' as const) : ('unreached' as const);
      return { outcome, report: `${outcome}: ${run.title} (${call ?? 'it made fewer calls'}) ${failure ?? ''}` };
    }),
  );
}
