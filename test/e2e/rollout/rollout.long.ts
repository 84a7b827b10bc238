import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Noderoll } from '../../../client';
import { startSandbox, until } from '../../../sandbox';
import { CHART, grantRbac, shippedPolicy } from '../../support/permissions';
import { spawnWorker } from '../../support/workers';
import { endpointsOf, noderoll, SERVES_METRICS } from '../operations/support';

// Three sandboxes on one Temporal, each with a worker that has only its own cluster's shipped rights.

const PATIENCE = { timeoutMs: 180_000, intervalMs: 300 };
const SETTINGS = { ...SERVES_METRICS, NODEROLL_IDLE_HEARTBEAT: '4s' };
const clusters = [];
let client: Noderoll;

async function addCluster(clusterName, temporalAddress?) {
  const sandbox = await startSandbox({ clusterName, temporalAddress, scenario: { groups: [] }, ui: false });
  const cluster = { name: clusterName, sandbox, worker: undefined, identity: undefined };
  clusters.push(cluster);
  const [policy, forRollbacks] = ['worker', 'rollback'].map((name) =>
    shippedPolicy(name, { cluster: clusterName, queue: '*' }),
  );
  policy.Statement.push(...forRollbacks.Statement);
  cluster.identity = { token: await grantRbac(sandbox, {}, CHART), policy };
  await startWorker(cluster);
  return cluster;
}

function startWorker(cluster) {
  cluster.worker = spawnWorker(cluster.sandbox, SETTINGS, [], cluster.identity);
  return cluster.worker.ready();
}

beforeAll(async () => {
  const { sandbox } = await addCluster('staging');
  for (const name of ['eu', 'us']) await addCluster(name, sandbox.temporal.address);
  client = await Noderoll.connect({ address: sandbox.temporal.address, env: {}, timeoutMs: 20_000 });
}, 600_000);

afterAll(async () => {
  await Promise.all([client?.close(), ...clusters.map(({ worker }) => worker?.kill())]);
  for (const { sandbox } of clusters.toReversed()) await sandbox.stop();
});

const run = (...args) => noderoll(clusters[0], args);

async function setAlarm({ sandbox }, AlarmName, StateValue) {
  await sandbox.aws.call('cloudwatch', 'PutMetricAlarm', { AlarmName });
  await sandbox.aws.call('cloudwatch', 'SetAlarmState', { AlarmName, StateValue });
}

/** Gives each cluster a group of this name with a new image, and writes a rollout of the same name. */
async function prepare(name, { soak, approve = false, onGateFailure = 'Pause' }) {
  const equip = async (cluster) => {
    const { sandbox } = cluster;
    // The last cluster's group has another name.
    const group = cluster.name === 'us' ? `${name}-us` : name;
    const [nodes] = await Promise.all([sandbox.addGroup({ name: group, nodes: 2 }), sandbox.addNamespace(name)]);
    await sandbox.addDeployment({ namespace: name, group, name: 'web', replicas: 2 });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    await setAlarm(cluster, name, 'OK');
    const image = await sandbox.publishImage(group);
    const audit = await sandbox.audit({ groups: [group], namespaces: [name] });
    const images = () => sandbox.aws.group(group).instances.map(({ id }) => sandbox.aws.instance(id).image);
    const launched = () => sandbox.aws.instances().filter(({ userData }) => userData.includes(`role=${group}`)).length;
    // A plan tries a permission with a call that AWS has to reject.
    const writes = () =>
      sandbox.aws.calls.filter(
        ({ action, params, error }) => !error && !/^Describe/.test(action) && JSON.stringify(params).includes(group),
      );
    return { cluster, sandbox, group, nodes, image, audit, images, launched, writes };
  };
  const parts = await Promise.all(clusters.map(equip));
  const file = join(clusters[0].sandbox.dir, `${name}.yaml`);
  writeFileSync(
    file,
    `apiVersion: noderoll.dev/v1
kind: Rollout
metadata: { name: ${name} }
spec:
  request:
    nodeGroupName: ${name}
    onlyStale: true
    cycleSettings:
      gates: [{ name: errors, cloudWatch: { alarms: [${name}] } }]
      gateInterval: 1s
      onGateFailure: ${onGateFailure}
  stages:
    - { name: staging, clusters: [staging], soak: ${soak} }
    - { name: production, clusters: [eu, { name: us, nodeGroupName: ${name}-us }], concurrency: 2, approve: ${approve} }
`,
  );
  return { file, parts };
}

