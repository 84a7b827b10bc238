import { parseAllDocuments } from 'yaml';
import { refuseOverlaps } from '../../../cli/cycle/start';
import { freePort } from '../../../sandbox/processes/ports';
import { invoke, plan } from './fixtures';

const nodeGroup = (name: string, concurrency: number, tier = 'web') => `
apiVersion: atlassian.com/v1
kind: NodeGroup
metadata: {name: ${name}, labels: {tier: ${tier}}}
spec:
  nodeGroupName: ${name}-asg
  nodeSelector: {matchLabels: {role: ${name}}}
  skipInitialHealthChecks: true
  cycleSettings: {method: Drain, concurrency: ${concurrency}}
`;
const GROUPS = [nodeGroup('front', 1), nodeGroup('batch', 2, 'jobs'), nodeGroup('idle', 0)].join('---');

let env: Record<string, string>;
beforeAll(async () => {
  env = { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}`, NODEROLL_CLUSTER: 'prod' };
});

const noderoll = (line: string, stdin = GROUPS) => invoke(line.split(' '), { env, stdin });

async function manifests(line: string) {
  const { code, stdout } = await noderoll(`cycle ${line} -o yaml`);
  expect(code).toBe(0);
  return parseAllDocuments(stdout).map((document) => document.toJS());
}

describe('flags become a request', () => {
  test('every setting has one', async () => {
    const [{ metadata, spec }] = await manifests(
      'a b -l role=web --nodes n1,n2 --nodes n3 --skip-missing-named-nodes --name Roll --concurrency 25% ' +
        '--strategy detach --max-surge 50% --canary 1 --soak 5m --order zonebyzone --failure-tolerance 2 --method wait ' +
        '--wait-for annotated --ignore-namespaces x --ignore-pods-labels k=1,k=2 --do-not-disrupt evict ' +
        '--evict-daemonsets --labels-to-remove app --termination-grace-period 1h --cycling-timeout 2h ' +
        '--scale-up-timeout 3m --equilibrium-timeout 4m --workload-timeout 6m --expected-taints gpu ' +
        '--skip-initial-health-checks --skip-pre-termination-checks --accept-etcd-risk --stale --max-age 720h ' +
        '--after first --cluster-budget 3 --window 220000+0100-020000+0100',
    );
    expect(metadata).toEqual({ name: 'roll' });
    expect(spec).toEqual({
      nodeGroupsList: ['a', 'b'],
      selector: { matchLabels: { role: 'web' } },
      nodeNames: ['n1', 'n2', 'n3'],
      validationOptions: { skipMissingNamedNodes: true },
      skipInitialHealthChecks: true,
      skipPreTerminationChecks: true,
      onlyStale: true,
      maxNodeAge: '720h',
      after: 'first',
      cycleSettings: {
        acceptEtcdRisk: true,
        clusterBudget: 3,
        maintenanceWindows: ['220000+0100-020000+0100'],
        concurrency: '25%',
        strategy: 'Detach',
        maxSurge: '50%',
        canary: { nodes: 1, soak: '5m' },
        order: 'ZoneByZone',
        failureTolerance: 2,
        method: 'Wait',
        waitFor: 'Annotated',
        ignoreNamespaces: ['x'],
        ignorePodsLabels: { k: ['1', '2'] },
        doNotDisrupt: 'Evict',
        evictDaemonSets: true,
        labelsToRemove: ['app'],
        terminationGracePeriod: '1h',
        cyclingTimeout: '2h',
        scaleUpTimeout: '3m',
        equilibriumTimeout: '4m',
        workloadTimeout: '6m',
        expectedTaints: ['gpu'],
      },
    });
  });

  test.each([
    ['--all', ['front', 'batch']],
    ['batch', ['batch']],
    ['front-asg', ['front']],
    ['-l tier=jobs', ['batch']],
    ['idle --concurrency 1', ['idle']],
    ['front --name May', ['may-front']],
  ])('with a file, %s takes %j', async (line, names) => {
    expect((await manifests(`-f - ${line}`)).map(({ metadata }) => metadata.name)).toEqual(names);
  });

  test("a flag that is not given leaves the manifest's value", async () => {
    const [{ spec }] = await manifests('-f - -l tier=jobs --concurrency -1');
    expect(spec).toMatchObject({
      nodeSelector: { matchLabels: { role: 'batch' } },
      skipInitialHealthChecks: true,
      cycleSettings: { concurrency: 2 },
    });
  });

  test('a parked group is skipped with its message, and needs no connection', async () => {
    const result = await noderoll('cycle -f - idle');
    expect(result).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('NodeGroup idle is parked') });
  });
});

test.each([
  ['cycle', 'No nodes are named'],
  ['cycle --all workers', 'cannot go with names'],
  ['cycle workers --max-age 1h', '--max-age: has no meaning'],
  ['cycle workers --window nightly', '--window: is not a maintenance window'],
  ['schedule create nightly', 'Give NodeGroups in one way'],
  ['--cluster a schedule create nightly --all --window 22', '--window: is not a maintenance window'],
  ['cycle workers --nodes=', 'Give one or more names'],
  ['cycle workers --selector=', '--selector: '],
  ['cycle workers -l a=b -l c=d', 'Give one selector'],
  ['cycle workers --concurrency 0', '--concurrency: must be at least 1'],
  ['cycle workers --timeout 5', '--timeout: '],
  ['cycle workers --concurency 2', 'Did you mean --concurrency'],
  ['cycle workers -n kube-system', '--temporal-namespace'],
  ['cycle workers --context prod', 'only the worker talks to Kubernetes'],
  ['cycle -f - frnot', 'No manifest is named "frnot"'],
  ['cycle -f - -l role=front', "the manifests' labels, not the nodes'"],
  ['validate -f missing.yaml', 'missing.yaml cannot be read: no such file'],
  ['set roll', 'give --concurrency or --timeout'],
  ['set roll --concurrency 1.5', 'whole number'],
  ['force roll node', '--reason'],
  ['drain a b', 'too many arguments'],
  ['sandbox', '--dir'],
  ['cycel', 'Did you mean cycle'],
])('%s is bad input, told before any connection is tried', async (line, message) => {
  expect(await noderoll(line)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('one bad document stops them all, and --json gives its line', async () => {
  const { code, stdout } = await noderoll('cycle -f - --json', `${GROUPS}  nodeNmes: []\n`);
  expect(code).toBe(2);
  expect(JSON.parse(stdout).error).toMatchObject({ name: 'InputError', problems: [{ line: 28, document: 3 }] });
});

test('validate needs no connection', async () => {
  const { code, stdout } = await noderoll('--json validate -f -');
  expect(code).toBe(0);
  expect(JSON.parse(stdout).requests.map(({ request }) => request.name)).toEqual(['front', 'batch', 'idle']);
});

test.each(['list', 'status roll', 'cycle workers', '--cluster x drain node', 'abort roll'])(
  '%s exits with 3 when Temporal is not there',
  async (line) => {
    const message = `Cannot reach Temporal at ${env.TEMPORAL_ADDRESS}: connection refused`;
    expect(await noderoll(line)).toMatchObject({ code: 3, stderr: expect.stringContaining(message) });
  },
);

test('two requests for one group are refused before either starts', () => {
  const planned = [{ plan: plan({ name: 'a' }) }, { plan: plan({ name: 'b' }) }];
  expect(() => refuseOverlaps(planned)).toThrow('a and b both take group workers');
});

test("--after takes a cycle's id as it is printed, and holds the request to that cluster", async () => {
  const [manifest] = await manifests('a --after cycle/prod/first');
  expect(manifest).toMatchObject({ clusterName: 'prod', spec: { after: 'first' } });

  const ofStaging = JSON.stringify({ ...manifest, clusterName: 'staging' });
  const refused = await noderoll('cycle -f - --after cycle/prod/first -o yaml', ofStaging);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('--after: is a cycle of cluster prod') });
});

describe('a timeout of 0 or less', () => {
  const WARNING = /Warning: .*(0|0s|-5m) does not mean.* 3h/;
  const zero = nodeGroup('front', 1).replace('method: Drain', 'cyclingTimeout: 0s');

  test.each([
    'cycle a --timeout 0 -o yaml',
    'cycle a --timeout=-5m -o json',
    'cycle -f - -o yaml',
    'validate -f -',
    'validate -f - --json',
  ])('gets a warning from %s', async (line) => {
    expect(await noderoll(line, zero)).toMatchObject({ code: 0, stderr: expect.stringMatching(WARNING) });
  });

  test('gets a warning from schedule create, before it connects', async () => {
    expect((await noderoll('schedule create nightly -f -', zero)).stderr).toMatch(WARNING);
  });

  test('gets none once a flag has replaced it', async () => {
    expect(await noderoll('cycle -f - --timeout 1h -o yaml', zero)).toMatchObject({ code: 0, stderr: '' });
  });
});
