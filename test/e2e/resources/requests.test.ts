import { useRig } from '../../support/rig';
import { scheduleCases } from './schedules.cases';
import { CYCLOPS_DEFINITIONS, kubectlOf, OUR_DEFINITIONS, requestOn } from './support';

const rig = useRig({ NODEROLL_SERVE_CYCLOPS: 'true', NODEROLL_RESOURCE_SYNC_INTERVAL: '400ms' });
const GROUPS = ['noderoll.dev', 'atlassian.com'];
let kubectl;

async function cyclesNamed(name) {
  const runs = [];
  const query = `WorkflowId STARTS_WITH "cycle/sandbox/${name}"`;
  for await (const run of rig.temporal.workflow.list({ query })) runs.push(run.workflowId);
  return runs.sort();
}

/** Waits until the workers have been round a few times, by watching them answer requests that select nothing. */
async function passes(stage, count = 3) {
  for (let pass = 0; pass < count; pass++) {
    const probe = requestOn(rig, stage, 'noderoll.dev', { name: `${stage.name}-${Date.now()}`, namespace: 'default' });
    await probe.create({ selector: {} });
    await probe.finished();
  }
}

test('is quiet without the definitions or permission, and picks them up later', async () => {
  const { kube, proxy, until } = rig.sandbox;
  kubectl = kubectlOf(rig.sandbox);
  const first = rig.worker;
  await kube.create('/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'powerless' } });
  const { status } = await kube.create('/api/v1/namespaces/default/serviceaccounts/powerless/token', { spec: {} });
  const powerless = await rig.startWorker({
    KUBECONFIG: proxy.kubeconfig('powerless', status.token),
    NODEROLL_SERVE_CYCLOPS: 'false',
  });
  const looks = (client, code) =>
    proxy.calls.filter((c) => c.client === client && c.status === code && c.path.endsWith('.dev/v1/cyclenoderequests'));
  await until('both have looked', () => looks(first.name, 404).length > 1 && looks('powerless', 403).length > 1);
  await powerless.kill();

  const complaints = (worker) => worker.lines.filter((line) => line.includes('Cannot serve'));
  expect(complaints(powerless)).toEqual([]);
  expect(complaints(first)).toEqual([expect.stringContaining('atlassian.com')]);
  expect(proxy.calls.filter((c) => c.client === 'powerless' && c.path.includes('atlassian.com'))).toEqual([]);

  await kubectl(`apply -f ${OUR_DEFINITIONS}`);
  await Promise.all(CYCLOPS_DEFINITIONS.map((definition) => kube.apply(definition)));
  await until('it watches them', () => looks(first.name, 200).length > 0);
  rig.worker = first;
});

test('goes from kubectl apply to Successful across a restart, once, under both API groups', async () => {
  const cases = await Promise.all(
    GROUPS.map(async (group) => {
      const stage = await rig.stage(`restart-${group.slice(0, 3)}`);
      const unblock = await stage.block(stage.nodes[0]);
      const [request, audit] = [requestOn(rig, stage, group), await stage.audit()];
      await kubectl('apply -f -', request.manifest());
      await request.blocked();
      return { group, stage, unblock, request, audit };
    }),
  );
  // This one's cycle closes while its request still has no status, which is all that a new worker has to go by.
  const short = await rig.stage('short', { nodes: 1 });
  const [unreported, shortAudit] = [requestOn(rig, short), await short.audit()];
  const outage = rig.sandbox.proxy.faults.inject('server-error', (call) => call.path === `${unreported.path}/status`);
  await unreported.create();
  await short.until('its cycle starts', async () => (await cyclesNamed('short')).length > 0);
  await short.result('cycle/sandbox/short');

  await rig.worker.kill();
  outage.remove();
  expect((await unreported.read()).status).toBeUndefined();
  await Promise.all([rig.startWorker(), rig.startWorker(), ...cases.map(({ unblock }) => unblock())]);

  await kubectl('wait --for=condition=Successful nrr/restart-nod -n restart-nod --timeout=100s');
  await kubectl('wait --for=jsonpath={.status.phase}=Successful cnr/restart-atl -n restart-atl --timeout=100s');
  expect(await kubectl('get nrr -n restart-nod')).toMatch(
    /NODE GROUP NAME +METHOD +CONCURRENCY +STATUS +PROGRESS +AGE\nrestart-nod +restart-nod +Drain +1 +Successful +2\/2/,
  );
  for (const { stage, request, audit } of cases) {
    const { status } = await request.finished();
    expect(status).toMatchObject({ message: 'Replaced 2 nodes', numNodesCycled: 2, activeChildren: 0 });
    expect(status.nodesToTerminate.map(({ name }) => name).sort()).toEqual(stage.nodes.map(({ name }) => name).sort());
    await stage.until('no CycleNodeStatus is left', async () => (await request.children()).length === 0);
    expect(await cyclesNamed(stage.name)).toEqual([`cycle/sandbox/${stage.name}`]);
    await audit.assert();
  }
  expect((await unreported.finished()).status.phase).toBe('Successful');
  expect(await cyclesNamed('short')).toEqual(['cycle/sandbox/short']);
  await shortAudit.assert();
});

// A describe block keeps these behind the tests above: they need the definitions, and share the two workers.
describe('with two workers', () => {
  test.concurrent.each(GROUPS)('%s: shows its node, pauses, and heals before it is deleted', async (group) => {
    const stage = await rig.stage(`steer-${group.slice(0, 3)}`, { nodes: 1 });
    const [node] = stage.nodes;
    await stage.block(node);
    const [request, audit] = [requestOn(rig, stage, group), await stage.audit()];
    await request.create();
    await request.blocked();

    const child = await stage.until('its node shows the budget', async () =>
      (await request.children()).find(({ status }) => status.message.includes('budget')),
    );
    expect(child).toMatchObject({
      metadata: { name: `${stage.name}-${node.name}`, labels: { name: stage.name } },
      spec: { nodeName: node.name },
      status: { phase: 'DrainingPods', currentNode: { providerId: stage.node(node).spec.providerID } },
    });
    expect(Date.parse(child.status.timeoutTimestamp)).toBeGreaterThan(Date.parse(child.status.startedTimestamp));

    await request.pause('true');
    await request.when('it is paused', ({ message }) => message.startsWith('Paused by CycleNodeRequest'));
    await passes(stage);
    const written = request.writes().length;
    await passes(stage);
    expect(request.writes()).toHaveLength(written);
    await request.pause(null);
    await request.blocked();

    const uncordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH', '"unschedulable":false'), 'before');
    await rig.sandbox.kube.delete(request.path);
    await uncordon.reached;
    await request.when('it is healing', ({ phase }) => phase === 'Healing');
    uncordon.release();
    await request.gone();

    expect(await rig.noderoll.status(stage.name)).toMatchObject({ phase: 'Aborted' });
    expect(stage.isCordoned(node)).toBe(false);
    await audit.assert();
  });

  test.concurrent("leaves a person's pause alone, and starts nothing while annotated", async () => {
    const stage = await rig.stage('held', { nodes: 1 });
    await stage.block(stage.nodes[0]);
    const [request, audit] = [requestOn(rig, stage), await stage.audit()];
    const paused = { annotations: { 'noderoll.dev/paused': 'true' } };
    await request.create({}, paused);
    await request.when('it waits', ({ message }) => message.startsWith('Paused before it began'));
    await rig.sandbox.kube.delete(request.path);
    await request.gone();
    expect(stage.awsCalls('SetDesiredCapacity')).toEqual([]);

    await request.create();
    const { status } = await request.blocked();
    expect(status.cycle).toMatch(/^cycle\/sandbox\/held-[0-9a-f]{8}$/);
    await rig.temporal.workflow.getHandle(status.cycle).signal('pause', { by: 'ana' });
    await kubectl('wait --for=condition=Paused nrr/held -n held --timeout=100s');
    await passes(stage);
    expect((await rig.noderoll.status(status.cycle)).paused).toBe(true);

    await rig.noderoll.abort(status.cycle);
    expect((await request.finished()).status.phase).toBe('Aborted');
    await audit.assert();
  });

  test.concurrent('gives requests of one name a cycle each', async () => {
    const stages = await Promise.all(['twin-a', 'twin-b'].map((name) => rig.stage(name, { nodes: 1 })));
    const audits = await Promise.all(stages.map((stage) => stage.audit()));
    const requests = stages.map((stage) => requestOn(rig, stage, 'noderoll.dev', { name: 'twin' }));
    await Promise.all(requests.map((request) => request.create()));

    const ends = await Promise.all(requests.map((request) => request.finished()));

    expect(ends.map(({ status }) => status.phase)).toEqual(['Successful', 'Successful']);
    expect(await cyclesNamed('twin')).toEqual(ends.map(({ status }) => status.cycle).sort());
    expect(stages.flatMap((stage) => stage.nodes.filter(stage.isRunning))).toEqual([]);
    for (const audit of audits) await audit.assert();
  });

  test.concurrent('refuses a mistake that would widen a cycle', async () => {
    const stage = await rig.stage('typo', { nodes: 1 });
    const audit = await stage.audit();
    const named = (name, group = 'noderoll.dev') => requestOn(rig, stage, group, { name });
    const [misspelt, blank, applied, cyclops] = [named('a'), named('b'), named('c'), named('d', 'atlassian.com')];
    await misspelt.create({ nodeName: [stage.nodes[0].name] });
    await blank.create({ nodeNames: null });
    await kubectl('apply -f -', applied.manifest({ nodeNames: null }));
    await kubectl('apply -f -', cyclops.manifest({ nodeNames: null }));

    expect((await misspelt.finished()).status.message).toBe('spec.nodeName: unknown field; did you mean nodeNames?');
    for (const request of [blank, applied, cyclops]) {
      expect((await request.finished()).status).toMatchObject({
        phase: 'Failed',
        message: expect.stringContaining('spec.nodeNames: names no node'),
      });
    }
    await expect(named('e').create({ cycleSettings: { method: 'Drian' } })).rejects.toThrow('Unsupported value');
    await expect(rig.sandbox.kube.patch(blank.path, { spec: { nodeGroupName: 'x' } })).rejects.toThrow(
      'cannot be changed',
    );
    expect(stage.nodes.every(stage.isRunning)).toBe(true);
    await audit.assert();
  });

  test.concurrent('shows a mistake in a NodeGroup, until it is mended', async () => {
    const { kube, until } = rig.sandbox;
    const path = '/apis/noderoll.dev/v1/nodegroups/web';
    const shows = (phase) =>
      until(`it is ${phase}`, async () => {
        const { status } = await kube.get(path);
        return status?.phase === phase && status.message;
      });
    const spec = { nodeGroupName: 'web', selector: { matchLabels: { role: 'web' } } };
    await kube.apply({ apiVersion: 'noderoll.dev/v1', kind: 'NodeGroup', metadata: { name: 'web' }, spec });
    expect(await shows('Invalid')).toContain('did you mean nodeSelector?');
    await kube.patch(path, { spec: { selector: null, cycleSettings: { concurrency: 0 } } });
    expect(await shows('Parked')).toContain('its concurrency is 0');
  });

  test.concurrent('leaves alone what Cyclops has finished or has in progress', async () => {
    const stage = await rig.stage('theirs', { nodes: 1 });
    const audit = await stage.audit();
    const named = (name) => requestOn(rig, stage, 'atlassian.com', { name });
    for (const phase of ['Successful', 'Failed', 'ScalingUp']) {
      await named(phase.toLowerCase()).create({}, {}, { status: { phase, message: '' } });
    }
    await passes(stage);
    expect(named('any').writes()).toEqual([]);

    await named('new').create();
    expect((await named('new').finished()).status.message).toContain(
      'Cyclops is cycling theirs for CycleNodeRequest theirs/scalingup',
    );
    await audit.assert();
  });

  test.concurrent('replaces a node that a failed request of the same name has left its marks on', async () => {
    const stage = await rig.stage('stale', { nodes: 1 });
    const labels = { 'cyclops.atlassian.com/terminate': 'stale' };
    await stage.patchNode(stage.nodes[0], {
      metadata: { labels, annotations: { 'cyclops.atlassian.com/nodegroup': 'stale' } },
    });
    const request = requestOn(rig, stage, 'atlassian.com');
    await request.create();

    expect((await request.finished()).status.phase).toBe('Successful');
  });

  test.concurrent.each([
    ['Cyclops', { finalizers: ['cyclops.atlassian.com/finalizer'] }],
    ['lifecycle-manager', { annotations: { 'lifecycle-manager.keikoproj.io/in-progress': '{}' } }],
  ])('refuses a node that %s has in progress', async (tool, metadata) => {
    const stage = await rig.stage(tool.toLowerCase(), { nodes: 1 });
    await stage.patchNode(stage.nodes[0], { metadata });
    await stage.until('the mark shows', () =>
      /cyclops.atlassian|in-progress/.test(JSON.stringify(stage.node(stage.nodes[0]))),
    );
    const [request, audit] = [requestOn(rig, stage), await stage.audit()];
    await request.create();

    expect((await request.finished()).status).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(`${tool} is already taking out ${stage.nodes[0].name}`),
    });
    await audit.assert();
  });

  test.concurrent('refuses a group that Cyclops has just detached a node from', async () => {
    const stage = await rig.stage('detaching', { nodes: 1 });
    const [node] = stage.nodes;
    const annotations = { 'cyclops.atlassian.com/nodegroup': stage.name };
    await stage.patchNode(node, { metadata: { annotations, finalizers: ['cyclops.atlassian.com/finalizer'] } });
    await stage.autoscaling('DetachInstances', {
      InstanceIds: [node.instanceId],
      ShouldDecrementDesiredCapacity: false,
    });
    await stage.until('it is replaced', () => rig.sandbox.nodesOf(stage.name).some(({ name }) => name !== node.name));

    expect(await stage.cycle()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(`Cyclops is already taking out ${node.name}`),
    });
  });
});

// Last, since this worker deletes the other tests' requests too.
test('successful requests expire, and failed ones stay', async () => {
  const stage = await rig.stage('expiry', { nodes: 0 });
  const [failed, successful] = ['failed', 'successful'].map((name) => requestOn(rig, stage, 'atlassian.com', { name }));
  await failed.create({}, {}, { status: { phase: 'Failed', message: '' } });
  await successful.create({}, {}, { status: { phase: 'Successful', message: '' } });

  await rig.grant({ settings: { serveCyclops: true, deleteRequestsAfter: '1s' } });
  await rig.startWorker({ NODEROLL_DELETE_REQUESTS_AFTER: '1s' });
  await successful.gone();
  expect(failed.writes().map(({ path }) => path)).not.toContain(failed.path);
});

describe('schedules', () => scheduleCases(rig));
