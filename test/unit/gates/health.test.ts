import { judgeAlerts, judgeQuery } from '../../../model/gates/answers';
import { baselineOf, judgeNewNodes } from '../../../model/gates/new-nodes';
import { hasFailed, isHolding, unread, withReading } from '../../../model/gates/readings';
import { stepSizes, stepsOf } from '../../../model/gates/steps';
import { digestOf, notificationsOf } from '../../../model/notify/notifications';
import { waveOf } from '../../../model/plan/estimate';
import { RETIREMENT } from '../../../model/retirement/marks';
import { decide } from '../../../model/schedule/schedule';
import { renderDetails } from '../../../model/status/details';
import { cycle } from '../cli/fixtures';
import { node, NOW, pod } from '../fixtures';

const gateAfter = (verdicts, failAfter = 2) =>
  verdicts.reduce(
    (gate, verdict, at) => withReading(gate, { verdict, detail: '*seen*', at: new Date(at).toISOString() }),
    unread({ name: 'errors', kind: 'prometheus', failAfter }),
  );

test.each([
  [['pass'], false, false],
  [['not-read'], false, false],
  [['fail'], true, false],
  [['fail', 'fail'], true, true],
  [['fail', 'pass', 'fail'], true, false],
  [['fail', 'cannot-tell', 'fail'], true, true],
  [['fail', 'fail', 'cannot-tell'], true, false],
  [['cannot-tell', 'cannot-tell', 'cannot-tell'], true, false],
])('after %j a gate holds: %s, and has failed: %s', (verdicts, holds, failed) => {
  expect([isHolding(gateAfter(verdicts)), hasFailed(gateAfter(verdicts))]).toEqual([holds, failed]);
});

test("a day's readings leave a short record, steady or not", () => {
  expect(gateAfter(Array(2880).fill('pass')).readings).toHaveLength(1);
  const { readings } = gateAfter(Array.from({ length: 2880 }, (_, at) => (at % 2 ? 'pass' : 'cannot-tell')));
  expect([readings.length, Date.parse(readings[0].at), Date.parse(readings.at(-1).at)]).toEqual([50, 0, 2879]);
});

test.each([
  [['0.5', 'NaN'], 'no-data'],
  [['NaN', '2'], 'fail'],
  [['1'], 'pass'],
  [['-Inf'], 'cannot-tell'],
  [['0.5', undefined], 'cannot-tell'],
])('the series %j under a maximum of 1 give %s', (values, verdict) => {
  const result = values.map((value) => ({ metric: {}, value: value && [0, value] }));
  expect(judgeQuery({ status: 'success', data: { resultType: 'vector', result } }, { max: 1 }).verdict).toBe(verdict);
});

test('an Alertmanager that does not say when it started is believed', () => {
  expect(judgeAlerts({ alerts: [], status: { uptime: null } }, 120_000, NOW).verdict).toBe('pass');
});

