import { POD_ANNOTATIONS } from '../../../sandbox';
import { createAuthority, startServer } from '../../contract/checks/servers';
import { useRig } from '../../support/rig';

const authority = createAuthority();
const client = authority.issue(['worker']);
const rig = useRig({ ROOT_CA: authority.cert, LEAF_CRT: client.cert, LEAF_KEY: client.key });

const ONE = { nodes: 1, zones: ['us-east-1a'] };
const CYCLOPS = 'atlassian.com/v1';
const PROTECTED = { 'cyclops.atlassian.com/do-not-disrupt': 'true' };
const evicted = (stage) => stage.evictions().map(({ body }) => body.metadata.name);
const podPath = (stage, name) => `/api/v1/namespaces/${stage.name}/pods/${name}`;
const finish = (stage, name) =>
  rig.sandbox.kube.patch(podPath(stage, name), { metadata: { annotations: { [POD_ANNOTATIONS.state]: 'completed' } } });
const kindsOf = async (input, severity) =>
  (await rig.noderoll.plan(input)).findings.filter((finding) => finding.severity === severity).map(({ kind }) => kind);

const servers = [];
afterAll(() => Promise.all(servers.map((server) => server.close())));
async function serve(options) {
  const server = await startServer(options);
  servers.push(server);
  return server;
}

test.concurrent("Cyclops' Wait awaits annotated pods, less those ignored, and then drains", async () => {
  const stage = await rig.stage('wait', ONE);
  await rig.sandbox.addNamespace('wait-ignored');
  await Promise.all([
    rig.sandbox.addPod({ ...stage.here, name: 'job', annotations: PROTECTED }),
    rig.sandbox.addPod({ ...stage.here, name: 'plain' }),
    rig.sandbox.addPod({ ...stage.here, name: 'labelled', annotations: PROTECTED, labels: { tier: 'low' } }),
    rig.sandbox.addPod({ group: stage.name, namespace: 'wait-ignored', name: 'elsewhere', annotations: PROTECTED }),
  ]);
  const audit = await stage.audit();
  const selector = { matchExpressions: [{ key: 'role', operator: 'In', values: [stage.name] }] };
  const cycleSettings = { method: 'Wait', ignoreNamespaces: ['wait-ignored'], ignorePodsLabels: { tier: ['low'] } };

  const id = await stage.startWith({ selector, cycleSettings }, CYCLOPS);
  expect((await stage.blocked(id)).nodes[0]).toMatchObject({
    phase: 'WaitingPods',
    waitingFor: [expect.stringMatching(/^wait\/job: awaited/)],
  });
  expect(evicted(stage)).toEqual([]);
  await finish(stage, 'job');

  expect((await stage.result(id)).phase).toBe('Successful');
  expect(evicted(stage).sort()).toEqual(['labelled', 'plain']);
  await audit.assert();
});

test.concurrent("Cyclops' defaults take the whole group at once, and evict do-not-disrupt pods", async () => {
  const stage = await rig.stage('defaults', { nodes: 3 });
  await rig.sandbox.addPod({ ...stage.here, name: 'job', annotations: PROTECTED });
  const audit = await stage.audit();
  const nodeNames = [...stage.nodes.map(({ name }) => name), 'long-gone'];
  const spec = { selector: { matchLabels: { role: stage.name } }, cycleSettings: { method: 'Drain' }, nodeNames };
  await expect(stage.startWith(spec, CYCLOPS)).rejects.toThrow(/long-gone: no such node.*skipMissingNamedNodes/);

  const id = await stage.startWith({ ...spec, validationOptions: { skipMissingNamedNodes: true } }, CYCLOPS);

  expect(await stage.result(id)).toMatchObject({
    phase: 'Successful',
    concurrency: 3,
    notes: [expect.stringContaining('long-gone')],
  });
  await audit.assert();
});

test.concurrent('removes labels only as fast as the budget allows', async () => {
  const stage = await rig.stage('labels', ONE);
  await stage.addApp('web', { replicas: 3, stopMs: 400, startMs: 200 });
  await rig.sandbox.addPod({ ...stage.here, name: 'free' });
  const audit = await stage.audit();

  expect((await stage.cycle({ labelsToRemove: ['app'] })).phase).toBe('Successful');

  const writes = rig.sandbox.proxy.calls.filter(
    ({ method, path }) => method !== 'GET' && path.includes('/labels/pods/'),
  );
  expect(writes.filter(({ path }) => path.includes('/free')).map(({ method }) => method)).toEqual(['PATCH', 'POST']);
  expect(writes.filter(({ body }) => body.metadata.labels?.app === null)).toHaveLength(4);
  await audit.assert();
});

