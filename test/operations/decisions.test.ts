import { renderReport } from '../../cli/output/report';
import { checkHooks } from '../../model/diagnosis';
import { digestOf, notificationsOf } from '../../model/notifications';
import { budgetsNamedIn, describeObstacles } from '../../model/obstacles';
import { pairingOf } from '../../model/pairing';
import { accountOf, chooseSurplus } from '../../model/repair';
import { account } from '../../model/timeline';
import { gaugesOf } from '../../worker/metrics/gauges';

const AT = 1_000_500;
const shrank = (startedAt) => ({ startedAt, cause: 'taken out of service, shrinking the capacity from 6 to 5' });
const set = (from, to) => ({ startedAt: AT - 500, cause: `changing the desired capacity from ${from} to ${to}` });

describe("a dead cycle's surplus", () => {
  const raise = { surplus: 0, desired: 4, resize: { from: 4, to: 6 } };
  const cut = { surplus: 2, desired: 6, resize: { from: 6, to: 5 } };
  test.each([
    ['is what its tag says', { surplus: 2, desired: 6 }, { desired: 6 }, [], 2, undefined],
    ['is less what has been given back since', { surplus: 2, desired: 6 }, { desired: 5 }, [], 1, undefined],
    ['is never less than none', { surplus: 2, desired: 6 }, { desired: 1 }, [], 0, undefined],
    ["does not grow with the autoscaler's raise", { surplus: 2, desired: 6 }, { desired: 9 }, [], 2, /grown/],
    [
      'is less a return that a raise hides',
      { surplus: 2, desired: 6 },
      { desired: 6 },
      [shrank(AT + 500)],
      1,
      undefined,
    ],
    [
      'is not less a return from before the tag',
      { surplus: 1, desired: 5 },
      { desired: 5 },
      [shrank(AT - 500)],
      1,
      undefined,
    ],
    ['holds a raise that was made', raise, { desired: 6 }, [], 2, undefined],
    ['holds one that only the activities show', raise, { desired: 7 }, [set(4, 6)], 2, /grown/],
    ['lacks one that was not made', raise, { desired: 4 }, [], 0, undefined],
    ['lacks one that is in doubt', raise, { desired: 7 }, [], 0, /not certain/],
    ['is less a cut that was made', cut, { desired: 5 }, [], 1, undefined],
    ['is less a cut that is in doubt', cut, { desired: 8 }, [], 1, /not certain/],
    ['stops at the minimum', { surplus: 2, desired: 6 }, { desired: 6, min: 5 }, [], 1, /minimum/],
    ['is none if the tag is garbled', { surplus: '9', desired: 6 }, { desired: 6 }, [], 0, /cannot be read/],
  ])('%s', (_, tag, size, activities, surplus, doubt) => {
    const tags = { 'noderoll.dev/ledger': JSON.stringify({ ...tag, at: AT }) };
    expect(accountOf({ name: 'web', min: 0, tags, ...size }, activities)).toMatchObject({
      surplus,
      doubts: doubt ? [expect.stringMatching(doubt)] : [],
    });
  });

  test('is given back by its least useful replacements, and by no old node', () => {
    const node = (instanceId, rest) => ({ instanceId, nodeName: 'n', ready: true, pods: 0, launchedAt: 100, ...rest });
    const candidates = [
      node('old', { launchedAt: 1 }),
      node('busy', { pods: 5, shielded: true, launchedAt: 1 }),
      node('empty', {}),
      node('unready', { ready: false, pods: 1 }),
      node('unjoined', { nodeName: undefined, ready: false }),
    ];
    const chosen = (amount) => chooseSurplus(candidates, amount, 50).map(({ instanceId }) => instanceId);
    expect(chosen(9)).toEqual(['unjoined', 'unready', 'empty', 'busy']);
    expect(chosen(1)).toEqual(['unjoined']);
  });
});

test.each([
  ['one instance is a Node', { 'kubernetes.io/cluster/prod': '' }, 'InService', ['i-1'], 'matched'],
  ['the Nodes are other instances', { 'kubernetes.io/cluster/prod': '' }, 'InService', ['i-2'], 'mismatched'],
  ['there is no Node', { 'eks:cluster-name': 'prod' }, 'InService', [], 'mismatched'],
  ['a launch hook holds the first instance', { KubernetesCluster: 'prod' }, 'Pending:Wait', [], 'nothing-to-compare'],
  ["the group is another cluster's", { 'kubernetes.io/cluster/test': '' }, 'InService', [], 'nothing-to-compare'],
])('a kubeconfig and an account, when %s', (_, tags, state, joined, is) => {
  const groups = [{ name: 'web', tags, members: [{ instanceId: 'i-1', group: 'web', state }] }];
  const nodes = joined.map((instanceId) => ({ instanceId }));
  expect(pairingOf(groups, nodes, { cluster: 'prod', groups: [] })).toMatchObject({ is });
});

