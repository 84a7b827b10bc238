import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { isHealthy, paths } from '../../../sandbox';
import { createAuthority } from '../../contract/checks/certificates';

const ONE_ZONE = { zones: ['us-east-1a'] };
const podsOn = (stage, node) => stage.pods().filter(({ spec }) => spec.nodeName === node.name);
const waitingFor = (status) => status.nodes.flatMap((node) => node.waitingFor).join('\n');

/** Denies each eviction in the stage's namespace, and tells `onEviction` of it. Returns what removes the webhook. */
async function addEvictionWebhook({ kube }, stage, onEviction) {
  const authority = createAuthority();
  const server = createServer(authority.issue(['127.0.0.1']), async (request, reply) => {
    const { request: review } = await json(request);
    const response = { uid: review.uid, allowed: false, status: { code: 429, message: 'the operator will roll it' } };
    onEviction(review);
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  const webhook = {
    name: 'drain-cleaner.example.com',
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] }],
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': stage.name } },
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(authority.cert) },
    ...{ admissionReviewVersions: ['v1'], sideEffects: 'NoneOnDryRun' },
  };
  await kube.create(path, { metadata: { name: stage.name }, webhooks: [webhook] });
  return async () => {
    await kube.delete(`${path}/${stage.name}`);
    server.close().closeAllConnections();
  };
}

