import { findingsOf, followersOf, leadersLast, obstaclesTo, refusalOf, stillMissing } from '../../../model/etcd/quorum';
import { controlPlaneQuorum, nodeEtcdQuorum } from '../../../model/etcd/control-plane';
import { druidQuorum } from '../../../model/etcd/druid';
import { readConfig } from '../../../worker/config';

const node = (name, more = {}) => ({ name, instanceId: name, ready: true, labels: {}, annotations: {}, ...more });
const on = (instanceId, more = {}) => ({ instanceId, consent: false, ...more });

/** Member n is on node n, and the first leads. */
function druid({
  name = 'e',
  nodes = ['a', 'b', 'c'],
  metadata = {},
  spec = {},
  status = {},
  pod = {},
  host = {},
} = {}) {
  const owner = { kind: 'StatefulSet', name };
  const pods = nodes.map((nodeName, at) => ({
    ...{ namespace: 'ns', name: `${name}-${at}`, owner, nodeName, ready: true },
    ...(at === 2 && pod),
  }));
  const members = pods.map((each, at) => ({ name: each.name, status: 'Ready', role: at ? 'Member' : 'Leader' }));
  const etcd = {
    metadata: { namespace: 'ns', name, generation: 2, ...metadata },
    spec: { replicas: nodes.length, ...spec },
    status: { observedGeneration: 2, ready: true, members, ...status },
  };
  return druidQuorum(etcd, pods, (each) => node(each, each === 'c' ? host : {}));
}

const listed = (...statuses) => ({ members: statuses.map((status, at) => ({ name: `prefix-e-${at}`, status })) });
const denied = (type) => ({ conditions: [{ type, status: 'False' }] });
const MARK = { 'noderoll.dev/retirement': '{"workflow":"node/x/c","epoch":"1","labels":[]}' };

describe('an Etcd resource', () => {
  test.each([
    [{ status: { lastError: 'no space' } }, 'etcd-druid reports an error: no space'],
    [{ status: { lastErrors: [{ code: 'ERR_SYNC' }] } }, 'etcd-druid reports an error: ERR_SYNC'],
    [{ metadata: { deletionTimestamp: 'now' } }, 'it is being deleted'],
    [{ status: { observedGeneration: 1 } }, 'has not reconciled'],
    [{ metadata: { annotations: { 'gardener.cloud/operation': 'reconcile' } } }, 'is pending'],
    [{ metadata: { annotations: { 'druid.gardener.cloud/operation': 'reconcile' } } }, 'is pending'],
    [{ status: { lastOperation: { type: 'Reconcile', state: 'Processing' } } }, 'Reconcile, is in state Processing'],
    [{ status: { lastOperation: { type: 'Reconcile', state: 'Requeue' } } }, 'Reconcile, is in state Requeue'],
    [{ status: { conditions: [{ type: 'ClusterIDMismatch', status: 'True' }] } }, 'different cluster ids'],
    [{ status: denied('AllMembersUpdated') }, 'being updated'],
    [{ status: denied('AllMembersReady') }, 'not ready'],
    [{ status: { ready: undefined } }, 'not ready'],
    [{ status: listed('Ready', 'Ready', 'Unknown') }, "e-2 is Unknown in the resource's status"],
    [{ status: listed('Ready', 'Ready') }, "e-2 is missing in the resource's status"],
    [{ spec: { replicas: 5 } }, 'only 3 of its 5 members'],
    [{ pod: { ready: false } }, 'e-2 has a pod that is not ready'],
    [{ pod: { deletion: {} } }, 'e-2 is shutting down'],
    [{ host: { ready: false } }, 'e-2 is on a node that is not Ready'],
    [{ host: { annotations: MARK } }, 'e-2 is being moved by node/x/c'],
  ])('with %j holds a node back, even with consent', (change, why) => {
    expect(obstaclesTo(druid(change), on('b', { consent: true }))).toEqual([expect.stringContaining(why)]);
  });

  // Sidecars up to 0.39 report no cluster id, which leaves the condition Unknown.
  test.each(['False', 'Unknown'])('whose ClusterIDMismatch is %s, and whose operation succeeded, is healthy', (is) => {
    const status = { conditions: [{ type: 'ClusterIDMismatch', status: is }], lastOperation: { state: 'Succeeded' } };
    expect(obstaclesTo(druid({ status }), on('b'))).toEqual([]);
  });

  test.each([
    [{}, 2],
    [{ consent: true }, 0],
    [{ begun: true }, 0],
  ])('lets the node of its one broken member go: %j has %d obstacles', (leave, obstacles) => {
    const broken = druid({ pod: { ready: false }, status: { ready: false } });
    expect(obstaclesTo(broken, on('c', leave))).toHaveLength(obstacles);
  });

  test.each([
    [['a'], true],
    [['a', 'b'], true],
    [['a', 'a', 'b'], true],
    [['a', 'b', 'b'], false],
    [['a', 'a', 'b', 'c', 'd'], false],
  ])('on the nodes %j needs consent to lose a: %s', (nodes, needed) => {
    expect(refusalOf(druid({ nodes }), on('a')) !== undefined).toBe(needed);
    expect(refusalOf(druid({ nodes }), on('a', { consent: true }))).toBeUndefined();
  });

  test('that is sick is a warning in a plan, since its node will wait', () => {
    const findings = findingsOf(druid({ pod: { ready: false } }), ['x', 'b'], false);
    expect(findings.map(({ severity, kind }) => `${severity} ${kind}`)).toEqual([
      'warning etcd-unhealthy',
      'warning etcd-members',
    ]);
  });
});

