import { paths } from '../../../sandbox';
import { useRig } from '../../support/rig';
import { agreementCases } from '../plan/agreement.cases';
import { planCases } from '../plan/plan.cases';
import { workloadCases } from './workloads.cases';

const rig = useRig({ NODEROLL_STUCK_POD: '1s', NODEROLL_UNREACHABLE: '2s', NODEROLL_VOLUME_WAIT: '8s' });

const start = async (node, options = {}) => (await rig.noderoll.drain(node.name, options)).id;
const evicted = (stage) =>
  stage
    .evictions()
    .filter(({ status }) => status === 201)
    .map(({ body }) => body.metadata.name);
const podsOn = (stage, node) =>
  stage
    .pods()
    .filter(({ spec }) => spec.nodeName === node.name)
    .map(({ metadata }) => metadata.name);
const drained = (node) => ({ cordoned: [node.name], capacityDip: { [node.group]: 1 } });

async function stageOf(name, group = {}) {
  const stage = await rig.stage(name, { zones: ['us-east-1a'], ...group });
  const node = { ...stage.nodes[0], group: name };
  return { stage, node, on: { ...stage.here, on: node.name } };
}

test.concurrent(
  'evicts under a budget with no refused call, and leaves a plain cordon and what must stay',
  async () => {
    const { stage, node, on } = await stageOf('ordinary');
    await stage.addApp('web', { replicas: 4, on: node.name });
    await rig.sandbox.addDaemonSet({ ...stage.here, name: 'logs' });
    await rig.sandbox.addPod({ ...on, name: 'finished', state: 'completed' });
    await rig.sandbox.kubelets.addStaticPod(
      { namespace: stage.name, name: 'static' },
      ({ metadata }) => metadata.name === node.name,
    );
    const audit = await stage.audit();

    expect((await stage.result(await start(node))).phase).toBe('Successful');

    expect(evicted(stage)).toEqual(Array(4).fill(expect.stringMatching(/^web-/)));
    expect(stage.evictions().every(({ body }) => body.deleteOptions.preconditions.uid)).toBe(true);
    expect(
      podsOn(stage, node)
        .map((name) => name.split('-')[0])
        .sort(),
    ).toEqual(['finished', 'logs', 'static']);
    await audit.assert(drained(node));
    expect(stage.isCordoned(node)).toBe(true);
  },
);

test.concurrent("leaves alone a StatefulSet's pod that comes back under the same name", async () => {
  const { stage, node, on } = await stageOf('same-name');
  await rig.sandbox.addStatefulSet({ ...on, name: 'db' });
  const audit = await stage.audit();
  const eviction = rig.sandbox.proxy.faults.hold(stage.isEviction, 'before');

  const id = await start(node);
  await eviction.reached;
  await rig.sandbox.kube.delete(`/api/v1/namespaces/${stage.name}/pods/db-0`);
  const successor = await stage.until('it is back', () =>
    stage.pods().find(({ spec }) => spec.nodeName === stage.nodes[1].name),
  );
  eviction.release();

  expect((await stage.result(id)).phase).toBe('Successful');
  expect(stage.evictions().map(({ status }) => status)).toEqual([409]);
  expect(stage.pods()[0].metadata).toMatchObject({ uid: successor.metadata.uid });
  await audit.assert(drained(node));
});

test.concurrent('names both budgets of a pod that is under two, and goes on when one is removed', async () => {
  const { stage, node } = await stageOf('two-budgets');
  await stage.addApp('web', { on: node.name });
  await rig.sandbox.addBudget({ namespace: stage.name, name: 'second', app: 'web', maxUnavailable: 1 });
  const audit = await stage.audit();
  const { findings } = await rig.noderoll.plan({ groups: [stage.name] });
  expect(findings).toMatchObject([{ severity: 'blocker', kind: 'two-budgets' }]);

  const id = await start(node);
  expect((await stage.blocked(id)).nodes[0].waitingFor[0]).toMatch(
    /and 1 more: under budgets two-budgets\/second and two-budgets\/web/,
  );
  await rig.sandbox.kube.delete(`/apis/policy/v1/namespaces/${stage.name}/poddisruptionbudgets/second`);

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert(drained(node));
});

test.concurrent('says when the blocking pod is itself unready', async () => {
  const { stage, node } = await stageOf('unready');
  await stage.block(node, 'broken', { state: 'crashing' });
  const audit = await stage.audit();

  const id = await start(node);
  expect((await stage.blocked(id)).nodes[0].waitingFor[0]).toMatch(
    /has 0; the pod is itself unready \(CrashLoopBackOff\)/,
  );
  await rig.noderoll.abort(id);

  expect((await stage.result(id)).phase).toBe('Aborted');
  await audit.assert({ capacityDip: { unready: 1 } });
});

test.concurrent('evicts a Pending pod, and one that is bound after the node was found empty', async () => {
  const { stage, node, on } = await stageOf('late');
  await rig.sandbox.addPod({ ...on, name: 'pending', state: 'pending' });
  const audit = await stage.audit();
  const lastLook = rig.sandbox.aws.faults.hold(
    (call) => stage.awsCall('DescribeAutoScalingInstances')(call) && evicted(stage).length > 0,
    'before',
  );

  const { id } = await rig.noderoll.retire(node.name);
  await lastLook.reached;
  await rig.sandbox.addPod({ ...stage.here, name: 'late', spec: { nodeName: node.name } });
  lastLook.release();

  expect((await stage.result(id)).phase).toBe('Successful');
  expect(evicted(stage)).toEqual(['pending', 'late']);
  await audit.assert({ capacityDip: { late: 1 } });
});