test.concurrent(
  'evicts DaemonSet pods in their own tiers when asked, and deletes by the termination grace period',
  async () => {
    const stage = await rig.stage('karpenter', ONE);
    await Promise.all([
      rig.sandbox.addDaemonSet({ ...stage.here, name: 'logs', spec: { tolerations: [] } }),
      rig.sandbox.addPod({ ...stage.here, name: 'app', graceSeconds: 1 }),
      rig.sandbox.addPod({
        ...stage.here,
        name: 'dns',
        graceSeconds: 1,
        spec: { priorityClassName: 'system-cluster-critical' },
      }),
    ]);
    const audit = await stage.audit();
    expect((await stage.cycle({ evictDaemonSets: true })).phase).toBe('Successful');
    expect(evicted(stage).map((name) => name.split('-')[0])).toEqual(['app', 'logs', 'dns']);

    await rig.sandbox.addPod({
      ...stage.here,
      name: 'job',
      graceSeconds: 1,
      annotations: { 'karpenter.sh/do-not-disrupt': 'true' },
    });
    expect((await stage.cycle({ name: 'karpenter-2', terminationGracePeriod: '3s' })).phase).toBe('Successful');
    expect(
      rig.sandbox.proxy.calls.filter(({ path }) => path.startsWith(podPath(stage, 'job'))).map(({ method }) => method),
    ).toEqual(['DELETE']);
    await audit.assert();
  },
);

test.concurrent('checks old nodes first, and cordons none until its replacement has passed over TLS', async () => {
  const stage = await rig.stage('health', ONE);
  const audit = await stage.audit();
  let body = 'starting';
  const identity = (address) => ({ host: address, identity: authority.issue([address]) });
  const old = await serve({ ...identity(stage.nodes[0].address), answer: () => ({ status: 202, body }) });
  const check = {
    endpoint: old.endpoint('/ready'),
    waitPeriod: '1m',
    validStatusCodes: [202],
    regexMatch: '(?i)^ok',
    tls: { rootCA: 'ROOT_CA' },
  };

  const refused = await stage.result(await stage.startWith({ healthChecks: [check] }));
  expect(refused).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('fails its initial health check'),
  });
  const id = await stage.startWith({ healthChecks: [check], skipInitialHealthChecks: true });
  await stage.statusWhen(id, ({ replacements }) => /health check/.test(replacements[0]?.waitingFor));
  const fresh = await serve({
    ...identity(stage.newcomers()[0].privateIp),
    port: old.port,
    answer: () => ({ status: 202, body }),
  });
  await stage.until('it has been asked', () => fresh.requests.length > 1);
  expect(stage.cordons()).toEqual([]);
  body = 'OK';

  expect((await stage.result(id)).phase).toBe('Successful');
  expect(old.requests).toHaveLength(1);
  await audit.assert();
});

test.concurrent("a replacement that fails its check for the check's wait period fails the cycle", async () => {
  const stage = await rig.stage('unhealthy', ONE);
  const audit = await stage.audit();
  const old = await serve({ host: stage.nodes[0].address });
  const sick = stage
    .until('a replacement runs', () => stage.newcomers()[0])
    .then(({ privateIp }) => serve({ host: privateIp, port: old.port, answer: () => ({ status: 503 }) }));

  const result = await stage.result(
    await stage.startWith({ healthChecks: [{ endpoint: old.endpoint(), waitPeriod: '2s' }] }),
  );

  expect(result).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/health check: .*503/) });
  expect((await sick).requests.length).toBeGreaterThan(0);
  expect(stage.cordons()).toEqual([]);
  await audit.assert();
});

