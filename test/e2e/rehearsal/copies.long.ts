import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { range } from 'es-toolkit';
import { readSnapshot, writeSnapshot } from '../../../model/rehearsal/file';
import { startSandbox } from '../../../sandbox';
import { budget, containers, node, ownedBy, pod, replicaSet, snapshotOf } from '../../unit/rehearsal/fixtures';
import { noderoll, rehearse } from './support';

const inZone = (name: string, zone: string, more = {}) =>
  node(name, {
    labels: { 'topology.kubernetes.io/zone': zone },
    spec: { providerID: `aws:///${zone}/i-0${name}`, ...more },
  });
const NODES = [inZone('a', 'eu-west-1a'), inZone('b', 'eu-west-1b')];
const WEB = [replicaSet({ replicas: 2 }), pod('web-1-a'), pod('web-1-b', { spec: { nodeName: 'b' } })];

const run = (snapshot, ...args: string[]) => rehearse([...args, '--from', '-'], {}, writeSnapshot(snapshot));
const kindsOf = ({ notModelled }) => notModelled.map(({ kind }) => kind);

function job(annotations) {
  const labels = { job: 'report' };
  const spec = { restartPolicy: 'Never', containers: containers() };
  return [
    {
      ...{ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'report', namespace: 'shop' } },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec } },
    },
    pod('report-x', { metadata: { labels, annotations, ...ownedBy('Job', 'report', 'batch/v1') }, spec }),
  ];
}

/** A Deployment whose second revision crashes, so that its rollout stands still. */
function stuckRollout() {
  const revision = (number: number, replicas: number, status) => {
    const name = `api-${number}`;
    const labels = { app: 'api', 'pod-template-hash': String(number) };
    const annotations = { 'deployment.kubernetes.io/revision': String(number) };
    const set = replicaSet({ replicas, metadata: { name, annotations, ...ownedBy('Deployment', 'api') } });
    Object.assign(set.spec, { selector: { matchLabels: labels } }).template.metadata.labels = labels;
    const metadata = { labels, ...ownedBy('ReplicaSet', name) };
    return [set, ...range(replicas).map((at) => pod(`${name}-${at}`, { metadata, status }))];
  };
  const crashing = { conditions: [], containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
  const spec = { replicas: 1, selector: { matchLabels: { app: 'api' } } };
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'api', namespace: 'shop' }, spec },
    ...revision(1, 1, {}),
    ...revision(2, 1, crashing),
  ];
}

test('the snapshot of a copy has the nodes and pods of the snapshot that it was made from', async () => {
  const dead = inZone('c', 'eu-west-1d', { unschedulable: true });
  dead.status.conditions = [{ ...dead.status.conditions[0], status: 'Unknown' }];
  const unplaced = { metadata: { labels: {}, ownerReferences: [] }, status: { phase: 'Pending', conditions: [] } };
  const first = snapshotOf(
    ...[...NODES, dead, ...WEB, ...stuckRollout(), ...job({}), budget({}, { disruptionsAllowed: 0 })],
    pod('huge', {
      ...unplaced,
      spec: { nodeName: undefined, containers: containers({ resources: { requests: { cpu: '9' } } }) },
    }),
    pod('proxy-c', {
      metadata: { labels: {}, ...ownedBy('Node', 'c', 'v1') },
      spec: { nodeName: 'c' },
      status: { conditions: [] },
    }),
  );
  first.nodes[1].stale = false;
  first.groups[0].choosesZones = true;
  const sandbox = await startSandbox({ scenario: first, ui: false });

  const { stdout } = await noderoll(['snapshot', '-o', '-'], sandbox.env).finally(sandbox.stop);

  const factsOf = ({ groups, nodes, pods }) => ({
    groups: groups.map(({ name, zones, choosesZones }) => ({ name, zones, choosesZones })),
    nodes: nodes.map(({ name, zone, stale, unschedulable, allocatable, conditions }) => [
      name,
      zone,
      stale,
      unschedulable,
      allocatable,
      conditions,
    ]),
    pods: pods.map(({ name, node: host, owner, state }) => JSON.stringify([name, host, owner, state])).sort(),
  });
  expect(factsOf(readSnapshot(stdout, 'second'))).toEqual(factsOf(first));
});