test.concurrent('ends although a pod tolerates every taint and returns', async () => {
  const { stage, node } = await stageOf('boomerang');
  await stage.addApp('agent', {
    replicas: 1,
    on: node.name,
    budget: false,
    spec: { tolerations: [{ operator: 'Exists' }] },
  });
  const audit = await stage.audit();

  expect((await stage.result(await start(node))).phase).toBe('Successful');

  expect(evicted(stage)).toHaveLength(1);
  await stage.until('its successor is back on the node', () => podsOn(stage, node).length === 1);
  await audit.assert(drained(node));
});

test.concurrent(
  'waits for ordinary pods to have shut down before it evicts critical ones, and its own worker last',
  async () => {
    const { stage, node, on } = await stageOf('tiers');
    await Promise.all([
      rig.sandbox.addPod({ ...on, name: 'app-1', stopMs: 1500 }),
      rig.sandbox.addPod({ ...on, name: 'app-2' }),
      rig.sandbox.addPod({ ...on, name: 'dns', spec: { priorityClassName: 'system-cluster-critical' } }),
      rig.sandbox.addPod({ ...on, name: 'worker', labels: { 'app.kubernetes.io/name': 'noderoll' } }),
    ]);
    const audit = await stage.audit();
    const critical = rig.sandbox.proxy.faults.hold(
      (call) => stage.isEviction(call) && call.path.includes('/dns/'),
      'before',
    );

    const id = await start(node);
    await critical.reached;
    const { items } = await rig.sandbox.kube.get(`/api/v1/namespaces/${stage.name}/pods`);
    expect(items.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])).toEqual([
      ['dns', undefined],
      ['worker', undefined],
    ]);
    critical.release();

    expect((await stage.result(id)).phase).toBe('Successful');
    expect(evicted(stage).slice(2)).toEqual(['dns', 'worker']);
    await audit.assert(drained(node));
  },
);

test.concurrent('gives up on a pod with days of grace on a dead node', async () => {
  const { stage, node, on } = await stageOf('dead');
  await rig.sandbox.addPod({ ...on, name: 'slow', graceSeconds: 500_000 });
  await rig.sandbox.kubelets.freeze(node.name);
  const audit = await stage.audit();

  const result = await stage.result((await rig.noderoll.retire(node.name)).id);

  expect(result).toMatchObject({ phase: 'Successful', notes: [expect.stringContaining('dead/slow never finished')] });
  await audit.assert({ undrained: [node.name], capacityDip: { dead: 1 } });
});

test.concurrent('ends although a finalizer holds a pod', async () => {
  const { stage, node, on } = await stageOf('finalizer');
  await rig.sandbox.addPod({ ...on, name: 'held', graceSeconds: 1, finalizers: ['example.com/never'] });
  const audit = await stage.audit();

  expect((await stage.result(await start(node))).phase).toBe('Successful');

  expect(podsOn(stage, node)).toEqual(['held']);
  await audit.assert(drained(node));
});

test.concurrent.each([
  ['terminates only once the volume is detached', 'detaching', 2500, []],
  [
    'terminates at its limit when the volume never detaches',
    'attached',
    'never',
    [expect.stringContaining('still attached')],
  ],
])('%s', async (_, name, detachMs, notes) => {
  const { stage, node, on } = await stageOf(name);
  await rig.sandbox.addStatefulSet({ ...on, name: 'db', volumes: true, detachMs });
  const audit = await stage.audit();

  expect(await stage.result((await rig.noderoll.retire(node.name, { shrink: true })).id)).toMatchObject({
    phase: 'Successful',
    notes,
  });

  await audit.assert({ desired: { [name]: 1 }, undrained: notes.length > 0 ? [node.name] : [] });
});

test.concurrent('rides out failing calls and dropped watches', async () => {
  const { stage, node } = await stageOf('rough');
  await stage.addApp('web', { replicas: 4, on: node.name });
  const audit = await stage.audit();
  const { faults } = rig.sandbox.proxy;
  const injected = ['server-error', 'throttle', 'lost-reply'].map((kind) =>
    faults.inject(kind, stage.isEviction, { times: 1 }),
  );
  faults.inject('lost-reply', stage.nodeCall('PATCH'), { times: 1 });

  const id = await start(node);
  await stage.until('a pod has left', () => podsOn(stage, node).length < 4);
  rig.sandbox.proxy.dropWatches();

  expect((await stage.result(id)).phase).toBe('Successful');
  expect(injected.map(({ hits }) => hits)).toEqual([1, 1, 1]);
  await audit.assert(drained(node));
});

test.concurrent('an attempt stops evicting once the mark on the node is no longer its own', async () => {
  const { stage, node } = await stageOf('fenced');
  const unblock = await stage.block(node);
  const audit = await stage.audit();
  const id = await start(node);
  await stage.blocked(id);

  const recordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH'), 'before');
  const mark = JSON.parse(stage.node(node).metadata.annotations['noderoll.dev/retirement']);
  const annotations = { 'noderoll.dev/retirement': JSON.stringify({ ...mark, epoch: 'later' }) };
  await rig.sandbox.kube.patch(paths.node(node.name), { metadata: { annotations } });
  await recordon.reached;
  await unblock();
  await stage.until(
    'the budget allows it',
    () => rig.sandbox.cluster.budgets.get('fenced/held').status.disruptionsAllowed,
  );
  expect(stage.evictions().filter(({ status }) => status < 300)).toEqual([]);
  recordon.release();

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert(drained(node));
});

workloadCases(rig);
planCases(rig);
agreementCases(rig, [1, 2, 3, 4, 5, 6]);