test("doctor warns of a group that is another tool's, and of a hook that a restart would lose", () => {
  const hook = (name, heartbeatMs) => ({ name, heartbeatMs, transition: 'terminate' });
  expect(checkHooks('web', [], [hook('nth', 300_000)])).toMatchObject([
    { result: 'warning', mend: 'Run noderoll enroll web, or serve nth by adding it to --hook-names' },
  ]);
  expect(checkHooks('web', [hook('ours', 30_000)], [])).toMatchObject([{ message: expect.stringContaining('30s') }]);
});

test('a blocked node is told of only once it is overdue, and not during a pause', () => {
  const node = { name: 'a', blocked: true, since: new Date(0).toISOString(), waitingFor: ['a budget'] };
  const status = { id: 'c', phase: 'WaitingTermination', message: '', groups: [], progress: {}, nodes: [node] };
  const events = (now, paused) =>
    notificationsOf(digestOf({ ...status, paused }, { now, patienceMs: 100 })).map(({ event }) => event);
  expect([events(99, false), events(100, false), events(100, true)]).toEqual([
    ['started'],
    ['started', 'blocked'],
    ['started'],
  ]);
});

test('a gauge that could not be read has no sample, rather than 0', async () => {
  const samples = async (census) => (await gaugesOf(census, true, 0).metrics()).match(/^\w.*/gm);
  expect(await samples({})).toEqual(['noderoll_worker_ready 1', 'noderoll_temporal_up 0']);
  expect(await samples({ work: [] })).toContain('lifecycle_manager_terminating_instances_count 0');
});

test.each([
  ['Drained', 'DrainingPods'],
  ['Restoring', 'Pending'],
])("Cyclops' gauge counts a node that is %s as %s, like its CycleNodeStatus", async (phase, shown) => {
  const work = [{ kind: 'node', status: { kind: 'node', phase, causes: ['cycle/shop/roll'], nodes: [] } }];
  expect(await gaugesOf({ work }, true, 0).metrics()).toContain(
    `cyclops_cycle_node_status_by_phase{phase="${shown}"} 1`,
  );
});

describe('a report', () => {
  const obstacle = (name, budget) => ({
    ...{ kind: 'budget', pod: { namespace: 'shop', name, ready: true } },
    budget: { namespace: 'shop', name: budget, needed: 2, healthy: 2 },
  });
  const blockedBy = (...obstacles) => ({ step: 'Draining', ...describeObstacles(obstacles) });
  const trail = (name, moments) => ({
    ...{ name, instanceId: name },
    moments: Object.entries(moments).map(([seconds, moment]) => ({ at: seconds * 1000, ...moment })),
  });
  const accounted = account(
    [
      trail('first', {
        0: { step: 'Draining' },
        10: blockedBy(obstacle('a', 'cart'), obstacle('b', 'cart'), obstacle('c', 'db')),
        20: blockedBy(obstacle('c', 'db')),
        40: { step: 'Terminating' },
        50: { step: 'Terminating', end: 'done' },
      }),
      trail('\x1b[2Jsecond', {
        60: blockedBy(obstacle('d', 'db')),
        80: { ...blockedBy(obstacle('d', 'db')), paused: true },
      }),
    ],
    100_000,
  );

  test('charges each budget for the time that it blocked, pauses aside', () => {
    expect(accounted.budgets.map(({ budget, ms }) => [budget, ms])).toEqual([
      ['shop/db', 50_000],
      ['shop/cart', 10_000],
    ]);
    expect(budgetsNamedIn(['shop/a: eviction refused: budget shop/db needs more'])).toEqual([]);
  });

  test('draws each node to scale, within the width of the terminal', () => {
    const whole = { id: 'c', phase: 'ScalingUp', message: '', startedAt: new Date(0).toISOString(), ms: 100_000 };
    const report = { ...whole, ...accounted, phases: [], interventions: [], notes: [] };
    expect(renderReport(report, { width: 44, colour: false }).lines.slice(3, 6)).toEqual([
      '        0              1m40s',
      'first   ██!!!!!!░░··········  50s',
      'second  ············!!!!====  40s unfinished',
    ]);
  });
});
