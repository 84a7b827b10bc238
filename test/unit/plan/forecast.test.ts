import { toJob } from '../../../activities/plan/reads';
import { failingDaemonSets, lastingTaints } from '../../../model/cycle/readiness';
import { forecast } from '../../../model/plan/forecast';
import { troubleOfJob } from '../../../model/plan/jobs';
import { findLocalData } from '../../../model/plan/local-volumes';
import { ModelCluster } from '../../../model/plan/model-cluster';
import { modelDrain } from '../../../model/plan/model-drain';
import { ANYWHERE, budget, node, NOW, pod, rules } from '../fixtures';

const HOST = 'kubernetes.io/hostname';
const host = (name, fields = {}) => node({ name, labels: { [HOST]: name, zone: 'a' }, ...fields });
const replica = (name, fields = {}) => pod(name, { owner: { kind: 'ReplicaSet', name: 'web', uid: 'web' }, ...fields });
const requiring = (key, ...values) => [{ matchExpressions: [{ key, operator: 'In', values }] }];
const big = { requests: { cpu: 2, memory: 1, pods: 1 } };
const pair = [replica('a'), replica('b', { nodeName: 'other' })];
const ofTwo = (fields = {}) => [budget({ healthy: 2, needed: 1, expected: 2, ...fields })];
const ballast = pod('ballast', { nodeName: 'other', labels: {} });

/** The findings of a plan that takes out the node `old`, or those in `order`. */
function findings(pods, { budgets = [], volumes = [], nodes = [host('old'), host('other')], ...given } = {}) {
  const { order = ['old'], webhook, ordered, ...fields } = given;
  const work = { policy: rules().policy, replacement: 'before', awaitsWorkloads: true, hasDeadline: false, ...fields };
  const state = { nodes, pods, budgets, volumes, ordered };
  const targets = order.map((name) => nodes.find((each) => each.name === name));
  const cluster = new ModelCluster(state, new Set(order));
  const incidents = targets.flatMap((target) => modelDrain(cluster, target, work, NOW));
  const lookups = { replicasOf: () => 2, jobOf: () => undefined, webhookOf: () => webhook };
  return forecast(work, { ...state, ...lookups, now: NOW, targets, incidents });
}
const kinds = (...args) => findings(...args).map(({ severity, kind }) => `${severity} ${kind}`);

const unready = { ready: false, trouble: 'CrashLoopBackOff' };
const pending = { nodeName: undefined, phase: 'Pending', ready: false, trouble: 'Unschedulable' };
const apart = { avoids: [{ topologyKey: HOST, selector: { matchLabels: { app: 'web' } } }] };
const atZero = { allowed: 0, needed: 2 };

test.each([
  ['a budget with room', pair, { budgets: ofTwo() }, []],
  ['a budget with none', pair, { budgets: ofTwo(atZero) }, ['blocker budget']],
  ['that, with a deadline', pair, { budgets: ofTwo(atZero), hasDeadline: true }, ['warning budget']],
  [
    "an operator's budget",
    pair,
    { budgets: ofTwo({ ...atZero, operator: 'Cluster pg' }) },
    ['warning operator-budget'],
  ],
  [
    'maxUnavailable 0 and a webhook',
    pair,
    { budgets: ofTwo({ ...atZero, forbidsAll: true }), webhook: 'cleaner' },
    ['warning eviction-webhook'],
  ],
  [
    'an unready pod under AlwaysAllow',
    [replica('a', unready)],
    { budgets: ofTwo({ healthy: 0, allowed: 0, evictsUnready: true }) },
    [],
  ],
  [
    'an unready pod whose budget needs none',
    [replica('a', unready)],
    { budgets: ofTwo({ healthy: 0, needed: 0, allowed: 0 }) },
    ['blocker budget'],
  ],
  [
    'a budget that is short only by the pod of a dead node, which goes first',
    [replica('a'), replica('b', { nodeName: 'dead', ready: false })],
    {
      budgets: ofTwo({ healthy: 1, allowed: 0 }),
      nodes: [host('old'), host('dead', { ready: false })],
      order: ['dead', 'old'],
    },
    [],
  ],
  [
    'a budget that pods with no controller use up',
    [pod('a'), pod('b')],
    { budgets: ofTwo() },
    ['blocker budget', 'warning no-controller'],
  ],
  ['a full cluster, with a replacement first', [replica('a', big), { ...pair[1], ...big }], {}, []],
  [
    'a full cluster, with the replacement after',
    [replica('a', big), { ...pair[1], ...big }],
    { replacement: 'after' },
    ['warning no-room'],
  ],
  [
    'a full cluster, where the second eviction needs the first pod to be back',
    [replica('a'), replica('b'), { ...ballast, ...big }],
    { budgets: ofTwo(), replacement: 'after' },
    ['blocker budget', 'warning no-room'],
  ],
  [
    'a cluster that is full of pods of a lower priority',
    [replica('a'), replica('b'), { ...ballast, ...big, priority: -1 }],
    { budgets: ofTwo(), replacement: 'after' },
    [],
  ],
  [
    'a Pending pod that would take the replacement',
    [replica('a', big), { ...pair[1], ...big }, pod('queued', { ...big, ...pending, labels: {} })],
    {},
    ['blocker no-room', 'warning pending'],
  ],
  [
    'anti-affinity that leaves no node',
    pair.map((each) => ({ ...each, ...apart })),
    { replacement: 'never', awaitsWorkloads: false },
    ['warning no-room'],
  ],
  [
    'a volume in a zone with no other node',
    [replica('a', { claims: ['data'] }), pair[1]],
    {
      volumes: [{ name: 'disk', claim: 'shop/data', terms: requiring('zone', 'a') }],
      nodes: [host('old'), host('other', { labels: { zone: 'b' } })],
      replacement: 'never',
      awaitsWorkloads: false,
    },
    ['warning no-room'],
  ],
  ['a workload whose other pod is unready', [pair[0], { ...pair[1], ...unready }], {}, ['warning outage']],
  [
    'a StatefulSet that is stuck at an earlier pod',
    [replica('db-10'), replica('db-9', { nodeName: 'other', ...unready }), replica('db-0', { nodeName: 'other' })],
    { ordered: new Set(['web']) },
    ['blocker no-successor'],
  ],
  [
    'a workload whose own Pending pod would take the replacement',
    [...pair, replica('c', pending)].map((each) => ({ ...each, ...apart })),
    { replacement: 'after' },
    ['warning no-room', 'warning pending'],
  ],
  ['a pinned pod', [replica('a', { pinnedBy: 'nodeName' })], {}, ['blocker pinned']],
])('the plan for %s', (_, pods, given, expected) => {
  expect(kinds(pods, given)).toEqual(expected);
});

