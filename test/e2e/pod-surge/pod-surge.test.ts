import { isHealthy } from '../../../sandbox';
import { useRig } from '../../support/rig';
import { endpointsOf, noderoll, SERVES_METRICS } from '../operations/support';
import { ASKS, isReleased, surgeStage, waitingFor } from './support';
import { undoCases } from './undo.cases';

const rig = useRig({ ...SERVES_METRICS, NODEROLL_IDLE_HEARTBEAT: '4s' });

test.concurrent('single replicas keep an endpoint through a cycle, also beside an HPA and a GitOps loop', async () => {
  const { kube } = rig.sandbox;
  const stage = await surgeStage(rig, 'steady');
  // Long enough for the autoscaler and the loop to have their say in mid-surge.
  const startMs = 2500;
  const apps = ['budgeted', 'bare', 'scaled', 'synced'];
  await Promise.all([
    stage.addSolo('budgeted'),
    stage.addSolo('bare', { budget: false, deployment: {}, annotations: ASKS }),
    stage.addSolo('scaled', { budget: { minAvailable: '100%' } }),
    stage.addSolo('synced', { budget: { maxUnavailable: 1 } }),
  ]);
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' };
  const metadata = { name: 'scaled', namespace: stage.name };
  const spec = { scaleTargetRef, minReplicas: 1, maxReplicas: 1 };
  await kube.apply({ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata, spec });
  // The autoscaler is real: it takes back a second replica. That leaves either pod, so it comes before the audit.
  const undo = stage.successors({ startMs: Infinity });
  await kube.patch(stage.pathOf('scaled'), { spec: { replicas: 2 } });
  await stage.until(
    'the HPA has scaled it back',
    async () => (await kube.get(stage.pathOf('scaled'))).spec.replicas === 1,
  );
  await stage.until('it has one pod', () => stage.pods('scaled').length === 1);
  undo();
  const original = await kube.get(stage.pathOf('synced'));
  const manifest = {
    ...original,
    metadata: { name: 'synced', namespace: stage.name, annotations: ASKS },
    status: undefined,
  };
  const syncs = [];
  const loop = setInterval(() => syncs.push(kube.apply(manifest)), 1000);
  stage.successors({ startMs });
  const generations = () =>
    Promise.all(apps.map(async (app) => (await kube.get(stage.pathOf(app))).metadata.generation));
  const [audit, before] = await Promise.all([stage.audit(), generations()]);

  try {
    const { id, plan } = await rig.noderoll.cycle({ groups: [stage.name], concurrency: 2 });
    expect(plan.findings).toEqual([]);
    expect(plan.podSurge.surged.map(({ workload }) => workload)).toEqual(
      apps.map((app) => `Deployment steady/${app}`).sort(),
    );
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', notes: [] });
    expect((await rig.noderoll.report(id)).podSurges).not.toBeUndefined();
  } finally {
    clearInterval(loop);
  }

  expect((await Promise.all(syncs)).length).toBeGreaterThan(1);
  const { endpoints, evictions, deletions } = await audit.assert();
  expect(endpoints).toEqual(Object.fromEntries(apps.map((app) => [`steady/${app}`, { lowest: 1, downMs: 0 }])));
  expect([Object.keys(evictions).length >= 4, deletions]).toEqual([true, {}]);
  expect([await generations(), stage.otherWrites()]).toEqual([before, []]);
  const samples = await (await endpointsOf(rig, rig.worker)).samples();
  expect(samples['noderoll_pod_surges_total{result="completed"}']).toBeGreaterThanOrEqual(4);
});