test.concurrent(
  'pre-termination checks of two nodes pass at different times, over mutual TLS, and leave no secret',
  async () => {
    const stage = await rig.stage('triggers', { nodes: 2, zones: ['us-east-1a'] });
    const audit = await stage.audit();
    const done = new Set();
    const answer = ({ method, address }) => ({
      status: method === 'POST' || done.has(address) ? 200 : 503,
      body: 'secret body',
    });
    const on = ({ address }, port?) =>
      serve({ host: address, port, identity: authority.issue([address]), clientCA: authority.cert, answer });
    const first = await on(stage.nodes[0]);
    const second = await on(stage.nodes[1], first.port);
    const tls = { rootCA: 'ROOT_CA', crt: 'LEAF_CRT', key: 'LEAF_KEY' };
    const healthCheck = { endpoint: first.endpoint('/done'), waitPeriod: '2m', tls };
    const preTerminationChecks = [{ triggerEndpoint: first.endpoint('/begin'), tls, healthCheck }];

    const id = await stage.startWith({ preTerminationChecks, cycleSettings: { concurrency: 2 } });
    await stage.statusWhen(
      id,
      ({ nodes }) => nodes.filter(({ phase, blocked }) => phase === 'Checking' && blocked).length === 2,
    );
    done.add(stage.nodes[1].address);
    await stage.statusWhen(id, ({ progress }) => progress.done === 1);
    expect(stage.nodes.map(stage.isRunning)).toEqual([true, false]);
    done.add(stage.nodes[0].address);

    expect((await stage.result(id)).phase).toBe('Successful');
    const keys = [first, second].flatMap(({ requests }) =>
      requests.filter(({ method }) => method === 'POST').map(({ headers }) => headers['idempotency-key']),
    );
    expect(keys).toEqual(stage.nodes.map(({ instanceId }) => expect.stringContaining(instanceId)));
    const { events } = await rig.temporal.workflow
      .getHandle(`node/sandbox/${stage.nodes[0].instanceId}`)
      .fetchHistory();
    const payloads = JSON.stringify(events).replace(/"data":"([^"]*)"/g, (_, data) =>
      Buffer.from(data, 'base64').toString(),
    );
    expect(payloads).toContain('LEAF_KEY');
    expect(payloads).not.toMatch(/secret body|PRIVATE KEY/);

    const skipped = await stage.result(
      await stage.startWith({
        preTerminationChecks,
        skipPreTerminationChecks: true,
        cycleSettings: { concurrency: 2 },
      }),
    );
    expect(skipped.phase).toBe('Successful');
    await audit.assert();
  },
);

