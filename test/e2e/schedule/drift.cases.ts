import { cli, nodeGroup, spanOf, windowBetween } from './support';

const HOUR = 3_600_000;

export function driftCases(rig) {
  const instancesOf = async ({ name }, options = {}) =>
    (await rig.noderoll.groups({ groups: [name], ...options })).groups[0].instances;
  const reasonsIn = async (stage, options?) => (await instancesOf(stage, options)).flatMap(({ reasons }) => reasons);
  const images = ({ name }) => rig.sandbox.aws.group(name).instances.map(({ image }) => image);

  /** Gives a group of one a warm pool of one, and returns that instance. */
  async function fillPool(stage) {
    await stage.autoscaling('PutWarmPool', { MaxGroupPreparedCapacity: 2 });
    const isWarm = ({ lifecycleState }) => lifecycleState === 'Warmed:Stopped';
    return stage.until('the pool is full', () => rig.sandbox.aws.group(stage.name).warmPool.find(isWarm));
  }

  test.concurrent('with a template alias, fresh instances are not stale, and cycling comes to an end', async () => {
    const stage = await rig.stage('alias', { nodes: 1, zones: ['us-east-1a'] });
    const template = { LaunchTemplateName: 'alias' };
    const audit = await stage.audit();
    expect(await reasonsIn(stage)).toEqual([]);
    await stage.autoscaling('UpdateAutoScalingGroup', { LaunchTemplate: { ...template, Version: '$Default' } });
    const image = await rig.sandbox.publishImage('alias');
    expect(await reasonsIn(stage)).toEqual([]);

    await rig.sandbox.aws.call('ec2', 'ModifyLaunchTemplate', { ...template, DefaultVersion: '2' });
    expect(await stage.cycle({ stale: true })).toMatchObject({ phase: 'Successful', progress: { done: 1 } });

    expect(await stage.cycle({ stale: true })).toMatchObject({ phase: 'Successful', progress: { total: 0 } });
    expect(await cli(rig, 'cycle alias --stale')).toMatchObject({ code: 0, stderr: expect.stringMatching(/No node/) });
    expect([images(stage), stage.awsCalls('SetDesiredCapacity').length]).toEqual([[image], 1]);
    await audit.assert();
  });

  test.concurrent('stale instances of the warm pool are terminated before the surge', async () => {
    const stage = await rig.stage('warm', { nodes: 1, max: 2 });
    const warm = await fillPool(stage);
    const image = await rig.sandbox.publishImage('warm');
    const audit = await stage.audit();
    expect(await instancesOf(stage)).toMatchObject([{ needsUpdate: true }, { id: warm.id, needsUpdate: true }]);

    expect(await stage.cycle()).toMatchObject({ phase: 'Successful', progress: { done: 1, total: 1 } });

    const [purge] = stage.awsCalls('TerminateInstances');
    expect(purge.params.InstanceIds).toEqual([warm.id]);
    expect(purge.time < stage.awsCalls('SetDesiredCapacity')[0].time).toBe(true);
    expect(images(stage)).toEqual([image]);
    await audit.assert();
  });

  test.concurrent('a stale instance that comes out of the warm pool is never counted as a replacement', async () => {
    const stage = await rig.stage('tepid', { nodes: 1, max: 2 });
    const launchFrom = (Version) =>
      stage.autoscaling('UpdateAutoScalingGroup', { LaunchTemplate: { LaunchTemplateName: 'tepid', Version } });
    await stage.autoscaling('PutWarmPool', { MaxGroupPreparedCapacity: 1 });
    const image = await rig.sandbox.publishImage('tepid');
    const audit = await stage.audit();

    // It gets into the pool between the purge and the surge, as one that is reused on scale-in might.
    const surge = rig.sandbox.aws.faults.hold(stage.awsCall('SetDesiredCapacity'), 'before');
    const id = await stage.start();
    await surge.reached;
    await launchFrom('1');
    const warm = await fillPool(stage);
    await launchFrom('$Latest');
    surge.release();
    const result = await stage.result(id);

    expect(result).toMatchObject({ phase: 'Successful', notes: [expect.stringContaining(warm.id)] });
    const terminated = stage.awsCalls('TerminateInstanceInAutoScalingGroup').map(({ params }) => params.InstanceId);
    expect(terminated).toEqual([warm.id, stage.nodes[0].instanceId]);
    expect(images(stage)).toEqual([image]);
    await audit.assert();
  });

  test.concurrent('a template that changes in mid-cycle pauses it, saying so', async () => {
    const stage = await rig.stage('moving', { nodes: 1, zones: ['us-east-1a'] });
    const audit = await stage.audit();
    const surge = rig.sandbox.aws.faults.hold(stage.awsCall('SetDesiredCapacity'), 'before');
    const id = await stage.start();
    await surge.reached;
    const image = await rig.sandbox.publishImage('moving');
    surge.release();

    const { message } = await stage.statusWhen(id, ({ paused }) => paused);
    expect(message).toMatch(new RegExp(`Paused.*moving now launches moving version 2 \\(${image}\\).* version 1`));
    expect(stage.cordons()).toEqual([]);
    await rig.noderoll.resume(id);
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await audit.assert();
  });

  test.concurrent('an image parameter, an OnDelete DaemonSet and age each make an instance stale', async () => {
    const stage = await rig.stage('drifting', { nodes: 1 });
    const { aws, kube } = rig.sandbox;
    const point = (Value) => aws.call('ssm', 'PutParameter', { Name: '/images/node', Value, Overwrite: true });
    await point('ami-0aaaaaaaaaaaaaaaa');
    await rig.sandbox.publishImage('drifting', 'resolve:ssm:/images/node');
    await rig.sandbox.addDaemonSet({ ...stage.here, name: 'cni' });
    const daemonSet = '/apis/apps/v1/namespaces/drifting/daemonsets/cni';
    await kube.patch(daemonSet, { spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } } });
    await rig.sandbox.kube.apply(nodeGroup('by-name', { nodeGroupName: 'drifting' }));
    const audit = await stage.audit();

    const { code, stdout } = await cli(rig, 'cycle by-name --stale --json');
    expect([code, JSON.parse(stdout).id]).toEqual([0, expect.stringMatching(/^cycle\/sandbox\/by-name-/)]);
    expect(await reasonsIn(stage)).toEqual([]);

    await point('ami-0bbbbbbbbbbbbbbbb');
    await kube.patch(daemonSet, { spec: { template: { metadata: { labels: { release: 'two' } } } } });
    const revisions = () => kube.list('/apis/apps/v1/namespaces/drifting/controllerrevisions');
    await stage.until('there is a second revision', async () => (await revisions()).length === 2);
    expect(await reasonsIn(stage, { maxAge: '1ms' })).toEqual([
      'it has image ami-0aaaaaaaaaaaaaaaa, and the template now resolves to ami-0bbbbbbbbbbbbbbbb',
      'its pod of DaemonSet drifting/cni is of an older revision',
      'it is older than 1ms',
    ]);
    await audit.assert();
  });

  test.concurrent('a cycle changes nothing until its window opens', async () => {
    const stage = await rig.stage('early', { nodes: 1 });
    const audit = await stage.audit();
    const opens = Math.ceil(Date.now() / 1000) * 1000 + 4000;

    expect(await stage.cycle({ windows: [windowBetween(opens, opens + HOUR)] })).toMatchObject({ phase: 'Successful' });

    expect(Date.parse(spanOf(stage).from)).toBeGreaterThanOrEqual(opens);
    await audit.assert();
  });
}