test.concurrent(
  'with no annotation or flag, a single replica goes down as the plan warns, and the audit sees it',
  async () => {
    const stage = await surgeStage(rig, 'unasked', { granted: false });
    await stage.addSolo('web', { budget: false, deployment: {} });
    const audit = await stage.audit();
    const { findings, podSurge } = await rig.noderoll.planDrain(stage.node.name);
    expect([findings, podSurge]).toEqual([
      [
        expect.objectContaining({
          kind: 'single-replica',
          message: expect.stringMatching(/rbac\.podSurge.*--pod-surge/),
        }),
      ],
      undefined,
    ]);
    const undo = stage.successors({ startMs: Infinity });

    expect((await stage.result((await rig.noderoll.drain(stage.node.name)).id)).phase).toBe('Successful');

    await stage.until('its Service is down', async () =>
      (await rig.sandbox.kube.list(`/apis/discovery.k8s.io/v1/namespaces/unasked/endpointslices`)).every(
        ({ endpoints }) => !endpoints?.length,
      ),
    );
    undo();
    expect((await audit.finish(stage.drained)).violations).toMatchObject([
      { check: 'endpoints', subject: 'unasked/web' },
    ]);
    expect(
      rig.sandbox.proxy.calls.filter(({ method, path }) => method === 'PATCH' && path.includes('/unasked/')),
    ).toEqual([]);
  },
);

test.concurrent('maxSurge and minReadySeconds hold across nodes that are drained together', async () => {
  const stage = await surgeStage(rig, 'shared', { nodes: 3 });
  const [, second, third] = stage.nodes;
  await rig.sandbox.kube.patch('/api/v1/namespaces/shared', { metadata: { annotations: ASKS } });
  await stage.patchNode(third, { spec: { unschedulable: true } });
  const spec = { minReadySeconds: 1, strategy: { rollingUpdate: { maxSurge: 2 } } };
  await stage.addApp('web', { replicas: 6, budget: false, deployment: { spec } });
  await stage.patchNode(third, { spec: { unschedulable: false } });
  expect(new Set(stage.pods().map((pod) => pod.spec.nodeName)).size).toBe(2);
  const old = new Set(stage.pods().map(({ metadata }) => metadata.uid));
  const readyAt = ({ status }) => Date.parse(status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime);
  const isAvailable = (pod) => isHealthy(pod) && (old.has(pod.metadata.uid) || Date.now() >= readyAt(pod) + 1000);
  const seen = { released: 0, available: Infinity };
  const stop = rig.sandbox.cluster.pods.onChange(() => {
    seen.released = Math.max(seen.released, stage.pods().filter(isReleased).length);
    seen.available = Math.min(seen.available, stage.pods().filter(isAvailable).length);
  });
  const audit = await stage.audit();

  const drains = await Promise.all([stage.node, second].map(({ name }) => rig.noderoll.drain(name)));

  for (const { id } of drains) expect((await stage.result(id)).phase).toBe('Successful');
  stop();
  expect(seen).toEqual({ released: 2, available: 6 });
  await audit.assert({ cordoned: [stage.node.name, second.name], capacityDip: { shared: 2 } });
});

test.concurrent('--pod-surge takes what can take it, and the plan says why not the rest', async () => {
  const { sandbox } = rig;
  const stage = await surgeStage(rig, 'mixed');
  const on = { ...stage.here, on: stage.node.name };
  await Promise.all([
    stage.addSolo('web', { deployment: {} }),
    sandbox.addDeployment({ ...on, name: 'cron', deployment: { spec: { strategy: { type: 'Recreate' } } } }),
    sandbox.addDeployment({ ...on, name: 'lone', deployment: { annotations: { 'noderoll.dev/surge': 'false' } } }),
    sandbox.addDeployment({ ...on, name: 'blue' }),
    sandbox.addStatefulSet({ ...on, name: 'db', volumes: true }),
  ]);
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data-db-0' } }];
  await sandbox.addDeployment({ ...on, name: 'backup', spec: { volumes } });
  await sandbox.addService({ namespace: 'mixed', name: 'blue', selector: stage.pods('blue')[0].metadata.labels });
  const audit = await stage.audit();

  const without = await rig.noderoll.planDrain(stage.node.name);
  const advised = without.findings.filter(({ message }) => message.includes('Pod surge would avoid that'));
  expect(advised).toMatchObject([{ severity: 'blocker', message: expect.stringMatching(/^mixed\/web-\S+: budget/) }]);
  const { code, stdout } = await noderoll(rig, ['drain', stage.node.name, '--pod-surge', '--dry']);
  expect([code, ...stdout.split('\n').filter((line) => line.startsWith('  '))]).toEqual([
    0,
    '  Deployment mixed/web: 1 pod',
    '  Deployment mixed/backup: two nodes cannot mount its claim data-db-0',
    '  Deployment mixed/blue: Service mixed/blue selects on pod-template-hash',
    '  Deployment mixed/cron: its strategy is Recreate',
    '  StatefulSet mixed/db: it is not run by a Deployment',
  ]);
  expect(stdout).toMatch(/cron-\S+: the only replica.* It is not surged, since its strategy is Recreate/);

  const { id } = await rig.noderoll.drain(stage.node.name, { podSurge: true });

  expect((await stage.result(id)).phase).toBe('Successful');
  const patched = sandbox.proxy.calls.filter(({ method, path }) => method === 'PATCH' && path.includes('/mixed/pods/'));
  expect(new Set(patched.map(({ path }) => /pods\/(\w+)/.exec(path)[1]))).toEqual(new Set(['web']));
  await audit.assert({ ...stage.drained, servicesDown: ['blue'] });
});

