import fc from 'fast-check';
import { describeObstacles } from '../../../model/retirement/obstacles';
import { protectedUntil } from '../../../model/retirement/protection';
import { ANYWHERE, budget, NOW, pod } from '../fixtures';
import { pass } from './pass';

const daemon = { owner: { kind: 'DaemonSet', name: 'logs', uid: 'ds' } };
const web = { owner: { kind: 'ReplicaSet', name: 'web', uid: 'rs' } };
const tolerant = { placement: { ...ANYWHERE, tolerations: [{ operator: 'Exists' }] } };
const stopping = (ago, graceMs = 30_000) => ({ deletion: { requestedAt: NOW - ago, dueAt: NOW - ago + graceMs } });

test.each([
  ['ordinary pods before critical ones', [pod('a'), pod('dns', { critical: true })], {}, ['a']],
  ['by priority', [pod('a', { priority: 1000 }), pod('b', { priority: 0 }), pod('c', { priority: 0 })], {}, ['b', 'c']],
  ['by drain order before all else', [pod('proxy', { drainOrder: 1 }), pod('dns', { critical: true })], {}, ['dns']],
  ['a tolerant pod that comes late and has no controller', [pod('a', tolerant)], {}, ['a']],
  ['no later tier while a pod is stopping', [pod('a', stopping(0)), pod('dns', { critical: true })], {}, []],
  [
    'no DaemonSet, static or finished pod',
    [pod('a', daemon), pod('b', { static: true }), pod('c', { phase: 'Failed' })],
    {},
    [],
  ],
  [
    'DaemonSet pods when asked, unless they would return',
    [pod('a', daemon), pod('b', { ...daemon, ...tolerant })],
    { policy: { evictDaemonSets: true } },
    ['a'],
  ],
  [
    'a tolerant pod, but not its successor',
    [pod('a', { ...web, ...tolerant }), pod('b', { ...web, ...tolerant })],
    { tolerant: ['a'] },
    ['a'],
  ],
  ['as many as the budget allows', [pod('a'), pod('b'), pod('c')], { budgets: [budget({ allowed: 2 })] }, ['a', 'b']],
  [
    'none against a budget version already spent',
    [pod('a'), pod('b')],
    { budgets: [budget()], attempts: { a: { result: 'evicted', at: NOW, budgetVersion: '1', charged: true } } },
    [],
  ],
  [
    'a refused pod once its budget has changed',
    [pod('a')],
    { budgets: [budget({ version: '2' })], attempts: { a: { result: 'over-budget', at: NOW, budgetVersion: '1' } } },
    ['a'],
  ],
  [
    'no refused pod before that',
    [pod('a')],
    { budgets: [budget()], attempts: { a: { result: 'over-budget', at: NOW, budgetVersion: '1' } } },
    [],
  ],
  [
    'unready and Pending pods, which may need no budget',
    [pod('a', { ready: false }), pod('b', { phase: 'Pending' })],
    { budgets: [budget({ allowed: 0 })] },
    ['a', 'b'],
  ],
  [
    "regardless of another namespace's budget",
    [pod('a')],
    { budgets: [budget({ allowed: 0, namespace: 'other' })] },
    ['a'],
  ],
  ['around a protected pod', [pod('a', { protectedUntil: Infinity }), pod('b')], {}, ['b']],
  ['a pod whose protection has run out', [pod('a', { protectedUntil: NOW })], {}, ['a']],
  [
    'nothing while Wait awaits a pod',
    [pod('a', { protectedUntil: Infinity }), pod('b')],
    { policy: { waitFor: 'Annotated' } },
    [],
  ],
])('evicts %s', (_, pods, given, expected) => {
  expect(pass(pods, given).evict.map((each) => each.pod.name)).toEqual(expected);
});

test.each([
  ['within its grace period', stopping(10_000), false, ['stopping']],
  ['only just past it', stopping(31_000), false, ['stopping']],
  ['well past it', stopping(40_000), false, ['stuck']],
  ['a minute past it', stopping(90_000), false, []],
  ['with days of grace', stopping(90_000, 1e9), false, ['stopping']],
  ['with days of grace on an unreachable node', stopping(30_000, 1e9), true, []],
])('a pod shutting down %s', (_, fields, unreachable, kinds) => {
  expect(pass([pod('a', fields)], { unreachable }).obstacles.map(({ kind }) => kind)).toEqual(kinds);
});

test('deletes a pod only when its grace period no longer fits, and never with a grace of 0', () => {
  const seconds = fc.integer({ min: 0, max: 600 });
  fc.assert(
    fc.property(seconds, seconds, (grace, left) => {
      const deleteBy = NOW + (left - 5) * 1000;
      const planned = pass([pod('a', { graceMs: grace * 1000 })], {
        deleteBy,
        budgets: [budget(), budget({ name: 'second' })],
      });
      if (left - 5 > Math.max(1, grace))
        expect(planned).toMatchObject({ delete: [], reviewAt: deleteBy - Math.max(1, grace) * 1000 });
      else expect(planned.delete).toMatchObject([{ graceSeconds: Math.max(1, left - 5) }]);
    }),
    { seed: 1 },
  );
});

test('shortens the grace of a pod that would outlast the deadline', () => {
  expect(pass([pod('a', stopping(0, 600_000))], { deleteBy: NOW + 20_000 }).delete).toMatchObject([
    { graceSeconds: 20 },
  ]);
});

test('groups what blocks by its cause', () => {
  const { obstacles } = pass([pod('c'), pod('a'), pod('b')], { budgets: [budget({ allowed: 0, needed: 5 })] });
  expect(describeObstacles(obstacles)).toMatchObject({
    reasons: [{ kind: 'budget', pod: 'shop/a', more: 2, budget: 'shop/web', needed: 5, healthy: 5 }],
    blocked: true,
  });
});

test.each([
  ['true', 5, Infinity],
  ['1h', 5, 3_600_005],
  ['1h', undefined, Infinity],
  ['false', 5, undefined],
  ['-1h', 5, undefined],
])("Karpenter's do-not-disrupt %s on a pod started at %s protects it until %s", (value, startedAt, until) => {
  expect(protectedUntil({ 'karpenter.sh/do-not-disrupt': value }, startedAt)).toBe(until);
});
