import { BAD_IMAGE, paths } from '../../../sandbox';
import { useRig } from '../../support/rig';

const rig = useRig();

test.concurrent('replaces every node within its budgets, raising capacity once', async () => {
  const stage = await rig.stage('plain', { nodes: 5, zones: ['us-east-1a'] });
  await stage.addApp('web', { replicas: 8 });
  await rig.sandbox.addStatefulSet({ ...stage.here, name: 'db', replicas: 2 });
  await rig.sandbox.addDaemonSet({ ...stage.here, name: 'logs' });
  const audit = await stage.audit();

  const result = await stage.cycle({ concurrency: 2 });

  expect(result).toMatchObject({ phase: 'Successful', progress: { done: 5, total: 5 }, notes: [] });
  expect(stage.nodes.filter(stage.isRunning)).toEqual([]);
  expect(stage.awsCalls('SetDesiredCapacity').map(({ params }) => params.DesiredCapacity)).toEqual([7]);
  const terminations = stage.awsCalls('TerminateInstanceInAutoScalingGroup');
  expect(terminations.filter(({ params }) => params.ShouldDecrementDesiredCapacity)).toHaveLength(2);
  await audit.assert();
});

test.concurrent('leaves the zones as even as it found them', async () => {
  const stage = await rig.stage('zones', { nodes: 3 });
  const audit = await stage.audit();

  expect(await stage.cycle()).toMatchObject({ phase: 'Successful', notes: [] });

  expect(new Set(stage.newcomers().map(({ zone }) => zone)).size).toBe(3);
  await audit.assert();
});

test.concurrent('takes several groups, and only the nodes that a selector or their names pick', async () => {
  const [one, two] = await Promise.all([rig.stage('pick-a'), rig.stage('pick-b')]);
  await Promise.all(
    [one, two].map((stage) => stage.patchNode(stage.nodes[0], { metadata: { labels: { pick: 'yes' } } })),
  );
  const audit = await rig.sandbox.audit({ groups: [one.name, two.name] });

  const bySelector = await one.cycle({ groups: [one.name, two.name], selector: 'pick=yes', concurrency: '100%' });
  expect(bySelector).toMatchObject({ phase: 'Successful', progress: { total: 2 } });
  expect([...one.nodes, ...two.nodes].map(one.isRunning)).toEqual([false, true, false, true]);

  expect(await two.cycle({ groups: [], nodes: [two.nodes[1].name] })).toMatchObject({
    phase: 'Successful',
    groups: [two.name],
  });
  expect([one.nodes[1], two.nodes[1]].map(one.isRunning)).toEqual([true, false]);
  await audit.assert();
});

test.concurrent('a bad image costs no old node', async () => {
  const stage = await rig.stage('bad-image');
  await rig.sandbox.publishImage(stage.name, BAD_IMAGE);
  const audit = await stage.audit();

  const result = await stage.cycle({ concurrency: 2, scaleUpTimeout: '3s' });

  expect(result).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/Replacement i-.*has not joined/) });
  expect(stage.cordons()).toEqual([]);
  await audit.assert();
  expect(stage.newcomers()).toEqual([]);
});

test.concurrent("fails with the scaling activity's message when the group cannot launch", async () => {
  const stage = await rig.stage('no-capacity');
  rig.sandbox.aws.noCapacity(stage.name);
  const audit = await stage.audit();

  const result = await stage.cycle({ scaleUpTimeout: '8s' });

  expect(result).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/launched no replacement.*capacity/),
  });
  expect(stage.cordons()).toEqual([]);
  await audit.assert();
});

test.concurrent('heals after a failed drain in a group at its maximum, naming the pod and the budget', async () => {
  const stage = await rig.stage('stuck', { nodes: 1 });
  await stage.block(stage.nodes[0]);
  const audit = await stage.audit();

  const id = await stage.start({ cyclingTimeout: '1h' });
  await stage.blocked(id);
  await rig.noderoll.set(id, { timeout: '1s' });
  const result = await stage.result(id);

  expect(result.phase).toBe('Failed');
  expect(result.message).toMatch(
    /timed out after 1s: stuck\/held-.*: budget stuck\/held needs 1 healthy pod and has 1/,
  );
  expect(stage.isRunning(stage.nodes[0])).toBe(true);
  await audit.assert();
});

test.concurrent("an abort in the first look removes the read marker, should that look's worker have died", async () => {
  const { aws } = rig.sandbox;
  const stage = await rig.stage('first-look', { nodes: 1 });
  const removal = aws.faults.hold(stage.awsCall('DeleteTags'), 'before');
  const id = await stage.start();
  await removal.reached;
  expect(Object.keys(aws.group(stage.name).tags)).toContain('noderoll.dev/read');

  await rig.noderoll.abort(id);

  expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', notes: [] });
  expect(Object.keys(aws.group(stage.name).tags)).not.toContain('noderoll.dev/read');
  removal.release();
});

