import { verdictOn } from '../../../model/retirement/eviction';
import { describeObstacles } from '../../../model/retirement/obstacles';
import { remediesFor } from '../../../model/status/wait-words';
import { ANYWHERE, budget, NOW, pod } from '../fixtures';
import { pass } from './pass';

const owned = (kind) => (name, fields) => pod(name, { owner: { kind, name: 'web', uid: 'web' }, ...fields });
const [replica, daemon] = [owned('ReplicaSet'), owned('DaemonSet')];
const tolerant = { placement: { ...ANYWHERE, tolerations: [{ operator: 'Exists' }] } };
const away = { nodeName: 'other' };
const starting = { ...away, ready: false, trouble: 'ContainerCreating' };

/** What becomes of each pod: `evict`, `ask` for an eviction that is sent though it is bound to fail, or its obstacle. */
function fates(pods, given) {
  const { evict, obstacles } = pass(pods, given);
  return obstacles.map(({ pod: each, kind }) => {
    const sent = evict.find((eviction) => eviction.pod === each);
    return `${each.name} ${sent ? (sent.hopeless ? 'ask' : 'evict') : kind}`;
  });
}

test.each([
  ['a Ready pod', {}, { allowed: 2 }, { is: 'charged', room: 2 }],
  ['a Ready pod, if the status is late', {}, { stale: true }, { is: 'charged', room: 0 }],
  ['an unready pod, if the budget is met', { ready: false }, { healthy: 4 }, { is: 'free' }],
  ['an unready pod, if it is not', { ready: false }, { healthy: 3, allowed: 0 }, { is: 'charged', room: 0 }],
  ['an unready pod, if it needs none', { ready: false }, { healthy: 0, needed: 0, allowed: 0 }, { is: 'charged' }],
  ['an unready pod, under AlwaysAllow', { ready: false }, { healthy: 0, evictsUnready: true }, { is: 'free' }],
  ['a Pending pod', { phase: 'Pending', ready: false }, { healthy: 0 }, { is: 'free' }],
])('the verdict on %s', (_, fields, figures, verdict) => {
  expect(verdictOn(pod('a', fields), [budget(figures)])).toMatchObject(verdict);
});

describe('what would stop with the machine', () => {
  const budgets = [budget({ needed: 1 })];
  test.each([
    ['a pod that came back', [replica('a', tolerant)], {}, ['a staying']],
    ['not one that its budget can spare', [replica('a', tolerant)], { elsewhere: [replica('b', away)] }, []],
    ['nor an unready one', [replica('a', { ...tolerant, ready: false })], {}, []],
    ['one whose peer leaves first', [daemon('a')], { elsewhere: [daemon('b', away)], ahead: ['other'] }, ['a staying']],
    ['a static pod', [pod('a', { static: true })], {}, ['a staying']],
    ["not a DaemonSet's, if the machine stays", [daemon('a')], { keepsMachine: true }, []],
    ['nor under a budget that has no figures', [daemon('a')], { budgets: [budget({ failure: 'no scale' })] }, []],
    ['nor if AWS takes the instance', [replica('a', tolerant)], { imposed: true }, []],
    ['nor at a deadline', [replica('a', tolerant)], { deleteBy: NOW + 30_000 }, []],
  ])('holds it: %s', (_, pods, given, expected) => {
    expect(fates(pods, { budgets, ...given })).toEqual(expected);
  });
});

test.each([
  ['by nodeName', 'nodeName', { tolerant: ['a'], keepsMachine: true }, ['a pinned']],
  ['by nodeName, that came late', 'nodeName', {}, ['a pinned']],
  ['by nodeName, when AWS takes the instance', 'nodeName', { tolerant: ['a'], imposed: true }, ['a evict']],
  ['by nodeName, and made again after a deadline', 'nodeName', { deleteBy: NOW }, []],
  ['by a selector', 'selector', {}, ['a pinned']],
  ['by a selector, if the machine stays', 'selector', { keepsMachine: true }, ['a evict']],
])('a pod that is pinned %s', (_, pinnedBy, given, expected) => {
  expect(fates([replica('a', { pinnedBy })], given)).toEqual(expected);
});

test('a controller whose pods keep coming to the cordoned node is slowed down', () => {
  const evicted = { result: 'evicted', owner: 'web', at: NOW - 1000 };
  const after = (attempts) => fates([replica('next')], { attempts, firstSeen: ['first'] });
  expect(after({ first: evicted, b: evicted, c: evicted })).toEqual(['next evict']);
  expect(after({ first: evicted, b: evicted, c: evicted, d: evicted })).toEqual(['next returning']);
});