test.concurrent(
  'a missing right is named by the plan, the status and doctor, and granting it ends the wait',
  async () => {
    const stage = await surgeStage(rig, 'denied', { granted: false });
    await stage.addSolo('web', { budget: false });
    const audit = await stage.audit();
    const mend = expect.stringContaining('rbac.podSurge');
    expect((await rig.noderoll.planDrain(stage.node.name)).findings).toMatchObject([
      { severity: 'blocker', message: mend },
    ]);
    const { id } = await rig.noderoll.drain(stage.node.name);

    expect(waitingFor(await stage.blocked(id))).toMatch(/lacks a Kubernetes permission.*rbac\.podSurge/);
    const fault = { result: 'fault', message: expect.stringMatching(/denied.* ask for pod surge/), mend };
    expect(await rig.noderoll.doctor()).toContainEqual(expect.objectContaining(fault));
    await stage.grant();

    expect((await stage.result(id)).phase).toBe('Successful');
    await audit.assert(stage.drained);
  },
);

test.concurrent("a hook surges too, and a deadline ends the wait in time for the pod's grace", async () => {
  const stage = await surgeStage(rig, 'hurried', { nodes: 3, hook: {} });
  const [, second] = stage.nodes;
  await stage.addSolo('web');
  const audit = await stage.audit();
  await stage.fire(stage.node);
  expect(await stage.retired(stage.node)).toMatchObject({ phase: 'Successful', notes: [] });
  await audit.assert({ desired: { hurried: 2 } });

  const old = await stage.addSolo('slow', { on: second.name, budget: false, graceSeconds: 20 });
  stage.successors({ startMs: Infinity });
  const { id } = await rig.noderoll.drain(second.name);
  await stage.until('it is released', () => stage.pods('slow').some(isReleased));
  await rig.noderoll.force(id, second.name, { reason: 'test', within: '25s' });

  const { phase, notes } = await stage.result(id);
  expect([phase, ...notes]).toEqual(['Successful', expect.stringMatching(/slow-.* left for the deadline/)]);
  expect(stage.evictions().map(({ body }) => body.metadata.name)).toContain(old.metadata.name);
});

undoCases(rig);

test('without Temporal, a worker whose default it is surges for a spot notice', async () => {
  const { aws, temporal } = rig.sandbox;
  const stage = await surgeStage(rig, 'alone');
  await rig.worker.kill();
  const [old] = await Promise.all([
    stage.addSolo('web', { deployment: {} }),
    rig.startWorker({ NODEROLL_POD_SURGE: 'true' }),
  ]);
  const audit = await stage.audit();

  await temporal.stop();
  aws.spotInterruption(stage.node.instanceId, { queue: stage.queue });
  await stage.until('the old pod has gone', () =>
    stage.pods().every(({ metadata }) => metadata.uid !== old.metadata.uid),
  );

  const { endpoints, evictions } = await audit.finish({ settleMs: 0 });
  expect([endpoints, evictions]).toEqual([
    { 'alone/web': { lowest: 1, downMs: 0 } },
    { [`alone/${old.metadata.name}`]: 1 },
  ]);
  await temporal.start();
});