test.concurrent("an abort lifts our cordons and leaves a person's", async () => {
  const stage = await rig.stage('cordoned');
  await Promise.all(stage.nodes.map((node, at) => stage.block(node, `held-${at}`)));
  await stage.patchNode(stage.nodes[0], { spec: { unschedulable: true } });
  await stage.until('the cordon is seen', () => stage.node(stage.nodes[0]).spec.taints?.length);
  const audit = await stage.audit();

  const id = await stage.start({ concurrency: 2 });
  await stage.statusWhen(id, ({ nodes }) => nodes.filter(({ blocked }) => blocked).length === 2);
  await rig.noderoll.abort(id, { reason: 'wrong day' });

  expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', message: 'Aborted by tester: wrong day' });
  await audit.assert();
  expect(stage.nodes.map(stage.isCordoned)).toEqual([true, false]);
});

test.concurrent('counts a deleted Node and a dead instance as done, and still terminates the live one', async () => {
  const stage = await rig.stage('vanished', { nodes: 3, zones: ['us-east-1a'] });
  const audit = await stage.audit();
  const raise = rig.sandbox.aws.faults.hold(stage.awsCall('SetDesiredCapacity'), 'before');

  const id = await stage.start();
  await raise.reached;
  await rig.sandbox.kube.delete(paths.node(stage.nodes[1].name));
  rig.sandbox.aws.crash(stage.nodes[2].instanceId);
  raise.release();

  expect(await stage.result(id)).toMatchObject({ phase: 'Successful', progress: { done: 3 } });
  expect(stage.nodes.filter(stage.isRunning)).toEqual([]);
  await audit.assert({ capacityDip: { [stage.name]: 2 } });
});

test.concurrent('replaces a NotReady node first', async () => {
  const stage = await rig.stage('sick', { nodes: 3 });
  await rig.sandbox.kubelets.freeze(stage.nodes[2].name);
  await stage.until('it is tainted', () => stage.node(stage.nodes[2]).spec.taints?.length);
  const audit = await stage.audit();

  expect(await stage.cycle()).toMatchObject({ phase: 'Successful', progress: { done: 3 } });

  expect(stage.awsCalls('TerminateInstanceInAutoScalingGroup')[0].params.InstanceId).toBe(stage.nodes[2].instanceId);
  await audit.assert();
});