test('leaders go last, and two that lead one etcd each do not wait for each other', () => {
  const [first, second] = [druid(), druid({ name: 'f', nodes: ['b', 'a', 'c'] })];
  const targets = ['a', 'b', 'c', 'd'].map((instanceId) => ({ instanceId }));
  expect(leadersLast(targets, [first, second]).map(({ instanceId }) => instanceId)).toEqual(['c', 'd', 'a', 'b']);
  expect(followersOf([first], 'a').map(({ instanceId }) => instanceId)).toEqual(['b', 'c']);
  expect([followersOf([first, second], 'a'), followersOf([first, second], 'b')]).toEqual([[], []]);
});

const apiServer = { namespace: 'kube-system', name: 'kube-apiserver-x', static: true, ready: true };
const instance = (name, more = {}) => ({ instanceId: name, node: node(name), pods: [apiServer], ...more });
const instances = ['a', 'b', 'c'].map((name) => instance(name));

describe('a control plane', () => {
  const agent = { namespace: 'kube-system', name: 'cni', ready: false };

  test.each([
    ['is whole', [instance('c')], []],
    ['has a sick pod that is not critical', [instance('c', { pods: [apiServer, agent] })], []],
    ['lacks an instance', [], ['only 2 of its 3 members can be found']],
    ['lacks a Node', [instance('c', { node: undefined })], ['c has not joined the cluster']],
    ['lacks a static pod', [instance('c', { pods: [] })], ['c has no kube-apiserver pod']],
    [
      'has a sick critical pod',
      [instance('c', { pods: [apiServer, { ...agent, critical: true }] })],
      ['c has the critical pod kube-system/cni, which is not ready'],
    ],
  ])('that %s', (_, third, obstacles) => {
    const quorum = controlPlaneQuorum([instance('a'), instance('b'), ...third], [{ desired: 3 }], 1);
    expect(obstaclesTo(quorum, on('a'))).toEqual(obstacles.map((line) => `the control plane: ${line}`));
  });

  test('needs consent to lose its only node, or to shrink', () => {
    expect(refusalOf(controlPlaneQuorum([instance('a')], [], 1), on('a'))).toContain('would go down without a');
    expect(refusalOf(controlPlaneQuorum(instances, [], 1), on('a', { shrink: true }))).toContain(
      'would lose a for good',
    );
  });
});

describe('etcd on the control plane', () => {
  const answered = (id, clusterSize = 3) => ({ is: 'answered', id, leader: false, clusterSize });
  const unanswered = { is: 'unanswered', why: 'refused' };
  const etcd = (answers, volumes = [], among = instances) =>
    nodeEtcdQuorum({ name: 'main', volumes, answers: new Map(Object.entries(answers)) }, among, 1);

  test('expects the members that etcd or a volume lists, though no node has them', () => {
    const volume = { id: 'vol', membership: 'a/a,b,c,d,e', attachedTo: 'a' };
    const three = { a: answered('1'), b: answered('2'), c: answered('3') };
    const short = ['etcd main: only 3 of its 5 members can be found'];
    expect(obstaclesTo(etcd({ ...three, a: answered('1', 5) }), on('a'))).toEqual(short);
    expect(obstaclesTo(etcd(three, [volume]), on('a'))).toEqual(short);
    expect(obstaclesTo(etcd({ ...three, d: unanswered }, [], [...instances, instance('d')]), on('a'))).toEqual([]);
  });

  test('consent covers silence from all, but not from one', () => {
    const [all, one] = [
      etcd({ a: unanswered, b: unanswered, c: unanswered }),
      etcd({ a: answered('1'), b: answered('2'), c: unanswered }),
    ];
    expect(refusalOf(all, on('a'))).toContain('cannot be read: no member answers (refused)');
    expect([stillMissing(all, false).length, stillMissing(all, true).length]).toEqual([1, 0]);
    expect(obstaclesTo(all, on('a', { consent: true }))).toEqual([]);
    expect(obstaclesTo(one, on('a', { consent: true }))).toEqual(['etcd main: c does not answer: refused']);
  });
});

test.each([
  'https://{{ .NodeIP }}:4001',
  'main=https://etcd.example:4001',
  'main=https://user:secret@{{ .NodeIP }}:4001',
  'main=https://{{ .NodeIP }}:400100',
  'main=https://{{ .NodeIP }}:4001,main=https://{{ .NodeIP }}:4002',
])('the worker refuses the etcd endpoints %s', (etcdEndpoints) => {
  expect(() => readConfig({ cluster: 'c', etcdEndpoints }, {})).toThrow('--etcd-endpoints must be a list such as');
});