const statusWhen = (name, description, test) =>
  until(
    description,
    async () => {
      const status = await client.rollouts.status(name);
      if (test(status)) return status;
      throw new Error(`the status is ${JSON.stringify(status)}`);
    },
    PATIENCE,
  );

test('two stages run to their end, though every worker and Temporal are killed in the second', async () => {
  const { file, parts } = await prepare('january', { soak: '3s', approve: true });
  const [, ...production] = parts;
  const plan = await run('plan', '-f', file);
  expect(plan).toMatchObject({ code: 0, stdout: expect.stringContaining('6 nodes in 3 clusters') });
  expect(plan.stdout).toContain(`january-us: january-us version 2 (${parts[2].image})`);
  expect(await run('rollout', '-f', file, '--no-follow', '--reason', 'CVE')).toMatchObject({ code: 0 });
  expect(await run('rollout', '-f', file)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already running'),
  });

  await statusWhen('january', 'it awaits approval', ({ phase }) => phase === 'AwaitingApproval');
  expect(production.map(({ writes }) => writes())).toEqual([[], []]);
  const { samplesWhen } = await endpointsOf(clusters[1], clusters[1].worker);
  await samplesWhen((all) => all['noderoll_rollout{rollout="rollout/january",phase="AwaitingApproval"}'] === 1);
  expect(await run('resume', 'january')).toMatchObject({ code: 0 });

  await until('both have launched', () => production.every(({ launched }) => launched() > 2), { timeoutMs: 60_000 });
  const { temporal } = clusters[0].sandbox;
  await Promise.all([temporal.stop(), ...clusters.map(({ worker }) => worker.kill())]);
  expect(production.some(({ images, image }) => images().some((each) => each !== image))).toBe(true);
  await temporal.start();
  // The cluster whose worker began the rollout stays down.
  await Promise.all(clusters.slice(1).map(startWorker));

  const status = await statusWhen('january', 'it has ended', ({ endedAt }) => endedAt);
  await startWorker(clusters[0]);
  expect(status).toMatchObject({ phase: 'Successful', progress: { done: 3 } });
  expect(status.stages.flatMap((stage) => stage.clusters.map(({ cycles }) => cycles.length))).toEqual([1, 1, 1]);
  for (const { audit, images, image, launched } of parts) {
    expect([images(), launched()]).toEqual([[image, image], 4]);
    await audit.assert();
  }
  await client.rollouts.result('january');
  expect((await run('report', 'january')).stdout).toMatch(/Reason: CVE[^]*staging +new-nodes +pass +2 new nodes Ready/);
}, 400_000);

test('a gate that fails in the first soak leaves the other two untouched, and the rollout can be rolled back', async () => {
  const { file, parts } = await prepare('february', { soak: '1h' });
  const [staging, ...production] = parts;
  const [oldImage] = staging.images();
  expect(await run('rollout', '-f', file, '--no-follow')).toMatchObject({ code: 0 });
  await statusWhen('february', 'it soaks', ({ phase }) => phase === 'Soaking');
  await setAlarm(staging.cluster, 'february', 'ALARM');
  await statusWhen('february', 'it is held', ({ phase }) => phase === 'Held');
  const { stdout } = await run('status', 'february');
  expect(stdout).toContain('Gate errors failed in the soak');
  expect(stdout).toContain('noderoll retry rollout/february staging --reason WHY');

  await setAlarm(staging.cluster, 'february', 'OK');
  const rollback = await run('rollback', 'february', '--reason', 'errors');
  expect(rollback.stdout + rollback.stderr).toMatch(/Started cycle\/staging\/february-\w+:rollback/);
  expect(rollback.code).toBe(0);
  expect(staging.images()).toEqual([oldImage, oldImage]);
  expect(await client.rollouts.result('february')).toMatchObject({ phase: 'Aborted' });
  expect((await run('rollback', 'february')).stdout).toContain('Cluster staging has its rollback already');
  for (const { writes, launched, audit } of production) {
    expect([writes(), launched()]).toEqual([[], 2]);
    await audit.assert();
  }
}, 400_000);

