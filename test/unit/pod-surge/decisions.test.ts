import { toPod } from '../../../activities/clients/kubernetes/convert';
import { selectorsOfPolicy, toDeployment } from '../../../activities/pod-surge/convert';
import { eligibilityOf } from '../../../model/pod-surge/eligibility';
import { describeObstacles } from '../../../model/retirement/obstacles';
import { requestedAgain } from '../../../model/retirement/joined-cause';
import { ordersFrom } from '../../../model/retirement/orders';
import { budget, NOW, rules } from '../fixtures';
import { pass } from '../retirement/pass';
import { DEPLOYMENT, queued, released, replica, REPLICA_SET, surgeFacts } from './fixtures';

const away = (name, fields = {}) => replica(name, { nodeName: 'new', ...fields });
const starting = { ready: false, phase: 'Pending', trouble: 'ContainerCreating' };
const crashing = { ready: false, trouble: 'CrashLoopBackOff' };
const byHash = { matchLabels: { 'pod-template-hash': '1' } };
const apartBy = (topologyKey) => ({ avoids: [{ topologyKey, selector: { matchLabels: { app: 'web' } } }] });

function eligibility(fields, { budgets = [], ...given } = {}) {
  const { is, why } = eligibilityOf(
    replica('a', fields),
    { now: NOW, budgets, localVolumesOf: () => [] },
    surgeFacts([], given),
  );
  return why ?? is;
}

test.each([
  // Pod template, Deployment, namespace, request.
  [undefined, undefined, undefined, false, 'off'],
  [undefined, undefined, undefined, true, 'fit'],
  [undefined, undefined, 'true', false, 'fit'],
  [undefined, undefined, 'false', true, 'off'],
  [undefined, 'True', 'false', false, 'fit'],
  [undefined, 'false', 'true', true, 'off'],
  ['true', 'false', 'false', false, 'fit'],
  ['false', 'true', 'true', true, 'off'],
  [undefined, 'yes', undefined, true, 'annotation'],
])('the nearest word counts: %s, %s, %s and %s give %s', (own, ofDeployment, namespace, byDefault, expected) => {
  const given = { deployment: { surgeAnnotation: ofDeployment }, namespace, byDefault };
  expect(eligibility({ surgeAnnotation: own }, given)).toBe(expected);
});

test("a ReplicaSet's copy of the annotation counts only if its Deployment cannot be read", () => {
  const given = { replicaSet: { surgeAnnotation: 'true' }, byDefault: false };
  expect([eligibility({}, given), eligibility({}, { ...given, denial: 'no' })]).toEqual(['off', 'denied']);
});

test.each([
  ['Recreate', {}, { deployment: { recreate: true } }, 'recreate'],
  ['maxSurge 0', {}, { deployment: { maxSurge: 0 } }, 'max-surge'],
  ['a StatefulSet', { owner: { kind: 'StatefulSet', name: 'db', uid: 'db' } }, {}, 'no-deployment'],
  ['a ReplicaSet of something else', {}, { replicaSet: { deployment: undefined } }, 'no-deployment'],
  ['do-not-disrupt', { protectedUntil: Infinity }, {}, 'protected'],
  ['a claim for one node', { claims: ['data'] }, {}, 'claim'],
  ['that, with no rights', { claims: ['data'] }, { denial: 'no' }, 'claim'],
  ['a shared claim', { claims: ['data'] }, { shared: ['shop/data'] }, 'fit'],
  ['an ephemeral claim', { claims: ['a-tmp'], ephemeralClaims: ['a-tmp'] }, {}, 'fit'],
  ['a disk in its spec', { inlineDisk: true }, {}, 'disk'],
  ['a pinned pod', { pinnedBy: 'selector' }, {}, 'stays'],
  ['one pod to a zone', apartBy('topology.kubernetes.io/zone'), {}, 'anti-affinity'],
  ['one pod to a node', apartBy('kubernetes.io/hostname'), {}, 'fit'],
  ['a rollout', {}, { moreSets: [{ uid: 'next', replicas: 1 }] }, 'rollout'],
  ['an earlier rollout', {}, { moreSets: [{ uid: 'last', replicas: 0 }] }, 'fit'],
  ['a Service on the hash', {}, { selectors: [{ of: 'Service', selector: byHash }] }, 'selector'],
  ['a budget on the hash', {}, { budgets: [budget({ selector: byHash })] }, 'selector'],
  ['two budgets', {}, { budgets: [budget(), budget({ name: 'too' })] }, 'budgets'],
])('what can be surged: %s', (_, fields, given, expected) => {
  expect(eligibility(fields, given)).toBe(expected);
});

function passOver(pods, { facts = {}, ...given } = {}) {
  const [here, elsewhere] = [true, false].map((is) => pods.filter(({ nodeName }) => (nodeName === 'old') === is));
  return pass(here, { elsewhere, surge: surgeFacts(pods, facts), ...given });
}

