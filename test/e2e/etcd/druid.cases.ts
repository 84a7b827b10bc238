import { once } from 'node:events';
import { createServer } from 'node:https';
import { isHealthy, paths } from '../../../sandbox';
import { freePort } from '../../../sandbox/processes/ports';
import { createAuthority } from '../../contract/checks/certificates';

const API = 'druid.gardener.cloud/v1alpha1';
const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'etcds.druid.gardener.cloud' },
  spec: {
    ...{ group: 'druid.gardener.cloud', scope: 'Namespaced', names: { kind: 'Etcd', plural: 'etcds' } },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: anything },
      },
    ],
  },
};

export function druidCases(rig) {
  const sidecars = [];
  beforeAll(() => rig.sandbox.kube.apply(DEFINITION));
  afterAll(() => sidecars.forEach((server) => server.close()));

  /**
   * One member on each node, the first of which leads. Its status says Ready whatever happens, and it has no budget:
   * only the gate protects it. With `backup`, a sidecar answers on each node's address, as the pods use the node's network.
   */
  async function addEtcd(name, replicas, { backup = false, labels = {} } = {}) {
    const { kube } = rig.sandbox;
    const stage = await rig.stage(name, { nodes: replicas });
    const apart = { labelSelector: { matchLabels: { app: 'etcd' } }, topologyKey: 'kubernetes.io/hostname' };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
    const spec = { hostNetwork: true, affinity };
    const pods = await rig.sandbox.addStatefulSet({ ...stage.here, name: 'etcd', replicas, startMs: 700, spec });
    const nodes = pods.map((pod) => stage.nodes.find((node) => node.name === pod.spec.nodeName));

    const snapshots = { answer: 200, taken: [] };
    const [authority, port] = [createAuthority(), await freePort()];
    const data = { 'bundle.crt': btoa(authority.cert) };
    await kube.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'ca', namespace: name }, data });
    if (backup) await rig.grant({ rbac: { secrets: [{ namespace: name, name: 'ca' }] } });
    for (const { address } of backup ? nodes : []) {
      const server = createServer(authority.issue([`etcd-client.${name}`]), (request, response) => {
        if (snapshots.answer === 200) snapshots.taken.push({ url: request.url, cordons: stage.cordons().length });
        response.writeHead(snapshots.answer).end('{}');
      });
      sidecars.push(server);
      await once(server.listen(port, address), 'listening');
    }
    const tls = { tlsCASecretRef: { name: 'ca', dataKey: 'bundle.crt' } };
    await kube.apply({
      ...{ apiVersion: API, kind: 'Etcd', metadata: { name: 'etcd', namespace: name, labels } },
      spec: { replicas, backup: backup ? { port, tls, store: { provider: 'S3' } } : {} },
    });
    const members = pods.map(({ metadata }, at) => ({
      ...{ name: metadata.name, status: 'Ready' },
      role: at === 0 ? 'Leader' : 'Member',
    }));
    const status = { observedGeneration: 1, ready: true, members };
    await kube.patch(`/apis/${API}/namespaces/${name}/etcds/etcd/status`, { status });

    const setState = async (at, state) => {
      await kube.patch(paths.pod(pods[at]), { metadata: { annotations: { 'sandbox.test/state': state } } });
      await stage.until(`the pod is ${state}`, () => isHealthy(stage.pods()[at]) === (state === 'ready'));
    };
    const waitingFor = (id, text) =>
      stage.statusWhen(id, (latest) => latest.nodes.some((node) => node.waitingFor.join().includes(text)));
    return { stage, nodes, snapshots, setState, waitingFor };
  }

  test.concurrent('moves one member at a time, each after a snapshot, and the leader last', async () => {
    const { stage, nodes, snapshots, waitingFor } = await addEtcd('rolled', 3, { backup: true });
    let fewest = 3;
    const watch = setInterval(() => (fewest = Math.min(fewest, stage.pods().filter(isHealthy).length)), 10);
    const audit = await stage.audit();
    snapshots.answer = 500;

    const { id, plan } = await rig.noderoll.cycle({ groups: ['rolled'], concurrency: 3 });
    await waitingFor(id, 'a full snapshot of etcd rolled/etcd: the sidecar of etcd-0 answered 500');
    expect(stage.cordons()).toEqual([]);
    snapshots.answer = 200;
    const result = await stage.result(id).finally(() => clearInterval(watch));

    expect(plan.nodes.at(-1).name).toBe(nodes[0].name);
    expect(plan.findings.map(({ message }) => message)).toContain(
      'etcd rolled/etcd: 3 of its 3 members, one node at a time, each after a full snapshot, the leader etcd-0 last',
    );
    expect(result.phase).toBe('Successful');
    expect(fewest).toBe(2);
    expect(stage.evictions().at(-1).path).toContain('/etcd-0/');
    expect(snapshots.taken).toEqual([0, 1, 2].map((cordons) => ({ url: '/snapshot/full', cordons })));
    await audit.assert();
  });

  test.concurrent('disturbs no other member while the resource says Ready but a pod is dead', async () => {
    const { stage, nodes, setState, waitingFor } = await addEtcd('stale', 3);
    await setState(2, 'crashing');
    const audit = await stage.audit();

    const { id } = await rig.noderoll.retire(nodes[1].name);
    await waitingFor(id, 'etcd stale/etcd: etcd-2 has a pod that is not ready (CrashLoopBackOff)');
    expect([stage.cordons(), stage.evictions()]).toEqual([[], []]);
    await setState(2, 'ready');

    expect((await stage.result(id)).phase).toBe('Successful');
    expect(stage.pods().filter(isHealthy)).toHaveLength(3);
    await audit.assert({ capacityDip: { stale: 1 } });
  });

  test.concurrent('lets the next node in when the one ahead is aborted, and gives up at its timeout', async () => {
    const { stage, nodes, waitingFor } = await addEtcd('queue', 3);
    await rig.sandbox.addBudget({ namespace: 'queue', name: 'etcd', minAvailable: 3 });
    const audit = await stage.audit();

    const first = await rig.noderoll.drain(nodes[1].name);
    await waitingFor(first.id, 'budget');
    const second = await rig.noderoll.drain(nodes[2].name);
    await waitingFor(second.id, `etcd-1 is being moved by ${first.id}`);
    const third = await rig.noderoll.drain(nodes[0].name, { timeout: '1s' });
    expect(await stage.result(third.id)).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('timed out'),
    });
    expect(stage.cordons()).toHaveLength(1);

    await rig.noderoll.abort(first.id);
    await waitingFor(second.id, 'budget');
    await rig.noderoll.abort(second.id);
    await stage.result(second.id);
    await audit.assert({ capacityDip: { queue: 1 } });
  });

  test.concurrent('does not hold up a node that AWS is taking', async () => {
    const { stage, nodes, setState, waitingFor } = await addEtcd('taken', 3);
    await setState(2, 'crashing');
    const audit = await stage.audit();
    const { id } = await rig.noderoll.retire(nodes[1].name);
    await waitingFor(id, 'etcd-2');

    const notice = { kind: 'interruption', id: 'spot', goal: 'leave', deadline: Date.now() + 120_000 };
    await rig.temporal.workflow.getHandle(id).signal('join', notice);
    await stage.until('its member is evicted', () => stage.pods().every((pod) => pod.spec.nodeName !== nodes[1].name));
    rig.sandbox.aws.crash(nodes[1].instanceId);

    expect((await stage.result(id)).phase).toBe('Successful');
    await audit.assert({ capacityDip: { taken: 1 } });
  });

  const coordinator = () => rig.temporal.workflow.getHandle('coordinator/sandbox');
  const holders = async () => Object.values(await coordinator().query('locks'));

  test.concurrent('keeps its lock when it hands back a drain slot', async () => {
    const { stage, nodes, waitingFor } = await addEtcd('slotted', 3);
    const { instanceId, name } = nodes[1];
    await rig.sandbox.addBudget({ namespace: 'slotted', name: 'etcd', minAvailable: 3 });
    const { id } = await rig.noderoll.retire(name);
    await waitingFor(id, 'budget');
    await rig.noderoll.pause(id);

    const hook = { group: 'slotted', name: 'drain', instanceId };
    const cause = { kind: 'hook', id: 'hook/drain', hook, firedAt: Date.now(), deadline: Date.now() + 3600_000 };
    await rig.temporal.workflow.getHandle(id).signal('join', cause);
    await stage.statusWhen(id, ({ causes, nodes: [node] }) => causes.length === 2 && node.blocked);
    await rig.sandbox.kube.patch('/apis/policy/v1/namespaces/slotted/poddisruptionbudgets/etcd', {
      spec: { minAvailable: 0 },
    });
    await stage.statusWhen(id, ({ phase }) => phase === 'Terminating');

    expect(await holders()).toContain(id);
    rig.sandbox.aws.crash(instanceId);
    await stage.result(id);
    await stage.until('the lock is free', async () => !(await holders()).includes(id));
  });

  test.concurrent('sheds, while it waits, a lock that an earlier run of its id took', async () => {
    const { stage, nodes, setState, waitingFor } = await addEtcd('heir', 3);
    await setState(2, 'crashing');
    const holder = `node/sandbox/${nodes[0].instanceId}`;
    const start = { workflowId: 'coordinator/sandbox', taskQueue: 'noderoll/sandbox' };
    await rig.temporal.workflow.start('coordinator', { ...start, workflowIdConflictPolicy: 'USE_EXISTING' });
    await coordinator().executeUpdate('lock', { args: [{ holder, keys: ['inherited'] }] });

    const { id } = await rig.noderoll.retire(nodes[0].name);
    await waitingFor(id, 'etcd-2');

    expect(await holders()).not.toContain(id);
    await rig.noderoll.abort(id);
    await stage.result(id);
  });

  test.concurrent('takes a single member down only with consent', async () => {
    const { stage } = await addEtcd('single', 1, { labels: { class: 'important' } });
    const audit = await stage.audit();

    expect(await stage.cycle()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('important etcd single/etcd has 1 member, and would go down without etcd-0'),
    });
    expect(stage.awsCalls('SetDesiredCapacity')).toEqual([]);
    expect((await stage.cycle({ acceptEtcdRisk: true })).phase).toBe('Successful');
    await audit.assert();
  });

  test.concurrent('costs a node without a member one activity', async () => {
    const stage = await rig.stage('ordinary', { nodes: 1 });
    const unblock = await stage.block(stage.nodes[0]);
    const audit = await stage.audit();
    const { id } = await rig.noderoll.retire(stage.nodes[0].name);
    await stage.blocked(id);
    await rig.noderoll.set(id, { timeout: '1h' });
    await unblock();

    expect((await stage.result(id)).phase).toBe('Successful');
    const { events } = await rig.temporal.workflow.getHandle(id).fetchHistory();
    const activities = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
    expect(activities.filter((name) => name === 'isolateNode').length).toBeGreaterThan(1);
    expect(activities.filter((name) => name.includes('Etcd'))).toEqual(['enterEtcdGate']);
    await audit.assert({ capacityDip: { ordinary: 1 } });
  });

  // It changes the worker, so it has a block of its own, which runs after the tests above.
  describe('with little patience', () => {
    test('fails a node whose member does not come back', async () => {
      await rig.worker.kill();
      const [{ stage, nodes }] = await Promise.all([
        addEtcd('lost', 3),
        rig.startWorker({ NODEROLL_ETCD_REJOIN_TIMEOUT: '3s' }),
      ]);
      const isNew = (node) => !nodes.some(({ name }) => name === node.metadata.name);
      rig.sandbox.kubelets.when((pod, node) => pod.metadata.namespace === 'lost' && isNew(node), { state: 'crashing' });
      const audit = await stage.audit();

      const result = await stage.result((await rig.noderoll.retire(nodes[1].name)).id);

      expect(result).toMatchObject({ phase: 'Failed', message: expect.stringContaining('is out, but after 3s') });
      await audit.assert({ capacityDip: { lost: 1 } });
    });
  });
}