export function workloadCases(rig) {
  const relay = async (name, tolerations, more) => {
    const stage = await rig.stage(name, ONE_ZONE);
    const [node, other] = stage.nodes;
    const containers = [{ name: 'main', image: 'ballast', resources: { requests: { cpu: '12', memory: '48Gi' } } }];
    await rig.sandbox.addPod({ ...stage.here, name: 'ballast', on: other.name, spec: { containers } });
    await stage.addApp('relay', { replicas: 3, spec: { tolerations }, ...more(node) });
    return { stage, node, audit: await stage.audit() };
  };

  test.concurrent('workloads: pods that tolerate the cordon are steered to a busier node', async () => {
    const tolerations = ['NoSchedule', 'NoExecute'].map((effect) => ({ operator: 'Exists', effect }));
    const { stage, node, audit } = await relay('steered', tolerations, () => ({}));
    expect(podsOn(stage, node).length).toBeGreaterThan(1);

    expect((await stage.result((await rig.noderoll.retire(node.name, { shrink: true })).id)).phase).toBe('Successful');

    await audit.assert({ desired: { steered: 1 } });
  });

  test.concurrent('workloads: a machine is kept while its budget cannot spare the pods that came back', async () => {
    const { stage, node, audit } = await relay('returned', [{ operator: 'Exists' }], ({ name }) => ({ on: name }));
    const { id } = await rig.noderoll.retire(node.name, { shrink: true });

    await stage.statusWhen(id, (status) =>
      /relay-\S+ and 2 more: came back .* needs 2 healthy pods and has 0 elsewhere/.test(waitingFor(status)),
    );
    await rig.noderoll.abort(id);

    expect((await stage.result(id)).phase).toBe('Aborted');
    expect(stage.evictions().filter(({ status }) => status === 201)).toHaveLength(3);
    await audit.assert({ capacityDip: { returned: 1 } });
  });

  test.concurrent(
    'workloads: a pod with a nodeName is named as pinned, and force ends that with no storm',
    async () => {
      const stage = await rig.stage('pinned', ONE_ZONE);
      const [node] = stage.nodes;
      await stage.addApp('agent', { replicas: 1, budget: false, spec: { nodeName: node.name } });
      const { id } = await rig.noderoll.drain(node.name);

      expect(waitingFor(await stage.blocked(id))).toMatch(/pinned\/agent-\S+ pinned to this node/);
      expect((await rig.noderoll.planDrain(node.name)).findings).toMatchObject([
        { severity: 'blocker', kind: 'pinned' },
      ]);
      await rig.noderoll.force(id, node.name, { reason: 'test' });

      expect((await stage.result(id)).phase).toBe('Successful');
      const isRemoval = ({ method, path }) => method !== 'GET' && path.startsWith('/api/v1/namespaces/pinned/pods/');
      expect(rig.sandbox.proxy.calls.filter(isRemoval)).toHaveLength(1);
    },
  );

  test.concurrent(
    'workloads: a node that is uncordoned is cordoned again, and a fight over it is reported',
    async () => {
      const stage = await rig.stage('uncordoned', ONE_ZONE);
      const [node] = stage.nodes;
      const unblock = await stage.block(node);
      const { id } = await rig.noderoll.drain(node.name);
      await stage.blocked(id);
      const uncordon = () => stage.patchNode(node, { spec: { unschedulable: false, taints: [] } });

      for (let times = 0; times < 3; times++) {
        await uncordon();
        await stage.until(
          'it is cordoned again',
          async () => (await rig.sandbox.kube.get(paths.node(node.name))).spec.unschedulable,
        );
      }
      await uncordon();
      await stage.statusWhen(id, (status) => /uncordoned the node 4 times/.test(waitingFor(status)));
      await unblock();
      await stage.patchNode(node, {
        spec: { unschedulable: true, taints: [{ key: 'noderoll.dev/retiring', effect: 'NoSchedule' }] },
      });

      expect((await stage.result(id)).phase).toBe('Successful');
      expect(stage.evictions().filter(({ status }) => status === 201)).toHaveLength(1);
    },
  );

  test.concurrent('workloads: a webhook sees the eviction of a pod whose budget is held at zero', async () => {
    const stage = await rig.stage('brokers', { nodes: 1 });
    await stage.addApp('broker', { replicas: 1, budget: { maxUnavailable: 0 } });
    const [broker] = stage.pods();
    const reviews = [];
    const remove = await addEvictionWebhook(rig.sandbox, stage, (review) => reviews.push(review));
    try {
      const { id, plan } = await rig.noderoll.cycle({ groups: [stage.name] });
      expect(plan.findings).toMatchObject([{ severity: 'warning', message: expect.stringContaining('drain-cleaner') }]);

      await stage.statusWhen(id, (status) => /denied the request: the operator will roll it/.test(waitingFor(status)));
      expect(reviews[0]).toMatchObject({ name: broker.metadata.name, dryRun: false });
      await rig.sandbox.kube.delete(paths.pod(broker));

      expect((await stage.result(id)).phase).toBe('Successful');
    } finally {
      await remove();
    }
  });

  test.concurrent.each([
    ['on one node', 'crowded', (stage) => ({ replicas: 3, on: stage.nodes[0].name })],
    ['on two nodes that leave together', 'spread', () => ({ replicas: 2 })],
  ])('workloads: with no budget, a workload %s keeps a Ready pod', async (_, name, spec) => {
    const stage = await rig.stage(name, ONE_ZONE);
    await stage.addApp('web', { budget: false, startMs: 500, ...spec(stage) });
    let lowest = Infinity;
    rig.sandbox.cluster.pods.onChange(() => (lowest = Math.min(lowest, stage.pods().filter(isHealthy).length)));

    expect((await stage.cycle({ concurrency: 2 })).phase).toBe('Successful');

    expect(lowest).toBe(1);
  });

  test.concurrent('workloads: a DaemonSet that was failing before is named, and holds up no replacement', async () => {
    const stage = await rig.stage('forgotten', { nodes: 1 });
    await rig.sandbox.addDaemonSet({ ...stage.here, name: 'logs', state: 'crashing' });
    const warning = expect.stringContaining('DaemonSet forgotten/logs (CrashLoopBackOff)');

    const { id, plan } = await rig.noderoll.cycle({ groups: [stage.name], scaleUpTimeout: '60s' });

    expect(plan.findings).toMatchObject([{ severity: 'warning', message: warning }]);
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', notes: [warning] });
  });

  test.concurrent(
    "workloads: a drain leaves alone another instance's Node that has taken its node's name",
    async () => {
      const stage = await rig.stage('namesake', ONE_ZONE);
      const [node] = stage.nodes;
      const unblock = await stage.block(node);
      const { id } = await rig.noderoll.drain(node.name);
      await stage.blocked(id);
      await rig.noderoll.pause(id);
      await stage.statusWhen(id, ({ paused }) => paused);

      const { metadata, status } = stage.node(node);
      await rig.sandbox.kube.delete(paths.node(node.name));
      const spec = { providerID: 'aws:///us-east-1a/i-0123456789abcdef0' };
      await rig.sandbox.kube.create(paths.nodes, {
        metadata: { name: node.name, labels: metadata.labels },
        spec,
        status,
      });
      await unblock();
      await rig.noderoll.resume(id);

      await stage.result(id);
      expect(stage.evictions().filter(({ status: code }) => code === 201)).toEqual([]);
      expect(stage.node(node).spec).toMatchObject(spec);
      expect(stage.isCordoned(node)).toBe(false);
    },
  );
}