/** What one pass does with each pod of the node that it does anything with, or else what the pod waits for. */
function fates(pods, given = {}) {
  const { evict, delete: deleted, surge, obstacles } = passOver(pods, given);
  return pods.flatMap(({ uid }) => {
    const has = (list) => list.find(({ pod }) => pod.uid === uid);
    const fate = (has(deleted) && 'delete') ?? (has(evict) && 'evict') ?? surge.get(uid)?.change?.is;
    const wait = has(obstacles)?.wait?.kind ?? has(obstacles)?.kind;
    return (fate ?? wait) ? `${uid} ${fate ?? wait}` : [];
  });
}

const ofThree = (more = {}) => ({ facts: { deployment: { replicas: 3, maxSurge: 2, ...more } } });
const three = { replicas: 3 };

test.each([
  ['is queued first', [replica('a')], {}, ['a queue']],
  ['is then released', [queued('a', '5')], {}, ['a release']],
  ['waits for a successor to be made', [released('a', '6')], {}, ['a surge-starting']],
  ['and to be Ready', [released('a', '6'), away('b', starting)], {}, ['a surge-starting']],
  ['and is then evicted', [released('a', '6'), away('b')], {}, ['a evict']],
  [
    'but not for one that is stopping',
    [released('a', '6'), away('b', { deletion: { dueAt: NOW, requestedAt: NOW } })],
    {},
    ['a surge-starting'],
  ],
  [
    'and only as its budget allows',
    [released('a', '6'), away('b')],
    { budgets: [budget({ allowed: 0 })] },
    ['a budget'],
  ],
  ['is not surged if it does not serve', [replica('a', crashing)], {}, ['a evict']],
  ['is not kept once it has stopped serving', [released('a', '6', crashing)], {}, ['a evict']],
  ['is evicted as ever if nobody asks', [replica('a')], { facts: { byDefault: false } }, ['a evict']],
  ['goes on under orders that do not ask', [released('a', '6')], { facts: { byDefault: false } }, ['a surge-starting']],
  ['goes back if it opts out', [released('a', '6')], { facts: { namespace: 'false' } }, ['a undo']],
  ['or its Deployment has gone', [released('a', '6')], { facts: { deployment: null } }, ['a undo']],
  ['or wants no pods', [released('a', '6')], { facts: { deployment: { replicas: 0 } } }, ['a undo']],
  ['or it asks not to be disturbed', [released('a', '6', { protectedUntil: Infinity })], {}, ['a undo']],
  [
    "takes a rollout's pod for its successor",
    [released('a', '6'), away('b', starting), away('c', { owner: { kind: 'ReplicaSet', uid: 'next' } })],
    { facts: { moreSets: [{ uid: 'next', replicas: 1 }] } },
    ['a evict'],
  ],
  ['waits for missing rights', [replica('a')], { facts: { denial: 'no' } }, ['a surge-denied']],
  [
    'but not if AWS is taking the node',
    [replica('a')],
    { facts: { denial: 'no' }, imposed: true, deadline: NOW + 90_000 },
    ['a evict'],
  ],
])('a single replica %s', (_, pods, given, expected) => {
  expect(fates(pods, given)).toEqual(expected);
});

test('a successor counts only after minReadySeconds, and the drain knows when that is', () => {
  const given = { facts: { deployment: { minReadyMs: 10_000 } } };
  const pods = (readySince) => [released('a', '6'), away('b', { readySince })];
  expect(fates(pods(NOW - 10_000), given)).toEqual(['a surge-starting']);
  expect(passOver(pods(NOW - 10_000), given).reviewAt).toBe(NOW + 1000);
  expect(fates(pods(NOW - 11_000), given)).toEqual(['a evict']);
});

test.each([
  [
    'are released as far as maxSurge goes, by version',
    [queued('a', '100'), queued('b', '98'), queued('c', '99')],
    ['a surge-queued', 'b release', 'c release'],
  ],
  [
    'count those of other nodes',
    [queued('a', '7'), queued('b', '5', { nodeName: 'too' }), released('c', '9', { nodeName: 'too' })],
    ['a surge-queued'],
  ],
  [
    'do not count one that is stopping',
    [queued('a', '7'), released('b', '5', { nodeName: 'too' }), released('c', '9', { nodeName: 'too', deletion: {} })],
    ['a release'],
  ],
  [
    'leave one for each successor',
    [released('a', '7', three), released('b', '6', three), away('c'), away('d'), away('e', starting)],
    ['a surge-starting', 'b evict'],
  ],
  [
    "do not take another node's successor",
    [
      released('a', '7', three),
      released('b', '6', { ...three, nodeName: 'too' }),
      away('c'),
      away('d'),
      away('e', starting),
    ],
    ['a surge-starting'],
  ],
  [
    'do not wait for one that was broken before',
    [released('a', '7', { ...three, unavailable: ['b'] }), away('b', crashing), away('c'), away('d')],
    ['a evict'],
  ],
  [
    'do not take one that was starting before for a successor',
    [released('a', '7', { ...three, unavailable: ['b'] }), away('b'), away('c'), away('d', starting)],
    ['a surge-starting'],
  ],
])('several pods %s', (_, pods, expected) => {
  expect(fates(pods, ofThree())).toEqual(expected);
});

