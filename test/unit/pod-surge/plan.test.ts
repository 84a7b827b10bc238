import { renderSurges } from '../../../cli/pod-surge/render';
import { forecast } from '../../../model/plan/forecast';
import { ModelCluster } from '../../../model/plan/model-cluster';
import { modelDrain } from '../../../model/plan/model-drain';
import { ModelSurges } from '../../../model/pod-surge/model-surges';
import { timelinesOf } from '../../../model/report/timeline';
import { waiting } from '../../../model/status/progress';
import { budget, node, NOW, pod, rules } from '../fixtures';
import { released, replica, surgeFacts } from './fixtures';

/** The findings of a cycle of the node `old`, and the pods that it surges. */
function plan(pods, { budgets = [], quotas = [], facts = {}, ...fields } = {}) {
  const work = { policy: rules().policy, replacement: 'before', awaitsWorkloads: true, hasDeadline: false, ...fields };
  const nodes = [node({ allocatable: { cpu: 8, memory: 10, pods: 10 } }), node({ name: 'other' })];
  const snapshot = { nodes, pods, budgets, volumes: [] };
  const cluster = new ModelCluster(snapshot, new Set(['old']));
  const surges = new ModelSurges(cluster, surgeFacts([], facts), quotas);
  const incidents = modelDrain(cluster, nodes[0], work, NOW, surges);
  const lookups = { replicasOf: () => 1, jobOf: () => undefined, webhookOf: () => undefined };
  const findings = forecast(work, { ...snapshot, ...lookups, now: NOW, targets: [nodes[0]], incidents });
  return { findings: findings.map(({ severity, kind }) => `${severity} ${kind}`), surged: surges.released.length };
}

const needing = (needed, healthy = needed) => ({
  budgets: [budget({ allowed: 0, needed, healthy, expected: healthy })],
});
const off = { facts: { byDefault: false } };
const full = [
  replica('a'),
  pod('ballast', { nodeName: 'other', labels: {}, requests: { cpu: 2, memory: 1, pods: 1 } }),
];
const quota = (left) => ({ quotas: [{ namespace: 'shop', name: 'team', left }] });
const four = ['a', 'b', 'c', 'd'].map((name) => replica(name));

test.each([
  ['one replica', [replica('a')], {}, [], 1],
  ['that, with no surge', [replica('a')], off, ['warning single-replica'], 0],
  ['one replica under a budget', [replica('a')], needing(1), [], 1],
  ['that, with no surge', [replica('a')], { ...needing(1), ...off }, ['blocker budget'], 0],
  [
    'that, with Recreate',
    [replica('a')],
    { ...needing(1), facts: { deployment: { recreate: true } } },
    ['blocker budget'],
    0,
  ],
  ['a budget that one more pod does not satisfy', [replica('a')], needing(2, 1), ['blocker budget'], 1],
  ['minReadySeconds', [replica('a', { readySince: NOW })], { facts: { deployment: { minReadyMs: 9000 } } }, [], 1],
  ['four, two at a time', four, { ...needing(4), facts: { deployment: { replicas: 4, maxSurge: 2 } } }, [], 4],
  ['no room until the node has gone', full, { replacement: 'after' }, ['blocker pod-surge'], 1],
  ['that, with a deadline', full, { replacement: 'after', hasDeadline: true }, ['warning pod-surge'], 1],
  ['a full quota', [replica('a')], quota({ 'requests.cpu': 0.5 }), ['blocker pod-surge'], 1],
  ['a quota with room for one more', [replica('a')], quota({ pods: 1, cpu: 1 }), [], 1],
  ['missing rights', [replica('a')], { facts: { denial: 'no' } }, ['blocker pod-surge'], 0],
  [
    'a surge under way elsewhere',
    [replica('a'), released('b', '1', { nodeName: 'other' })],
    {},
    ['warning pod-surge'],
    0,
  ],
])('the plan for %s', (_, pods, given, findings, surged) => {
  expect(plan(pods, given)).toEqual({ findings, surged });
});

test('a plan prints what is surged, and what is not', () => {
  const surged = [{ workload: 'Deployment shop/web', pods: 4, maxSurge: 2 }];
  const notSurged = [{ workload: 'Deployment shop/cron', why: 'its strategy is Recreate' }];
  const text = renderSurges({ surged, notSurged }, { width: 120, colour: false }).lines.join('\n');
  expect(text).toMatch(
    /Surged.*\n {2}Deployment shop\/web: 4 pods, 2 at a time\n\nNot surged.*\n.*cron: its strategy is Recreate/,
  );
});

test('a report adds up the time that each Deployment was awaited', () => {
  const wait = waiting({ kind: 'surge-starting', deployment: 'shop/web', pod: 'shop/a', more: 0 });
  const samples = [
    { at: 1000, step: 'Draining', ...wait },
    { at: 6000, step: 'Draining' },
  ];
  expect(timelinesOf([{ name: 'old', instanceId: 'i-1', samples }], 9000).podSurges).toEqual([
    { deployment: 'shop/web', ms: 5000, nodes: ['old'] },
  ]);
});