test.each([
  [false, /Add a replica/],
  [true, /disruption\. Its maxUnavailable is 0, so loosen the budget$/],
])('a further replica is advised only where it would help (maxUnavailable 0: %s)', (forbidsAll, advice) => {
  expect(findings(pair, { budgets: ofTwo({ ...atZero, forbidsAll }) })[0].message).toMatch(advice);
});

test('a blocker names the pod that its budget lacks, and its trouble', () => {
  const budgets = ofTwo({ healthy: 1, allowed: 0 });
  expect(findings([pair[0], { ...pair[1], ...unready }], { budgets })[0].message).toBe(
    'shop/a: budget shop/web needs 1 healthy pod and has 1, so it allows no disruption. shop/b is not Ready: CrashLoopBackOff. Mend that',
  );
});

const onDisruption = (action) => ({ action, onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] });
const policyOf = (...all) => ({ podFailurePolicy: { rules: all } });

test.each([
  ['no retries', { backoffLimit: 0 }, 0, 'job-fails'],
  ['its retries used', { backoffLimit: 2 }, 2, 'job-fails'],
  ['retries left', {}, 0, 'job'],
  ['a policy that ignores disruptions', { backoffLimit: 0, ...policyOf(onDisruption('Ignore')) }, 0, undefined],
  ['a policy that fails on them', policyOf(onDisruption('FailJob')), 0, 'job-fails'],
  [
    'an earlier rule that fails on any exit code',
    policyOf({ action: 'FailJob', onExitCodes: { operator: 'NotIn', values: [0] } }, onDisruption('Ignore')),
    0,
    'job-fails',
  ],
])('a Job with %s', (_, spec, failed, kind) => {
  expect(troubleOfJob('shop/export', toJob({ spec, status: { failed } }), 1)?.[1]).toBe(kind);
});

test.each([
  ['its hostname', requiring(HOST, 'old'), 1],
  ["a driver's own key", requiring('topology.topolvm.io/node', 'old'), 1],
  ['its zone', requiring('zone', 'a'), 0],
  ['it and another node', requiring(HOST, 'old', 'other'), 0],
  ['nothing', [], 0],
])("a volume whose affinity names %s is on so many of the node's disks", (_, terms, held) => {
  expect(findLocalData([host('old')], [{ name: 'nvme', claim: 'shop/data', terms }], 'refuse').held).toHaveLength(held);
});

describe('what was odd before the cycle', () => {
  const logs = { namespace: 'shop', name: 'logs', uid: 'logs', placement: ANYWHERE };
  const healthy = pod('b', { nodeName: 'other' });
  test.each([
    ['that crashes on every node is excused', [pod('a', unready)], [host('old')], [true]],
    ['that cannot make its pods is excused', [], [host('old')], [true]],
    ['that is Ready on one node is only named', [pod('a', unready), healthy], [host('old'), host('other')], [false]],
    ['whose nodes are dead is neither', [pod('a', unready)], [host('old', { ready: false })], []],
  ])('a DaemonSet %s', (_, pods, nodes, excused) => {
    expect(failingDaemonSets(nodes, [logs], () => pods).map(({ everywhere }) => everywhere)).toEqual(excused);
  });

  test('a group whose nodes are all dead keeps its lasting taints', () => {
    const taints = ['dedicated', 'node.kubernetes.io/unreachable'].map((key) => ({ key, effect: 'NoSchedule' }));
    expect(lastingTaints([node({ ready: false, taints })])).toEqual(['dedicated']);
  });
});