test("a release does not take another's successor for a pod that was broken before", () => {
  const unavailableOf = (pods) => passOver(pods, ofThree()).surge.get('a').change.release.unavailable;
  expect(unavailableOf([queued('a', '7'), away('b', starting)])).toEqual(['b']);
  expect(unavailableOf([queued('a', '7'), away('b', starting), released('c', '6', { nodeName: 'too' })])).toEqual([]);
});

const closed = { budgets: [budget({ allowed: 0 })] };
test.each([
  ['leaves it while there is time', { deleteBy: NOW + 36_000 }, 'a surge-starting'],
  ['has it evicted in time for its grace', { deleteBy: NOW + 35_000 }, 'a evict'],
  ['also where no pod may be deleted', { deadline: NOW + 35_000, imposed: true }, 'a evict'],
  ['leaves its budget the last word', { deleteBy: NOW + 35_000, ...closed }, 'a budget'],
  ['until the last moment', { deleteBy: NOW + 30_000, ...closed }, 'a delete'],
  ['that is not known ends the wait at once', { imposed: true }, 'a evict'],
])('a deadline %s', (_, given, expected) => {
  expect(fates([released('a', '6')], given)).toEqual([expected]);
});

test('a later tier begins its surge early only before a deadline', () => {
  const pods = [replica('a', { owner: undefined }), replica('b', { drainOrder: 1 })];
  expect(fates(pods)).toEqual(['a evict']);
  expect(fates(pods, { deadline: NOW + 90_000 })).toEqual(['a evict', 'b queue']);
});

test('a change is not sent twice for one version, and one that has failed is sent again in its time', () => {
  const after = (attempt) => fates([replica('a')], { surges: { a: { version: '1', ...attempt } } });
  const failed = (retryAt) => ({ failure: { message: 'a policy forbids it', times: 1, retryAt } });
  expect([{}, { version: '0' }, failed(NOW + 1), failed(NOW)].flatMap(after)).toEqual([
    'a surge-starting',
    'a queue',
    'a surge-refused',
    'a queue',
  ]);
});

test.each([
  ['is starting', [away('b', starting)], {}, false, 'serving until its successor is available; shop/b is Pending'],
  ['crashes', [away('b', crashing)], {}, true, 'cannot start; shop/b is not Ready: CrashLoopBackOff'],
  ['is over quota', [], { replicaSet: { failure: 'exceeded quota' } }, true, 'cannot create it: exceeded quota'],
])('the status tells of a successor that %s', (_, others, facts, blocked, words) => {
  const { obstacles } = passOver([released('a', '6'), ...others], { facts });
  expect(describeObstacles(obstacles)).toMatchObject({ blocked, waitingFor: [expect.stringContaining(words)] });
});

test('a later request turns pod surge on for a node whose work has begun', () => {
  const cause = (id, policy) => ({ kind: id, id, drain: rules({ policy }).policy });
  const joined = (...args) => ({ cause: cause(...args), holds: [], clock: { pausedMs: 0 } });
  const again = requestedAgain(joined('drain', {}), cause('drain', { podSurge: true }), NOW);
  expect(ordersFrom([again]).drain.podSurge).toBe(true);
  const both = [joined('cycle', { evictDaemonSets: true }), joined('drain', { podSurge: true })];
  expect(ordersFrom(both).drain).toMatchObject({ evictDaemonSets: true, podSurge: true });
});

describe('what is read from Kubernetes', () => {
  const mark = { pod: 'a', deployment: DEPLOYMENT, replicaSet: REPLICA_SET, released: { hash: '1', unavailable: [] } };
  const markOf = (text, labels = {}) =>
    toPod({ metadata: { uid: 'a', labels, annotations: { 'noderoll.dev/surging': text } } }).surge;

  test("a mark counts only if it is whole, and the pod's own", () => {
    expect(markOf(JSON.stringify(mark))).toEqual(mark);
    expect(markOf(JSON.stringify(mark), byHash.matchLabels).released).toBeUndefined();
    const others = [
      '',
      'null',
      '7',
      JSON.stringify({ ...mark, pod: 'b' }),
      JSON.stringify({ ...mark, replicaSet: null }),
    ];
    expect(others.filter((text) => markOf(text))).toEqual([]);
  });

  test.each([
    [1, '25%', 1],
    [9, '25%', 3],
    [8, '0%', 0],
    [8, 2, 2],
  ])('%i replicas with maxSurge %s may have %i more', (replicas, maxSurge, expected) => {
    expect(toDeployment({ spec: { replicas, strategy: { rollingUpdate: { maxSurge } } } }).maxSurge).toBe(expected);
  });

  test("a NetworkPolicy's peers are selectors too", () => {
    const spec = { podSelector: {}, ingress: [{ from: [{ podSelector: byHash }] }, {}], egress: [{ to: [{}] }] };
    expect(selectorsOfPolicy({ spec }).map(({ selector }) => selector)).toEqual([{}, byHash]);
  });
});