test.each([
  ['is kept', [replica('a'), replica('b')], {}, ['a last-ready', 'b evict']],
  ['is kept while another starts', [replica('a')], { elsewhere: [replica('b', starting)] }, ['a last-ready']],
  ['is kept between two pods of one name', [replica('a')], { keptSince: { web: NOW } }, ['a last-ready']],
  ['is on the later node', [replica('a')], { elsewhere: [replica('b', away)], ahead: ['other'] }, ['a last-ready']],
  ['goes once another is Ready', [replica('a')], { elsewhere: [replica('b', away)] }, ['a evict']],
  ['goes if it is the only one', [replica('a')], {}, ['a evict']],
  [
    'goes if the others cannot start',
    [replica('a')],
    { elsewhere: [replica('b', { ...starting, trouble: 'Unschedulable' })] },
    ['a evict'],
  ],
  [
    'goes after two minutes',
    [replica('a')],
    { elsewhere: [replica('b', starting)], keptSince: { web: NOW - 120_000 } },
    ['a evict'],
  ],
  [
    'goes when half of the time to a deadline is used',
    [replica('a')],
    { elsewhere: [replica('b', starting)], keptSince: { web: NOW - 20_000 }, deleteBy: NOW + 50_000 },
    ['a evict'],
  ],
])('with no budget, the last Ready pod %s', (_, pods, given, expected) => {
  expect(fates(pods, given)).toEqual(expected);
});

describe('an eviction that a webhook may act on', () => {
  const exhausted = (fields) => ({ budgets: [budget({ allowed: 0, ...fields })] });
  const refused = (ago, fields) => ({ attempts: { a: { at: NOW - ago, failures: 0, ...fields } } });
  const denied = { result: 'refused', denied: true, reason: 'not yet' };
  test.each([
    ['is sent at once against maxUnavailable 0', exhausted({ forbidsAll: true }), 'a ask'],
    ["is sent at once against an operator's budget", exhausted({ operator: 'Kafka main' }), 'a ask'],
    ['is not sent at once against another', exhausted(), 'a budget'],
    ['is sent against that when it has long allowed none', { ...exhausted(), startedAt: NOW - 30_000 }, 'a ask'],
    ['is not repeated soon', { ...exhausted({ forbidsAll: true }), ...refused(4000, denied) }, 'a refused'],
    ['is repeated', { ...exhausted(), ...refused(5000, denied) }, 'a ask'],
    ['is repeated ever more slowly', refused(19_000, { ...denied, failures: 2 }), 'a refused'],
    ['is repeated if it succeeded and the pod runs on', refused(30_000, { result: 'evicted' }), 'a evict'],
  ])('%s', (_, given, expected) => {
    expect(fates([pod('a')], given)).toEqual([expected]);
  });
});

test.each([
  ['holds its pod', {}, 'a local-volume'],
  ['may be destroyed by consent', { policy: { acceptDataLoss: true } }, 'a evict'],
  ['is safe on a machine that stays', { keepsMachine: true }, 'a evict'],
  ['cannot be saved from AWS', { imposed: true }, 'a evict'],
])("a volume on the node's own disk %s", (_, given, expected) => {
  expect(fates([pod('a')], { local: ['nvme'], ...given })).toEqual([expected]);
});

test.each([
  [
    { failure: 'jobs.batch does not implement the scale subresource', stale: true },
    /cannot compute.*scale subresource/,
  ],
  [{ expected: 0, needed: 0 }, /cannot compute.*no controller/],
  [{ operator: 'Cluster pg', needed: 5 }, /Cluster pg owns the budget/],
])('a budget with %j says why it allows nothing', (fields, words) => {
  const { obstacles } = pass([pod('a')], { budgets: [budget({ allowed: 0, ...fields })] });
  expect(describeObstacles(obstacles).waitingFor).toEqual([expect.stringMatching(words)]);
});

test('force is not offered in a full cluster, even if the pod that finds no room is not among the first by name', () => {
  const sick = ['b', 'c', 'd'].map((name) => pod(name, { ...away, ready: false, trouble: 'CrashLoopBackOff' }));
  const pending = pod('e', { nodeName: undefined, phase: 'Pending', ready: false, trouble: 'Unschedulable' });
  const { obstacles } = pass([pod('a')], { budgets: [budget({ allowed: 0 })] });
  const { reasons } = describeObstacles(obstacles, () => [...sick, pending]);
  expect(remediesFor(reasons).map(({ action }) => action)).toEqual(['kubectl', 'leave-node', 'wait-longer']);
});