test.concurrent('a canary goes alone, and the rest wait for resume', async () => {
  const stage = await rig.stage('canary', { nodes: 3, zones: ['us-east-1a'] });
  const audit = await stage.audit();

  const id = await stage.start({ canary: 1, concurrency: 2 });
  expect(await stage.statusWhen(id, ({ paused }) => paused)).toMatchObject({
    progress: { done: 1 },
    message: expect.stringContaining('canary'),
  });
  expect(rig.sandbox.aws.group(stage.name).desired).toBe(3);
  await rig.noderoll.resume(id);

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent('a canary soaks, and then the rest follow by themselves', async () => {
  const stage = await rig.stage('soak', { nodes: 2, zones: ['us-east-1a'] });
  const audit = await stage.audit();

  expect((await stage.cycle({ canary: 1, soak: '3s' })).phase).toBe('Successful');

  const [canaryEnded] = stage.awsCalls('TerminateInstanceInAutoScalingGroup');
  expect(Date.parse(stage.cordons()[1].time) - Date.parse(canaryEnded.time)).toBeGreaterThanOrEqual(3000);
  await audit.assert();
});

test.concurrent(
  'maxSurge boots the next replacements during a drain, and a tolerated failure stops no other node',
  async () => {
    const stage = await rig.stage('ahead', { nodes: 3, zones: ['us-east-1a'] });
    const { nodes: planned, ...plan } = await rig.noderoll.plan({ groups: [stage.name], concurrency: 1, maxSurge: 2 });
    expect(plan).toMatchObject({
      waves: 3,
      peakExtraInstances: 2,
      groups: [{ desired: 3, peakDesired: 5, peakMax: 5 }],
    });
    await stage.block(planned[0]);
    const audit = await stage.audit();

    const id = await stage.start({ maxSurge: 2, failureTolerance: 1, cyclingTimeout: '8s' });
    await stage.blocked(id);
    expect(stage.newcomers()).toHaveLength(2);
    expect(stage.cordons()).toHaveLength(1);

    const result = await stage.result(id);
    expect(result.nodes.map(({ phase }) => phase)).toEqual(['Failed', 'Done', 'Done']);
    expect(result.phase).toBe('Failed');
    await audit.assert();
  },
);

test.concurrent('ZoneByZone finishes one zone before it begins the next', async () => {
  const stage = await rig.stage('by-zone', { nodes: 4, zones: ['us-east-1a', 'us-east-1b'] });
  const audit = await stage.audit();

  expect((await stage.cycle({ order: 'ZoneByZone', strategy: 'TerminateFirst' })).phase).toBe('Successful');

  const zones = stage
    .awsCalls('TerminateInstanceInAutoScalingGroup')
    .map(({ params }) => rig.sandbox.aws.instance(params.InstanceId).zone);
  expect([zones[0] === zones[1], zones[1] === zones[2], zones[2] === zones[3]]).toEqual([true, false, true]);
  await audit.assert({ capacityDip: { 'by-zone': 1 } });
});

test.concurrent.each([
  { kind: 'budget', met: /needs 1 healthy pod/, set: (stage) => stage.block(stage.nodes[0]) },
  {
    kind: 'do-not-disrupt',
    met: /job: annotated do-not-disrupt/,
    set: (stage) => rig.sandbox.addPod({ ...stage.here, name: 'job', annotations: PROTECTED }),
  },
  {
    kind: 'do-not-disrupt',
    name: 'node',
    met: /node is annotated/,
    set: (stage) => stage.patchNode(stage.nodes[0], { metadata: { annotations: PROTECTED } }),
  },
  {
    kind: 'endless-wait',
    met: /awaited until it ends/,
    options: { method: 'Wait' },
    set: (stage) => stage.addApp('web'),
  },
  {
    kind: 'launch-suspended',
    met: /Launch is suspended/,
    set: (stage) => stage.autoscaling('SuspendProcesses', { ScalingProcesses: ['Launch'] }),
  },
  {
    kind: 'not-a-node',
    met: /still not Nodes/,
    options: { equilibriumTimeout: '1s' },
    async set(stage) {
      rig.sandbox.kubelets.delayRegistration(stage.name, 1e9);
      await stage.autoscaling('UpdateAutoScalingGroup', { DesiredCapacity: 2, MaxSize: 2 });
      await stage.until('it runs', () => stage.newcomers()[0]?.lifecycleState === 'InService');
    },
  },
])(
  'plan predicts the blocker $kind, and a real run meets it',
  async ({ kind, name = kind, met, set, options = {} }) => {
    const stage = await rig.stage(`plan-${name}`, ONE);
    await set(stage);
    const audit = await stage.audit();
    const request = { groups: [stage.name], ...options };

    expect(await kindsOf(request, 'blocker')).toEqual([kind]);
    await expect(rig.noderoll.cycle(request, { strict: true })).rejects.toMatchObject({ name: 'BlockedError' });
    expect(stage.awsCalls('CreateOrUpdateTags')).toEqual([]);
    const id = await stage.start(options);
    const status = await stage.statusWhen(id, ({ message }) => met.test(message));
    if (!status.endedAt)
      await rig.temporal.workflow
        .getHandle(id)
        .signal('abort')
        .catch(() => undefined);

    expect((await stage.result(id)).progress.done).toBe(0);
    await audit.assert();
  },
);

test.concurrent('plan warns of what would hurt', async () => {
  const stage = await rig.stage('plan-hurts', ONE);
  await rig.sandbox.addPod({ ...stage.here, name: 'bare' });
  await stage.addApp('lone', { replicas: 1, budget: false, spec: { volumes: [{ name: 'scratch', emptyDir: {} }] } });
  const audit = await stage.audit();

  expect((await kindsOf({ groups: [stage.name] }, 'warning')).sort()).toEqual([
    'local-data',
    'no-controller',
    'single-replica',
  ]);

  await audit.assert();
});

test.concurrent('a soak ends although AWS is taking another of the nodes just then', async () => {
  const stage = await rig.stage('soak-busy', { nodes: 3, zones: ['us-east-1a'] });
  await rig.sandbox.addHook(stage.name, { name: 'theirs' });
  const audit = await stage.audit();
  const complete = ({ hook, token }) =>
    stage.autoscaling('CompleteLifecycleAction', {
      LifecycleHookName: hook,
      LifecycleActionToken: token,
      LifecycleActionResult: 'CONTINUE',
    });
  const waiting = (count) =>
    stage.until('hooks wait', () => {
      const hooks = rig.sandbox.aws.waitingHooks().filter(({ group }) => group === stage.name);
      return hooks.length === count && hooks;
    });
  const id = await stage.start({ canary: 1, soak: '4s' });
  await complete((await waiting(1))[0]);
  const { nodes } = await stage.statusWhen(id, ({ progress }) => progress.done === 1);

  await stage.scaleIn(nodes.findLast(({ phase }) => phase === 'Pending').instanceId, false);
  await Promise.all((await waiting(2)).map(complete));

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert({ capacityDip: { [stage.name]: 1 } });
});

test.concurrent('a request for another cluster is refused by the worker too', async () => {
  const manifest = {
    apiVersion: CYCLOPS,
    kind: 'CycleNodeRequest',
    metadata: { name: 'far' },
    clusterName: 'other',
    spec: { nodeGroupName: 'far' },
  };
  const options = { workflowId: 'cycle/sandbox/far', taskQueue: 'noderoll/sandbox', args: [manifest] };

  await expect(rig.temporal.workflow.execute('cycleNodes', options)).rejects.toMatchObject({
    cause: { message: expect.stringContaining('for cluster other, and this is sandbox') },
  });
});
