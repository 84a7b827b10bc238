import { admit, budgetOf } from '../../../model/gates/cluster-budget';
import { driftOf } from '../../../model/schedule/drift';
import { manifestFrom, parseManifest, toCycleRequest, toSchedule } from '../../../model/input';
import { scheduledName, scheduledRequest, underSchedule } from '../../../model/input/scheduled-cycle';
import { roleOf } from '../../../model/schedule/inventory';
import { decide } from '../../../model/schedule/schedule';

describe('drift', () => {
  const launch = { kind: 'template', id: 'lt-1', name: 'web', version: '2', image: 'ami-2' };
  const arm = { ...launch, id: 'lt-arm', name: 'arm', version: '7', instanceType: 'm7g.large' };
  const x86 = { ...launch, instanceType: 'm5.large' };
  const configuration = { kind: 'configuration', id: 'web-2', name: 'web-2' };
  const from = (id, version?, instanceType = 'm5.large') => ({ source: { id, version }, instanceType });
  const machine = { image: 'ami-2', launchedAt: 0, tags: {} };
  const tagged = (version) => ({
    ...machine,
    tags: { 'aws:ec2launchtemplate:id': 'lt-1', 'aws:ec2launchtemplate:version': version },
  });
  const rollouts = [{ namespace: 'kube-system', name: 'cni', uid: 'ds', revision: 'new' }];
  const pod = (hash, more = {}) => ({ owner: { uid: 'ds' }, labels: { 'controller-revision-hash': hash }, ...more });
  const current = { member: from('lt-1', '2'), machine, pods: [], launches: [launch], rollouts, now: 7_200_000 };

  test.each([
    ['a current instance', {}, undefined],
    ['an older version', { member: from('lt-1', '1') }, /version 1 of launch template web, not 2/],
    ['a newer version, after a rollback', { member: from('lt-1', '3') }, /version 3/],
    ['another template of the same version', { member: from('lt-0', '2') }, /not launched from launch template web/],
    ['an alias, by a current tag', { member: from('lt-1', '$Latest'), machine: tagged('2') }, undefined],
    ['an alias, by an old tag', { member: from('lt-1', '$Latest'), machine: tagged('1') }, /version 1/],
    ['an alias and no tag', { member: from('lt-1', '$Default') }, undefined],
    ['an attached instance of the template', { member: {}, machine: tagged('2') }, undefined],
    ['the launch configuration', { member: from('web-2'), launches: [configuration] }, undefined],
    ['a forgotten launch configuration', { member: {}, launches: [configuration] }, /launch configuration web-2/],
    ["an override's template", { member: from('lt-arm', '7', 'm7g.large'), launches: [x86, arm] }, undefined],
    ['an override that is behind', { member: from('lt-arm', '6', 'm7g.large'), launches: [x86, arm] }, /arm, not 7/],
    ["another type's template", { member: from('lt-1', '2', 'm7g.large'), launches: [x86, arm] }, /template arm/],
    ['a type that no override names', { member: from('lt-1', '2', 'c5.large'), launches: [arm, x86] }, undefined],
    ['an image parameter that moved', { machine: { ...machine, image: 'ami-1' } }, /ami-1.*resolves to ami-2/],
    ['an instance that EC2 does not list yet', { machine: undefined, maxAgeMs: 1 }, undefined],
    ['a template that cannot be read', { member: from('lt-1', '1'), launches: [] }, undefined],
    ['a current DaemonSet pod', { pods: [pod('new')] }, undefined],
    ['a stale DaemonSet pod', { pods: [pod('old')] }, /DaemonSet kube-system\/cni/],
    ['a stale one that is being replaced', { pods: [pod('old', { deletion: {} })] }, undefined],
    ['the maximum age', { maxAgeMs: 7_200_000 }, undefined],
    ['more than that', { maxAgeMs: 3_600_000 }, /older than 1h/],
    ["kops' annotation", { node: { annotations: { 'kops.k8s.io/needs-update': '' } } }, /needs-update/],
  ])('%s', (_, facts, reason) => {
    expect(driftOf({ ...current, ...facts })).toEqual(reason ? [expect.stringMatching(reason)] : []);
  });
});

test.each([
  [{ 'k8s.io/role/master': '1' }, {}, 'control-plane'],
  [{ 'k8s.io/role/node': '1' }, { 'node-role.kubernetes.io/control-plane': '' }, 'control-plane'],
  [{}, { 'kubernetes.io/role': 'master' }, 'control-plane'],
  [{ 'k8s.io/role/apiserver': '1' }, {}, 'api-server'],
  [{ 'k8s.io/role/bastion': '1' }, {}, 'bastion'],
  [{}, {}, 'node'],
])('tags %j and labels %j make the role %s', (tags, labels, role) => {
  expect(roleOf({ tags }, [{ labels }])).toBe(role);
});

describe('the cluster budget', () => {
  const node = (instanceId, more = {}) => ({ instanceId, ready: true, annotations: {}, taints: [], ...more });
  const healthy = (amount) => Array.from({ length: amount }, (_, at) => node(`i-${at}`));

  test.each([
    [3, 1],
    [29, 2],
    [30, 3],
  ])('10%% of %d nodes is %d', (nodes, limit) => expect(budgetOf('10%', healthy(nodes)).limit).toBe(limit));

  test('counts what is NotReady or leaving, and lets such a node go at no cost', () => {
    const budget = budgetOf(4, [
      node('sick', { ready: false }),
      node('ours', { annotations: { 'noderoll.dev/retirement': '{}' } }),
      node('theirs', { taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }] }),
      ...healthy(3),
    ]);
    expect(admit(budget, ['i-0', 'i-1', 'sick'])).toEqual(['i-0', 'sick']);
  });
});

