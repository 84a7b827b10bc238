import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { KUBECTL_COMMAND } from '../../../model/rehearsal/objects';
import { CHART, shippedPolicy } from '../../support/permissions';
import { useRig } from '../../support/rig';
import { noderoll, rehearse, requesting } from './support';

const SECRET = 'hunter2';
const rig = useRig();
let reader: Record<string, string>;
let file: string;

/** The environment of somebody who has the shipped role and policy of a snapshot, and nothing else. */
async function addReader({ kube, proxy, aws, env }) {
  const role = parse(readFileSync(join(CHART, 'snapshot-role.yaml'), 'utf8'));
  const account = { kind: 'ServiceAccount', name: 'reader', namespace: 'default' };
  await kube.apply(role);
  await kube.apply({ apiVersion: 'v1', kind: account.kind, metadata: { name: account.name } });
  await kube.apply({
    ...{ apiVersion: role.apiVersion, kind: 'ClusterRoleBinding', metadata: role.metadata, subjects: [account] },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: role.kind, name: role.metadata.name },
  });
  const { status } = await kube.create('/api/v1/namespaces/default/serviceaccounts/reader/token', { spec: {} });
  aws.policy('reader', shippedPolicy('snapshot', { cluster: 'sandbox', queue: '*' }));
  return { ...env, KUBECONFIG: proxy.kubeconfig('reader', status.token), AWS_ACCESS_KEY_ID: 'reader' };
}

const callsOfReader = () => [
  ...rig.sandbox.proxy.calls.flatMap(({ client, method }) => (client === 'reader' ? method : [])),
  ...rig.sandbox.aws.calls.flatMap(({ accessKeyId, action, error }) =>
    accessKeyId === 'reader' ? (error ?? action) : [],
  ),
];

// Nodes have 16 CPUs. `batch` is Pending: it avoids `db`, and `cache` leaves it no room. So it takes the replacement of
// db's node, and `db` then fits neither there, for batch's anti-affinity, nor beside `cache`, for their requests.
beforeAll(async () => {
  const { sandbox } = rig;
  const zones = ['us-east-1a'];
  await Promise.all([rig.stage('data', { nodes: 1, zones }), rig.stage('general', { nodes: 1, zones })]);
  const secretive = { env: [{ name: 'PASSWORD', value: SECRET }], command: ['login', SECRET] };
  const annotations = { 'example.com/token': SECRET };
  await sandbox.addDaemonSet({ name: 'agent' });
  await sandbox.addDeployment({ name: 'cache', group: 'general', annotations, spec: requesting('14', secretive) });
  await sandbox.addStatefulSet({ name: 'db', volumes: true, spec: requesting('8') });
  const avoidsDb = { labelSelector: { matchLabels: { app: 'db' } }, topologyKey: 'kubernetes.io/hostname' };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [avoidsDb] } };
  await sandbox.addDeployment({ name: 'batch', wait: false, spec: { ...requesting('4'), affinity } });
  await sandbox.until('batch is Pending', () => sandbox.podsOf('default', 'batch').length > 0 && sandbox.isSettled());
  reader = await addReader(sandbox);
  file = join(sandbox.dir, 'snapshot.yaml');
});

test('a snapshot only reads, and holds no environment, command or foreign annotation', async () => {
  const { code, stdout } = await noderoll(['snapshot', '-o', file, '--json'], reader);

  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, groups: ['data', 'general'], nodes: 2, pods: 5 });
  expect(JSON.stringify(rig.sandbox.podsOf('default', 'cache'))).toContain(SECRET);
  expect(readFileSync(file, 'utf8')).not.toContain(SECRET);
  expect(callsOfReader().filter((call) => !/^(GET|Describe\w+)$/.test(call))).toEqual([]);
});

test.concurrent(
  'a rehearsal finds a pod that the plan takes to fit, and reaches neither the cluster nor AWS',
  async () => {
    const taken = join(rig.sandbox.dir, 'before.yaml');
    await noderoll(['snapshot', 'data', '-o', taken], rig.sandbox.env);
    const plan = await rig.noderoll.plan({ groups: ['data'] });
    const calls = callsOfReader().length;

    const { code, report } = await rehearse(['data', '--from', taken], reader);

    expect(plan.findings.filter(({ severity }) => severity === 'blocker')).toEqual([]);
    expect({ code, ...report }).toMatchObject({
      code: 1,
      outcome: 'Blocked',
      blockers: [{ kind: 'workload', timeoutMs: 15 * 60_000, mend: expect.stringContaining('Add a node') }],
      outages: [{ workload: 'StatefulSet default/db', recovered: false }],
      pending: [{ workload: 'StatefulSet default/db', pods: 1, before: 0 }],
    });
    expect(report.pending[0].why).toMatch(/Insufficient cpu/);
    expect(report.pending[0].why).toMatch(/anti-affinity/);
    expect(callsOfReader()).toHaveLength(calls);
    expect(await rig.noderoll.list()).toEqual([]);
  },
);

test.concurrent("a rehearsal takes kubectl's output, and calls none of a request's addresses", async () => {
  const { sandbox } = rig;
  let calls = 0;
  const server = createServer((_, response) => response.end(String(++calls))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const endpoint = `http://127.0.0.1:${server.address()['port']}/`;
  const request = {
    ...{ apiVersion: 'noderoll.dev/v1', kind: 'CycleNodeRequest', metadata: { name: 'checked' } },
    spec: {
      nodeGroupName: 'general',
      healthChecks: [{ endpoint, waitPeriod: '1m' }],
      preTerminationChecks: [{ triggerEndpoint: endpoint, healthCheck: { endpoint, waitPeriod: '1m' } }],
      cycleSettings: { strategy: 'TerminateFirst', gates: [{ name: 'errors', prometheus: { query: 'up', min: 1 } }] },
    },
  };
  const printed = await promisify(execFile)(sandbox.programs.kubectl, KUBECTL_COMMAND.split(' ').slice(1), {
    env: { KUBECONFIG: sandbox.env.KUBECONFIG, HOME: sandbox.dir },
  });
  const dump = join(sandbox.dir, 'objects.yaml');
  // With `batch` as large as a node, nothing competes for the replacement.
  await writeFile(dump, printed.stdout.replaceAll('cpu: "4"', 'cpu: "17"'));
  const env = { NODEROLL_ALLOWED_HOSTS: '127.0.0.1', NODEROLL_PROMETHEUS_URL: endpoint };

  const { code, report } = await rehearse(['-f', '-', '--from', dump], env, JSON.stringify(request)).finally(() =>
    server.close(),
  );

  expect({ code, calls, ...report }).toMatchObject({
    ...{ code: 0, calls: 0, outcome: 'Successful', progress: { done: 1, total: 1 } },
    outages: [{ workload: 'Deployment default/cache', recovered: true }],
    pending: [{ workload: 'Deployment default/batch', pods: 1, before: 1 }],
  });
  expect(report.notModelled.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['checks', 'gates']));
});

test('the cycle itself fails as its rehearsal did', async () => {
  const { id } = await rig.noderoll.cycle({ groups: ['data'], workloadTimeout: '3s' });

  const { phase, message } = await rig.noderoll.result(id);

  expect(phase).toBe('Failed');
  expect(message).toMatch(/StatefulSet default\/db needs 1 Ready pod and has 0 \(Unschedulable\)/);
});