describe('the built-in gate', () => {
  const owner = { kind: 'ReplicaSet', name: 'web', uid: 'web' };
  const crashing = { trouble: 'CrashLoopBackOff' };
  const on = (nodeName, fields = {}) => pod('web', { nodeName, owner, ...fields });
  const mirror = (name) => ({ name: `proxy-${name}`, static: true, owner: { kind: 'Node', name, uid: name } });
  const restarted = (count, agoMs) => ({ restarts: { count, lastAt: NOW - agoMs } });
  const judge = (pods, { before = [], fields = {}, since = NOW - 60_000 } = {}) =>
    judgeNewNodes({
      newNodes: [{ node: node({ name: 'new', ...fields }), since }],
      ...{ oldNodes: new Set(['old']), pods, baseline: baselineOf(before, NOW), now: NOW },
    }).verdict;

  test.each([
    ['healthy pods', [on('new'), on('old')], {}, 'pass'],
    ['a crash on the new node alone', [on('new', crashing), on('old')], {}, 'fail'],
    ['a crash of an only replica', [on('new', crashing)], {}, 'fail'],
    ['crashes everywhere', [on('new', crashing), on('old', crashing)], {}, 'pass'],
    ['a crashing pod that has moved', [on('new', crashing), on('old')], { before: [on('old', crashing)] }, 'pass'],
    ['more crashes than before', [on('new', crashing), on('new', crashing)], { before: [on('old', crashing)] }, 'fail'],
    ['crashes on a node that is still starting too', [on('new', crashing), on('starting', crashing)], {}, 'fail'],
    ['one restart', [on('new', restarted(1, 0))], {}, 'pass'],
    ['two restarts', [on('new', restarted(2, 0))], {}, 'fail'],
    ['restarts while the node was starting', [on('new', restarted(4, 61_000))], {}, 'pass'],
    ['restarts long ago', [on('new', restarted(4, 601_000))], { since: 0 }, 'pass'],
    ["a sibling's restarts long ago", [on('new', crashing), on('old', restarted(90, 601_000))], {}, 'fail'],
    ["a Job's pod", [on('new', { ...crashing, owner: { ...owner, kind: 'Job' } })], {}, 'pass'],
    [
      'a static pod that crashes on every node',
      ['new', 'old'].map((name) => on(name, { ...crashing, ...mirror(name) })),
      {},
      'pass',
    ],
    ['a NotReady node', [], { fields: { ready: false } }, 'fail'],
    [
      'a NotReady node that AWS is taking',
      [],
      { fields: { ready: false, annotations: { [RETIREMENT]: '' } } },
      'not-read',
    ],
  ])('%s', (_, pods, options, verdict) => expect(judge(pods, options)).toBe(verdict));
});

test('steps count nodes in all, never go back, and have waves of their own', () => {
  const steps = [{ nodes: 3 }, { nodes: '10%' }, { nodes: '50%' }, { nodes: 99 }];
  expect(stepSizes(steps, 8)).toEqual([3, 3, 4, 8]);
  const waves = Array.from({ length: 8 }, (_, at) => waveOf(at, { concurrency: 2, steps }, 8));
  expect(waves).toEqual([1, 1, 2, 3, 4, 4, 5, 5]);
  expect([{ nodes: 1 }, { nodes: 1, soakMs: 0 }].map((canary) => stepsOf({ canary })[0].approve)).toEqual([
    true,
    false,
  ]);
});

test('people are told of a failure, an override, a long blindness and each approval, once each', () => {
  const told = (fields, now = 0) =>
    notificationsOf(digestOf(cycle({ gates: [], ...fields }), { now, patienceMs: 100 })).slice(1);
  const gateFailure = { gate: 'errors', detail: '2 is too high', at: 'noon', action: 'Pause' };
  expect(told({ paused: true, gateFailure })).toMatchObject([{ event: 'gate-failed' }]);
  const gates = [gateAfter(['cannot-tell'])];
  expect([told({ gates }, 99), told({ gates }, 100)]).toMatchObject([[], [{ event: 'gate-cannot-tell' }]]);
  expect(told({ gates: [{ ...gates[0], override: { by: 'me', reason: 'known' } }] }, 100)).toMatchObject([
    { text: 'Gate errors of cycle/prod/roll was overridden by me: known' },
  ]);
  const keys = [1, 2].map((number) => told({ awaitingApproval: true, step: { number, of: 2 } })[0].key);
  expect(new Set(keys).size).toBe(2);
});

test('the Temporal UI shows each reading as text', () => {
  expect(renderDetails(cycle({ gates: [gateAfter(['fail'])] }))).toContain(
    '- Gate errors fails (1 of 2 in a row): \\*seen\\*',
  );
});

test('a schedule waits for a gate, and starts no cycle that would be refused', () => {
  const group = {
    name: 'web',
    groups: ['web'],
    priority: 0,
    maxFailures: 0,
    stale: [{ instanceId: 'i-1', name: 'a' }],
  };
  const stateOf = (heldByGate?) => decide([{ ...group, heldByGate }], { budget: { limit: 1, out: [] } })[0].state;
  expect([stateOf(), stateOf('Gate errors fails')]).toEqual(['started', 'waiting']);
});
