const ZONE = 'topology.kubernetes.io/zone';

/** Not the call that only tries the permission, which comes before `AZRebalance` and `Terminate` are suspended. */
const realLaunchIn = (stage) => (call) =>
  stage.awsCall('LaunchInstances')(call) && stage.awsCalls('SuspendProcesses').length > 1;

export function zoneCases(rig) {
  const zonesOf = ({ name }) =>
    rig.sandbox.aws
      .group(name)
      .instances.filter(({ lifecycleState }) => lifecycleState === 'InService')
      .map(({ zone }) => zone)
      .sort();

  async function threeZones(name, mayLaunch) {
    const stage = await rig.stage(name, { nodes: 3 });
    if (!mayLaunch) rig.sandbox.aws.faults.inject('denied', stage.awsCall('LaunchInstances'));
    return stage;
  }

  describe.each([
    ['with LaunchInstances', 'zonal', true],
    ['without LaunchInstances', 'fallback', false],
  ])('%s', (_, prefix, mayLaunch) => {
    test.concurrent('three nodes whose pods have zonal volumes are each replaced in their own zone', async () => {
      const stage = await threeZones(`${prefix}-volumes`, mayLaunch);
      const spread = { maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: 'ScheduleAnyway' };
      const spec = { topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: { app: 'db' } } }] };
      await rig.sandbox.addStatefulSet({ ...stage.here, name: 'db', replicas: 3, volumes: true, spec });
      await rig.sandbox.addBudget({ namespace: stage.name, name: 'db', maxUnavailable: 1 });
      expect(new Set(stage.pods('db').map(({ spec }) => spec.nodeName)).size).toBe(3);
      const audit = await stage.audit();

      expect(await stage.cycle()).toMatchObject({ phase: 'Successful', progress: { done: 3 } });

      expect(zonesOf(stage)).toEqual(rig.sandbox.aws.zones);
      expect(stage.awsCalls('SetDesiredCapacity').length > 0).toBe(!mayLaunch);
      await audit.assert();
    });

    test.concurrent('an abort after the first node leaves the zones even', async () => {
      const stage = await threeZones(`${prefix}-abort`, mayLaunch);
      const audit = await stage.audit();
      const isFirst = stage.awsCall('TerminateInstanceInAutoScalingGroup');
      const termination = rig.sandbox.aws.faults.hold(isFirst, 'after');
      const id = await stage.start();
      await termination.reached;

      await rig.noderoll.abort(id);
      termination.release();

      expect((await stage.result(id)).phase).toBe('Aborted');
      expect(zonesOf(stage)).toEqual(rig.sandbox.aws.zones);
      await audit.assert();
    });
  });

  test.concurrent.each([
    ['resumed, if an attempt to launch failed and may have sent it', 'late-suspension', true, []],
    ["left as somebody else's, if none did", 'own-suspension', false, ['Terminate']],
  ])('a suspension of Terminate that comes after the launch is %s', async (_, name, fails, suspended) => {
    const { aws } = rig.sandbox;
    const stage = await threeZones(name, true);
    // As many as one attempt tries.
    if (fails) aws.faults.inject('server-error', realLaunchIn(stage), { times: 5 });
    const termination = aws.faults.hold(stage.awsCall('TerminateInstanceInAutoScalingGroup'), 'after');
    const id = await stage.start({ nodes: [stage.nodes[0].name] });
    await termination.reached;

    await aws.call('autoscaling', 'SuspendProcesses', { AutoScalingGroupName: name, ScalingProcesses: ['Terminate'] });
    termination.release();

    expect((await stage.result(id)).phase).toBe('Successful');
    expect(aws.group(name).suspendedProcesses).toEqual(suspended);
  });

  test.concurrent("the autoscaler's raise between two launches stands, and the surplus goes back", async () => {
    const { aws } = rig.sandbox;
    const stage = await rig.stage('mid-launch', { nodes: 3, max: 9 });
    const audit = await stage.audit();
    const first = aws.faults.hold(realLaunchIn(stage), 'after');
    const id = await stage.start({ nodes: stage.nodes.slice(0, 2).map(({ name }) => name), concurrency: 2 });
    await first.reached;

    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 5 });
    first.release();

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', notes: [] });
    await audit.assert({ desired: { [stage.name]: 4 } });
  });

  test.concurrent.each([
    ['dies', 'dies-at-launch', false, 3],
    ['is scaled down', 'shrinks-at-launch', true, 2],
  ])('a node that %s during a launch which AWS does not count costs no surplus', async (_, name, shrinks, desired) => {
    const { aws } = rig.sandbox;
    const stage = await threeZones(name, true);
    aws.setSwitches({ launchRaisesDesired: 'never' }, name);
    aws.setTimings({ scaleOutMs: 60_000 }, name);
    const isOfTerminate = (call) =>
      stage.awsCall('SuspendProcesses')(call) && JSON.stringify(call).includes('"Terminate"');
    const suspension = aws.faults.hold(isOfTerminate, 'before');
    const resumption = aws.faults.hold(stage.awsCall('ResumeProcesses'), 'after');
    const id = await stage.start({ nodes: [stage.nodes[0].name] });
    await suspension.reached;

    const other = { InstanceId: stage.nodes[1].instanceId, ShouldDecrementDesiredCapacity: shrinks };
    await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', other);
    suspension.release();
    await resumption.reached;
    expect(aws.group(name).desired).toBe(desired + 1);
    resumption.release();

    expect((await stage.result(id)).phase).toBe('Successful');
    expect(aws.group(name).desired).toBe(desired);
  });

  test.concurrent('a pod that must spread over the zones is not stranded without LaunchInstances', async () => {
    const stage = await threeZones('spread', false);
    const spread = { maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: 'DoNotSchedule', minDomains: 3 };
    const spec = { topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: { app: 'web' } } }] };
    await stage.addApp('web', { replicas: 3, spec });
    const audit = await stage.audit();
    const waited = [];
    rig.sandbox.proxy.faults.observe((call) => {
      if (!stage.nodeCall('PATCH', '"unschedulable":true')(call)) return;
      const { zone, name } = stage.nodes.find((node) => call.path.endsWith(node.name));
      if (!rig.sandbox.nodesOf(stage.name).some((node) => node.zone === zone && node.name !== name)) waited.push(name);
    });

    expect((await stage.cycle()).phase).toBe('Successful');

    expect([waited, zonesOf(stage)]).toEqual([[], rig.sandbox.aws.zones]);
    await audit.assert();
  });

  test.concurrent('replacing one node without LaunchInstances leaves the zones even', async () => {
    const stage = await threeZones('one-of-three', false);
    const audit = await stage.audit();
    const { name } = stage.nodes.find(({ zone }) => zone === 'us-east-1c');

    expect(await stage.cycle({ nodes: [name] })).toMatchObject({ phase: 'Successful', notes: [] });

    expect(zonesOf(stage)).toEqual(rig.sandbox.aws.zones);
    await audit.assert();
  });

  test.concurrent("no capacity in a node's zone fails the cycle before any cordon", async () => {
    const stage = await rig.stage('zone-full', { nodes: 1 });
    const [{ zone }] = stage.nodes;
    rig.sandbox.aws.noCapacity(stage.name, zone);
    const audit = await stage.audit();

    expect(await stage.cycle({ scaleUpTimeout: '3s' })).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(`launched no replacement .*${zone}.*InsufficientInstanceCapacity`),
    });

    expect(stage.cordons()).toEqual([]);
    await audit.assert();
  });
}