test("an operator's pods come back under their budget, and an awaited Job ends", async () => {
  const metadata = ownedBy('PodSet', 'kafka', 'example.com/v1');
  const brokers = ['a', 'b'].map((nodeName) => pod(`kafka-${nodeName}`, { metadata, spec: { nodeName } }));
  const limit = budget({}, { expectedPods: 2, desiredHealthy: 1 });
  const snapshot = snapshotOf(...NODES, ...brokers, limit, ...job({ 'karpenter.sh/do-not-disrupt': 'true' }));

  const { report } = await run(snapshot, 'workers', '--concurrency', '2', '--steps', '1:1h,2:approve');

  expect(report).toMatchObject({ outcome: 'Successful', progress: { done: 2 }, outages: [], pending: [] });
  expect(kindsOf(report)).toEqual(expect.arrayContaining(['operators', 'jobs', 'waits']));
  expect(kindsOf(report)).not.toContain('budgets-differ');
  expect(report.estimate.ms).toBeGreaterThan(3600_000);
});

test('a budget blocks, unless the termination grace period runs out first', async () => {
  const snapshot = snapshotOf(...NODES, ...WEB, budget({ maxUnavailable: 0 }, { disruptionsAllowed: 0 }));

  const blocked = await run(snapshot, '--nodes', 'i-0a');
  const forced = await run(snapshot, '--nodes', 'i-0a', '--termination-grace-period', '1h');

  expect(blocked.report).toMatchObject({ outcome: 'Blocked', blockers: [{ kind: 'budget', nodes: ['a'] }] });
  expect(forced.report).toMatchObject({ outcome: 'Successful', estimate: { ms: 65 * 60_000 } });
});

test('a full quota blocks a pod surge', async () => {
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'all', namespace: 'shop' } };
  const [deployment, set, first] = stuckRollout();
  const snapshot = snapshotOf(...NODES, deployment, set, first, { ...quota, spec: { hard: { pods: '1' } } });

  const { report } = await run(snapshot, 'workers', '--pod-surge');

  expect(report).toMatchObject({ outcome: 'Blocked', blockers: [{ kind: 'surge-starting' }] });
  expect(JSON.stringify(report.blockers)).toContain('exceeded quota');
});

test('only stale nodes are replaced under --stale', async () => {
  const snapshot = snapshotOf(...NODES, ...WEB);
  snapshot.nodes[0].stale = false;

  expect((await run(snapshot, '--all', '--stale')).report).toMatchObject({
    outcome: 'Successful',
    progress: { done: 1, total: 1 },
  });
});

test('a dead node is replaced under --unhealthy', async () => {
  const dead = inZone('c', 'eu-west-1a');
  dead.status.conditions = [{ ...dead.status.conditions[0], status: 'Unknown' }];
  const stranded = pod('web-1-b', { spec: { nodeName: 'c' }, status: { conditions: [] } });

  const { report } = await run(snapshotOf(...NODES, dead, ...WEB.slice(0, 2), stranded), 'workers', '--unhealthy');

  expect(report).toMatchObject({ outcome: 'Successful', progress: { done: 1, total: 1 }, pending: [] });
});

test('a migration goes to a group that has no node yet', async () => {
  const snapshot = snapshotOf(...NODES, ...WEB);
  snapshot.groups.push({ ...snapshot.groups[0], name: 'next' });
  const file = join(await mkdtemp(join(tmpdir(), 'noderoll-')), 'migration.json');
  const spec = { nodeGroupName: 'workers', migration: { to: 'next' } };
  await writeFile(file, JSON.stringify({ apiVersion: 'noderoll.dev/v1', kind: 'CycleNodeRequest', spec }));

  const { report } = await run(snapshot, '-f', file).finally(() => rm(dirname(file), { recursive: true }));

  expect(report).toMatchObject({ outcome: 'Successful', groups: ['workers', 'next'], progress: { done: 2 } });
});

test('a cycle that would be refused fails', async () => {
  const snapshot = snapshotOf(...NODES, ...WEB);
  snapshot.groups[0].weighted = true;

  const { code, report } = await run(snapshot, 'workers');

  expect({ code, ...report }).toMatchObject({ code: 1, outcome: 'Failed', message: expect.stringMatching(/weight/) });
});

test('an object that Kubernetes refuses is named', async () => {
  const snapshot = snapshotOf(...NODES, ...WEB);
  snapshot.workloads[0].selector = { matchLabels: { app: 'other' } };

  const { code, stderr } = await noderoll(['rehearse', 'workers', '--from', '-'], {}, writeSnapshot(snapshot));

  expect(stderr).toMatch(/The snapshot's ReplicaSet shop\/web-1 was refused/);
  expect(code).toBe(2);
});