describe('a check', () => {
  const group = (name, more = {}) => ({
    ...{ name, groups: [name], role: 'node', priority: 0, cycle: `cycle/${name}`, launches: 'v2', maxFailures: 0 },
    ...{ stale: [{ instanceId: `i-${name}`, name }], ...more },
  });
  const failed = (attempt = {}) => ({
    last: { outcome: 'failed', attempt: { failures: 0, launches: 'v2', stale: ['i-a'], ...attempt } },
  });
  const running = { last: { outcome: 'running' } };
  const later = group('b', { priority: 1 });

  test.each([
    ['starts one rank together', [group('b'), group('a')], {}, 'a started, b started'],
    ['starts the lowest priority alone', [later, group('c', { priority: -1 })], {}, 'c started, b waiting'],
    ['starts the control plane first', [group('a'), { ...later, role: 'control-plane' }], {}, 'b started, a waiting'],
    ['passes over what is current', [group('a', { stale: [] }), later], {}, 'a current, b started'],
    ['passes over what is parked', [group('a', { skipped: 'parked' }), later], {}, 'a skipped, b started'],
    [
      'waits for a cycle that is tidying up',
      [group('a', { ...running, stale: [] }), later],
      {},
      'a running, b waiting',
    ],
    ['halts at a failure, and bars the rest', [group('a', failed()), later], {}, 'a halted, b waiting'],
    ['tries again while failures are allowed', [group('a', { ...failed(), maxFailures: 1 })], {}, 'a started'],
    ['halts when they are used up', [group('a', { ...failed({ failures: 1 }), maxFailures: 1 })], {}, 'a halted'],
    ['forgets them for a new template', [group('a', failed({ launches: 'v1' }))], {}, 'a started'],
    ['forgets them once their nodes are gone', [group('a', failed({ stale: ['i-x'] }))], {}, 'a started'],
    ['waits for a window', [group('a', { opening: { open: false, until: 0 } })], {}, 'a waiting'],
    ["waits for another's cycle", [group('a', { heldBy: 'cycle/other' })], {}, 'a waiting'],
    ['gives a shared group to one', [group('a'), group('b', { groups: ['a'] })], {}, 'a started, b waiting'],
    ['starts nothing in a freeze', [group('a')], { freeze: { since: '' } }, 'a waiting'],
    ['starts nothing when dry', [group('a')], { dry: true }, 'a would-start'],
    ['shares the budget', [group('a'), group('b')], { budget: { limit: 2, out: ['i-x'] } }, 'a started, b waiting'],
    [
      'keeps room for what runs',
      [group('a'), group('b', running)],
      { budget: { limit: 1, out: [] } },
      'a waiting, b running',
    ],
    ['replaces the node that uses the budget up', [group('a')], { budget: { limit: 1, out: ['i-a'] } }, 'a started'],
  ])('%s', (_, standings, circumstances, expected) => {
    const verdicts = decide(standings, { budget: { limit: 9, out: [] }, dry: false, ...circumstances });
    expect(verdicts.map(({ nodeGroup, state }) => `${nodeGroup} ${state}`).join(', ')).toBe(expected);
  });
});

describe("a schedule's input", () => {
  const nodeGroup = (cycleSettings = {}, name = 'web') =>
    parseManifest({
      ...{ apiVersion: 'noderoll.dev/v1', kind: 'NodeGroup', metadata: { name } },
      spec: { nodeGroupName: 'web', cycleSettings },
    });
  const requestOf = (group, options = {}) => {
    const { spec } = toSchedule({ name: 'nightly', all: true, ...options });
    return toCycleRequest(scheduledRequest(underSchedule(group, spec), 'one', 10, 3));
  };

  test('takes stale nodes, a canary first, and no more at once than the budget', () => {
    expect(requestOf(nodeGroup({ concurrency: '50%' }), { maxAge: '1h' })).toMatchObject({
      ...{ onlyStale: true, maxNodeAgeMs: 3_600_000, concurrency: 3 },
      ...{ canary: { nodes: 1, soakMs: 0 }, clusterBudget: '10%' },
    });
    expect(requestOf(nodeGroup(), { canary: 0 }).canary).toBeUndefined();
  });

  test("leaves a NodeGroup's own settings", () => {
    const own = { concurrency: 2, canary: { nodes: 2 }, maintenanceWindows: ['0 1 * * * for 1h'] };
    expect(requestOf(nodeGroup(own), { windows: ['0 5 * * * for 1h'] })).toMatchObject(own);
  });

  test('gives long names that begin alike cycles of their own', () => {
    const name = (digest) => scheduledName(nodeGroup({}, 'a'.repeat(200)), digest.repeat(64));
    expect([name('1').length, name('1') === name('2')]).toEqual([63, false]);
  });

  test.each([
    [{}, /exactly one of/],
    [{ all: true, nodeGroups: ['a'] }, /exactly one of/],
    [{ nodeGroups: [] }, /names no NodeGroup/],
    [{ all: true, name: 'a/b' }, /name: must be a name/],
    [{ all: true, every: '1500ms' }, /whole seconds/],
    [{ all: true, budget: 0 }, /budget: must be a number of nodes from 1/],
    [{ all: true, windows: ['nightly'] }, /not a maintenance window/],
    [{ manifests: [manifestFrom({ groups: ['a'] })] }, /takes NodeGroups/],
    [{ manifests: [nodeGroup(), nodeGroup()] }, /two NodeGroups are named web/],
  ])('%j is refused', (options, message) => expect(() => toSchedule({ name: 'a', ...options })).toThrow(message));

  test('an age without --stale is refused, since it would cycle every node', () => {
    expect(() => manifestFrom({ groups: ['a'], maxAge: '1h' })).toThrow(/maxAge: has no meaning/);
  });
});