test.concurrent('refuses a second cycle of the same group, naming the first', async () => {
  const stage = await rig.stage('twice', { nodes: 1 });
  const unblock = await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const first = await stage.start();
  await stage.blocked(first);

  const { findings } = await rig.noderoll.plan({ groups: [stage.name] });
  expect(findings).toContainEqual(expect.objectContaining({ severity: 'blocker', kind: 'another-cycle' }));
  expect(await stage.cycle({ name: 'twice-again' })).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining(first),
  });

  await unblock();
  expect((await stage.result(first)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent('a blocking budget causes no calls and no history', async () => {
  const stage = await rig.stage('patient', { nodes: 1 });
  const unblock = await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);
  const ids = [id, `node/sandbox/${stage.nodes[0].instanceId}`];
  const lengths = () =>
    Promise.all(ids.map(async (each) => (await rig.temporal.workflow.getHandle(each).describe()).historyLength));
  const polls = async (more) => {
    const target = stage.awsCalls('DescribeAutoScalingGroups').length + more;
    await stage.until(
      'the group has been polled again',
      () => stage.awsCalls('DescribeAutoScalingGroups').length >= target,
    );
  };

  await polls(2);
  const before = await lengths();
  await polls(5);

  expect(await lengths()).toEqual(before);
  expect(stage.evictions().filter(({ status }) => status < 300)).toEqual([]);
  await unblock();
  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent('stops after the first window when pods never become Ready on the new nodes', async () => {
  const stage = await rig.stage('gate', { nodes: 3, zones: ['us-east-1a'] });
  await Promise.all(stage.nodes.map((node, at) => stage.addApp(`app-${at}`, { on: node.name, budget: false })));
  const isOld = (node) => stage.nodes.some(({ name }) => name === node.metadata.name);
  rig.sandbox.kubelets.when((pod, node) => pod.metadata.namespace === stage.name && !isOld(node), {
    state: 'crashing',
  });
  const audit = await stage.audit();

  const result = await stage.cycle({ workloadTimeout: '6s' });

  expect(result).toMatchObject({ phase: 'Failed', progress: { done: 1 } });
  expect(result.message).toMatch(/not back after 6s: ReplicaSet gate\/app-\d-\w+ needs 2 Ready pods and has 0/);
  expect(stage.nodes.filter(stage.isRunning)).toHaveLength(2);
  await audit.assert();
});

test.concurrent('a replacement whose DaemonSet pod crashes does not count', async () => {
  const stage = await rig.stage('no-driver', { nodes: 1 });
  await rig.sandbox.addDaemonSet({ ...stage.here, name: 'csi' });
  const isNew = (node) => node.metadata.name !== stage.nodes[0].name;
  rig.sandbox.kubelets.when((pod, node) => pod.metadata.namespace === stage.name && isNew(node), { state: 'crashing' });
  const audit = await stage.audit();

  const id = await stage.start();
  await stage.statusWhen(id, ({ replacements }) =>
    /no-driver\/csi \(CrashLoopBackOff\)/.test(replacements[0]?.waitingFor),
  );
  await rig.noderoll.abort(id);

  expect((await stage.result(id)).phase).toBe('Aborted');
  expect(stage.cordons()).toEqual([]);
  await audit.assert();
});

test.concurrent(
  'a replacement is shielded from scale-down at once, and counts when its start-up taints are gone',
  async () => {
    const stage = await rig.stage('tainted', {
      taints: ['example.com/starting=yes:NoSchedule'],
      zones: ['us-east-1a'],
    });
    await Promise.all(stage.nodes.map(({ name }) => rig.sandbox.kubelets.removeStartupTaints(name)));
    await stage.until('the old nodes are untainted', () =>
      stage.nodes.every((node) => !stage.node(node).spec.taints?.length),
    );
    const audit = await stage.audit();
    const shield = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
    const fresh = () =>
      rig.sandbox.nodesOf(stage.name).filter(({ name }) => !stage.nodes.some((node) => node.name === name));

    const id = await stage.start({ concurrency: 2 });
    await stage.statusWhen(
      id,
      ({ replacements }) => replacements.filter((r) => /start-up taint/.test(r.waitingFor)).length === 2,
    );
    await stage.until('both are shielded', () =>
      fresh().every((node) => stage.node(node).metadata.annotations?.[shield] === 'true'),
    );
    expect(stage.cordons()).toEqual([]);
    await Promise.all(fresh().map(({ name }) => rig.sandbox.kubelets.removeStartupTaints(name)));

    expect((await stage.result(id)).phase).toBe('Successful');
    await audit.assert();
    expect(fresh().map((node) => stage.node(node).metadata.annotations?.[shield])).toEqual([undefined, undefined]);
  },
);

test.concurrent("fails before cordoning when a pod's volume ties it to a zone that has no room", async () => {
  const stage = await rig.stage('zonal', { nodes: 1 });
  await rig.sandbox.addStatefulSet({ ...stage.here, name: 'db', volumes: true });
  rig.sandbox.aws.faults.inject('denied', stage.awsCall('LaunchInstances'));
  rig.sandbox.aws.launchIn(stage.name, 'us-east-1c');
  const audit = await stage.audit();

  expect(await stage.cycle()).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/zonal\/db-0 .* must stay in us-east-1a/),
  });

  expect(stage.cordons()).toEqual([]);
  await audit.assert();
});

test.concurrent('names the missing permission when AWS denies a call', async () => {
  const stage = await rig.stage('denied', { nodes: 1, zones: ['us-east-1a'] });
  const audit = await stage.audit();
  const denial = rig.sandbox.aws.faults.inject('denied', stage.awsCall('SetDesiredCapacity'));

  expect(await stage.cycle()).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('autoscaling:SetDesiredCapacity'),
  });

  expect(denial.hits).toBe(1);
  await audit.assert();
});

test.concurrent("never touches another cluster's group", async () => {
  const stage = await rig.stage('foreign', { nodes: 1, ours: false });
  const audit = await stage.audit();

  await expect(stage.start()).rejects.toThrow(/foreign has no Node of cluster sandbox, nor its tag/);
  await expect(rig.noderoll.retire(rig.sandbox.aws.group(stage.name).instances[0].id)).rejects.toThrow(
    /not in a group/,
  );

  await audit.assert();
});

test.concurrent('bad input straight from Temporal fails with the usual message', async () => {
  const manifest = {
    apiVersion: 'noderoll.dev/v1',
    kind: 'CycleNodeRequest',
    metadata: { name: 'typo' },
    spec: { nodeGroupName: 'x', nodeName: ['y'] },
  };
  const handle = await rig.temporal.workflow.start('cycleNodes', {
    workflowId: 'cycle/sandbox/typo',
    taskQueue: 'noderoll/sandbox',
    args: [manifest],
  });

  await expect(handle.result()).rejects.toMatchObject({
    cause: { type: 'InvalidRequest', message: expect.stringContaining('nodeNames') },
  });
});
