import { ordersFrom, mergeCause, timeoutOf } from '../../model/causes';
import { setPaused } from '../../model/clock';
import { renderDetails } from '../../model/details';
import { formatDuration, parseDuration } from '../../model/duration';
import { awaitedWorkloads } from '../../model/gate';
import { isolated, restored, shielded, unshielded } from '../../model/marks';
import { homeless } from '../../model/placement';
import { whyNotReady } from '../../model/readiness';
import { DEFAULT_DRAIN } from '../../model/request';
import { targetFor } from '../../model/zones';
import { ANYWHERE, node, pod } from './fixtures';

test.each([
  ['1h30m0s', 5_400_000],
  ['1.5m', 90_000],
  ['.5s', 500],
  ['-2s', -2000],
  ['0', 0],
  ['30', undefined],
  ['1d', undefined],
  ['1m ', undefined],
  ['', undefined],
])('the duration %j is %s ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test('durations are written in their two largest units', () => {
  expect([250, 59_000, 252_000, 10_800_000, 3_725_000].map(formatDuration)).toEqual([
    '250ms',
    '59s',
    '4m12s',
    '3h',
    '1h2m',
  ]);
});

describe('causes', () => {
  const held = (cause, clock = { pausedMs: 0 }) => ({ cause, joinedAt: 0, clock });
  const cycle = { kind: 'cycle', id: 'c', drain: { ...DEFAULT_DRAIN, waitFor: 'AllPods' }, checks: [], timeoutMs: 100 };
  const spot = { kind: 'interruption', id: 'spot', goal: 'leave', deadline: 50 };

  test('a pause stops its own cause, and no other', () => {
    const paused = held(cycle, { pausedMs: 0, pausedAt: 10 });
    expect(ordersFrom([paused])).toBeUndefined();
    expect(ordersFrom([paused, held(spot)])).toMatchObject({ imposed: true, deadline: 50 });
  });

  test("AWS' cause overrides the wait for pods", () => {
    expect(ordersFrom([held(cycle), held(spot)]).drain.waitFor).toBeUndefined();
  });

  test('a deadline never loosens', () => {
    expect([70, 30].map((deadline) => mergeCause(spot, { ...spot, deadline }).deadline)).toEqual([50, 30]);
  });

  test('a timeout moves by the length of a pause', () => {
    expect(timeoutOf(held(cycle, setPaused(setPaused({ pausedMs: 0 }, true, 10), false, 40)))).toBe(130);
  });
});

describe('marks', () => {
  const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
  const apply = (
    before,
    { annotations = {}, labels = {}, taints = before.taints, unschedulable = before.unschedulable } = {},
  ) => {
    const merge = (base, patch) =>
      Object.fromEntries(Object.entries({ ...base, ...patch }).filter(([, value]) => value !== null));
    return {
      ...before,
      annotations: merge(before.annotations, annotations),
      labels: merge(before.labels, labels),
      taints,
      unschedulable,
    };
  };

  test.each([
    ['a plain node', {}],
    [
      "somebody's cordon, label and taint",
      { unschedulable: true, labels: { [EXCLUDED]: 'theirs' }, taints: [{ key: 'x', effect: 'NoSchedule' }] },
    ],
  ])('isolating twice and restoring leaves %s as it was', (_, fields) => {
    const isolate = (each, epoch) => apply(each, isolated(each, { workflow: 'w', epoch, leaveBalancers: true }));
    const marked = isolate(isolate(node(fields), '1'), '2');
    expect(marked.unschedulable).toBe(true);
    expect(apply(marked, restored(marked, false))).toEqual(node(fields));
  });

  test("somebody's scale-down annotation is neither taken over nor removed", () => {
    const theirs = node({ annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } });
    expect([shielded(theirs, 'c'), unshielded(theirs, 'c')]).toEqual([undefined, undefined]);
  });
});

test.each([
  ['a pod that its DaemonSet has yet to create', {}, ANYWHERE, /DaemonSet shop\/csi/],
  ['no DaemonSet that is for other nodes', {}, { ...ANYWHERE, nodeSelector: { gpu: 'yes' } }, undefined],
  [
    'a taint that the old nodes lack',
    { taints: [{ key: 'new', effect: 'NoSchedule' }] },
    ANYWHERE,
    /start-up taint new/,
  ],
  ['no taint that they have too', { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] }, ANYWHERE, undefined],
])('a replacement waits for %s', (_, fields, placement, reason) => {
  const why = whyNotReady(node(fields), [], [{ namespace: 'shop', name: 'csi', uid: 'ds', placement }], ['dedicated']);
  expect(why).toEqual(reason && expect.stringMatching(reason));
});

describe('the workload gate', () => {
  const slot = (nodeName) => ({
    instanceId: nodeName,
    nodeName,
    workloads: [{ uid: 'rs', title: 'web', ready: 6, readyHere: 2 }],
  });
  const [mine, other] = [slot('mine'), slot('other')];
  const waits = (nodeNames, replicas = 6) =>
    awaitedWorkloads(mine, [mine, other], {
      podsOf: () => nodeNames.map((nodeName) => pod('p', { nodeName })),
      replicasOf: () => replicas,
    });

  test("does not wait for another slot's evictions", () => expect(waits(['x', 'x', 'x', 'x'])).toEqual([]));
  test('gets no credit for pods that another slot has yet to evict', () => {
    expect(waits(['x', 'x', 'other', 'other'])).toEqual(['web needs 6 Ready pods and has 4']);
  });
  test('wants no more than the workload now does', () => expect(waits(['x', 'other', 'other'], 3)).toEqual([]));
});

test('pods share the room that a node has left', () => {
  const left = homeless([pod('a'), pod('b')], [node({ name: 'host' })], () => [pod('resident')]);
  expect(left.map(({ name }) => name)).toEqual(['b']);
});

test.each([
  ['its own zone', { a: 1, b: 1 }, [{ zone: 'b' }, { zone: 'a' }], 1],
  ['a zone that lacks launches, once its own has had all', { a: 0, b: 1 }, [{ zone: 'a' }, { zone: 'b' }], 1],
  ['an unhealthy node anywhere', { a: 1 }, [{ zone: 'b', unhealthy: true }, { zone: 'a' }], 0],
  ['no node that is pinned to another zone', { b: 1 }, [{ zone: 'b', pinned: ['db-0'] }], -1],
])('a replacement in zone a takes %s', (_, lacking, queue, position) => {
  expect(targetFor('a', queue, (zone) => lacking[zone] ?? 0, false)).toBe(queue[position]);
});

test("the UI's details show markup as text, and stay within Temporal's limit", () => {
  const hostile = '| [x](http://example.com) <b>\n```\n# '.repeat(50);
  const nodes = Array(5000).fill({ name: 'n'.repeat(63), zone: 'z', phase: 'Draining', waitingFor: [hostile] });
  const details = renderDetails({
    kind: 'node',
    phase: 'Draining',
    message: hostile,
    nodes,
    notes: Array(100).fill(hostile),
  });
  const [before, table, after, ...rest] = details.split(/^```$/m);
  expect(before + after).not.toMatch(/[^\\][[<`]/);
  expect([table.includes('`'), rest]).toEqual([false, []]);
  expect(Buffer.byteLength(details)).toBeLessThan(20_000);
});