test('under onGateFailure: Rollback, a gate that fails in a soak rolls its cluster back', async () => {
  const { file, parts } = await prepare('may', { soak: '1h', onGateFailure: 'Rollback' });
  const [{ cluster, images }] = parts;
  const [oldImage] = images();
  await run('rollout', '-f', file, '--no-follow');
  await statusWhen('may', 'it soaks', ({ phase }) => phase === 'Soaking');
  await setAlarm(cluster, 'may', 'ALARM');
  const { waits } = await statusWhen('may', 'it rolls back', (status) => status.waits[0].rollbackId);
  expect(await client.result(waits[0].rollbackId)).toMatchObject({ phase: 'Successful' });
  expect(images()).toEqual([oldImage, oldImage]);
  expect(await run('abort', 'may')).toMatchObject({ code: 0 });
}, 400_000);

test('a cycle that a freeze has kept waiting does not take up an image that came meanwhile', async () => {
  const { file, parts } = await prepare('march', { soak: '0s' });
  const [staging] = parts;
  const frozen = await run('freeze', '--all-clusters', '--reason', 'an incident', '--json');
  expect(JSON.parse(frozen.stdout).map(({ cluster, value }) => [cluster, value.freeze.reason])).toEqual(
    ['eu', 'staging', 'us'].map((name) => [name, 'an incident']),
  );
  await run('rollout', '-f', file, '--no-follow');
  await statusWhen('march', 'the freeze holds it', ({ waits }) =>
    waits.some(({ message }) => message?.includes('frozen')),
  );
  const [{ id }] = (await client.rollouts.status('march')).stages[0].clusters[0].cycles;
  // With the rollout gone, only the cycle itself can notice.
  const { temporal } = staging.sandbox.programs;
  execFileSync(temporal, ['workflow', 'terminate', '-w', 'rollout/march'], {
    env: { ...staging.sandbox.env, HOME: staging.sandbox.dir },
  });
  await staging.sandbox.publishImage('march');
  expect(await run('unfreeze', '--all-clusters')).toMatchObject({ code: 0 });
  expect((await client.result(id)).message).toMatch(/^Not begun, because march now launches march version 3/);
  expect(staging.launched()).toBe(2);
}, 400_000);

test('a cluster with no worker is named by every command, and no rollout starts without it', async () => {
  const { file } = await prepare('april', { soak: '0s' });
  await clusters[1].worker.kill();
  const groups = await run('groups', '--all-clusters', 'april', 'april-us');
  expect(groups.code).toBe(3);
  expect(groups.stdout).toMatch(/^eu +no worker\s+staging +april +2 +2 +0 [^]*^us +april-us +2 +2 +0 /m);
  expect(await run('freeze', '--all-clusters')).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/eu +NOT frozen/),
  });
  expect(await run('rollout', '-f', file)).toMatchObject({ code: 3, stderr: expect.stringContaining('noderoll/eu') });
  const ids = JSON.parse((await run('list', '--all-clusters', '--json')).stdout).map(({ id }) => id);
  expect(ids).toEqual(expect.arrayContaining(['rollout/january', expect.stringMatching(/^cycle\/us\/january-/)]));
  expect(ids).not.toContain('rollout/april');
}, 400_000);
