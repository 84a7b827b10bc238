import { withPodsRecovered } from '../../../model/plan/unready';
import { budget, NOW, pod } from '../fixtures';
import { pass } from './pass';

const owner = { kind: 'ReplicaSet', name: 'web', uid: 'web' };
const exhausted = budget({ allowed: 0, healthy: 2 });
const crashing = (name, fields = {}) => pod(name, { owner, ready: false, trouble: 'CrashLoopBackOff', ...fields });
const given = { budgets: [exhausted], policy: { deleteUnready: true }, peers: ['peer'] };
const deletable = ({ evict }) => evict.filter(({ orDelete }) => orDelete).map((each) => each.pod.name);

describe('a drain of a node that is at fault', () => {
  const pods = [pod('ready', { owner }), crashing('broken')];

  test('may delete an unready pod that its budget holds, and never a Ready one', () => {
    expect(deletable(pass(pods, given))).toEqual(['broken']);
  });

  test('deletes nothing unless told that it is', () => {
    expect(deletable(pass(pods, { ...given, policy: {} }))).toEqual([]);
  });

  test("keeps to a webhook's refusal", () => {
    const attempts = { broken: { at: NOW, result: 'refused', reason: 'no', denied: true } };
    expect(deletable(pass(pods, { ...given, attempts }))).toEqual([]);
  });

  test.each([
    ['crashes on a node of the same cycle', {}, true],
    ['fails its probe there', { trouble: undefined }, true],
    ['crashes on another node', { nodeName: 'good' }, false],
    ['is Ready', { ready: true }, false],
    ['is under another budget', { labels: { app: 'other' } }, false],
    ['has no controller', { owner: undefined }, false],
    ['is protected', { protectedUntil: Infinity }, false],
    ['can run nowhere else', { pinnedBy: 'selector' }, false],
    ['has just come, and crashes', { createdAt: NOW - 59_000 }, false],
    ['came a minute ago, and crashes', { createdAt: NOW - 60_000 }, true],
    ['came a minute ago, and may be starting', { createdAt: NOW - 60_000, trouble: undefined }, false],
  ])('makes room in a budget with a pod that %s: %j, %s', (_, fields, moves) => {
    const elsewhere = [crashing('there', { nodeName: 'peer', ...fields })];
    const planned = pass([pods[0]], { ...given, elsewhere, startedAt: NOW - 120_000 });
    expect(deletable(planned)).toEqual(moves ? ['there'] : []);
  });

  test('leaves other nodes alone while no budget blocks it', () => {
    const elsewhere = [crashing('there', { nodeName: 'peer' })];
    expect(deletable(pass([pods[0]], { ...given, budgets: [budget()], elsewhere }))).toEqual([]);
  });
});

test('a plan counts on the pods of such nodes, and on no others, to recover', () => {
  const pods = [crashing('a'), crashing('b'), crashing('c'), crashing('d', { nodeName: 'good' })];
  const after = withPodsRecovered({ nodes: [], volumes: [], pods, budgets: [exhausted] }, new Set(['old']));
  expect(after.pods.map(({ ready }) => ready)).toEqual([true, true, true, false]);
  expect(after.budgets).toMatchObject([{ healthy: 5, allowed: 1 }]);
});
