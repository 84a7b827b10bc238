import { BAD_IMAGE } from '../../../sandbox';
import { useRig } from '../../support/rig';

const rig = useRig();
const ONE_ZONE = { zones: ['us-east-1a'] };
const decrements = (stage) =>
  stage.awsCalls('TerminateInstanceInAutoScalingGroup').filter(({ params }) => params.ShouldDecrementDesiredCapacity);

describe('beside the autoscaler', () => {
  test.concurrent('a node that it adds stays, and the maximum is not put back below it', async () => {
    const stage = await rig.stage('adds', ONE_ZONE);
    const unblock = await stage.block(stage.nodes[0]);
    const audit = await stage.audit();
    const id = await stage.start();
    await stage.blocked(id);

    await stage.autoscaling('UpdateAutoScalingGroup', { MaxSize: 9 });
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 4 });
    await unblock();

    expect((await stage.result(id)).phase).toBe('Successful');
    await audit.assert({ desired: { adds: 3 }, max: { adds: 9 } });
  });

  test.concurrent('its raise is not taken for ours, which was throttled', async () => {
    const stage = await rig.stage('throttled', { ...ONE_ZONE, max: 9 });
    const audit = await stage.audit();
    const { faults } = rig.sandbox.aws;
    const throttle = faults.inject('throttle', stage.awsCall('SetDesiredCapacity'), { times: 1 });
    const retraction = faults.hold((call) => throttle.hits > 0 && stage.awsCall('CreateOrUpdateTags')(call), 'after');
    const id = await stage.start();
    await retraction.reached;

    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 3 });
    retraction.release();

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', notes: [] });
    await audit.assert({ desired: { throttled: 3 } });
  });

  test.concurrent('a node that it removes stays removed', async () => {
    const stage = await rig.stage('removes', { nodes: 3, ...ONE_ZONE });
    const unblock = await stage.block(stage.nodes[0]);
    const audit = await stage.audit();
    const id = await stage.start();
    const { nodes } = await stage.blocked(id);

    await stage.scaleIn(nodes.find(({ phase }) => phase === 'Pending').instanceId);
    await unblock();

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', progress: { done: 3 } });
    await audit.assert({ desired: { removes: 2 } });
  });

  test.concurrent('a never-joined replacement that it removes is not subtracted twice', async () => {
    const stage = await rig.stage('reaps', ONE_ZONE);
    await stage.addApp('web');
    await rig.sandbox.publishImage(stage.name, BAD_IMAGE);
    const audit = await stage.audit();
    const id = await stage.start();
    const { replacements } = await stage.statusWhen(id, (status) => status.replacements[0]?.name);

    await rig.noderoll.pause(id);
    await stage.scaleIn(replacements[0].name);
    await rig.noderoll.abort(id);

    expect((await stage.result(id)).phase).toBe('Aborted');
    await audit.assert();
    expect(stage.nodes.every(stage.isRunning)).toBe(true);
  });

  test.concurrent('capacity that it takes back after failed launches is asked for again, once', async () => {
    const stage = await rig.stage('lowers', ONE_ZONE);
    await stage.addApp('web');
    const restoreCapacity = rig.sandbox.aws.noCapacity(stage.name);
    const audit = await stage.audit();
    const id = await stage.start();
    await stage.statusWhen(id, ({ replacements }) => /InsufficientInstanceCapacity/.test(replacements[0]?.waitingFor));

    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    restoreCapacity();

    expect(await stage.result(id)).toMatchObject({
      phase: 'Successful',
      notes: [expect.stringContaining('Somebody else set the desired capacity of lowers from 3 to 2')],
    });
    expect(stage.awsCalls('SetDesiredCapacity').map(({ params }) => params.DesiredCapacity)).toEqual([3, 3]);
    expect(decrements(stage)).toHaveLength(1);
    await audit.assert();
  });
});

test.concurrent('lost replies, throttling, errors and stale reads change no size twice', async () => {
  const stage = await rig.stage('rough', ONE_ZONE);
  await stage.addApp('web');
  const audit = await stage.audit();
  const inject = (kind, action, times) => rig.sandbox.aws.faults.inject(kind, stage.awsCall(action), { times });
  const faults = [
    inject('lost-reply', 'SetDesiredCapacity', 1),
    inject('lost-reply', 'TerminateInstanceInAutoScalingGroup', 2),
    inject('throttle', 'CreateOrUpdateTags', 1),
    inject('server-error', 'SuspendProcesses', 2),
  ];
  const isWriting = () => stage.awsCalls('SetDesiredCapacity').length > 0;
  let reads = 0;
  const stale = rig.sandbox.aws.faults.inject(
    'stale-read',
    (call) => stage.awsCall('DescribeAutoScalingGroups')(call) && isWriting() && ++reads % 2 === 1,
  );

  expect(await stage.cycle()).toMatchObject({ phase: 'Successful', notes: [] });

  stale.remove();
  expect(faults.map(({ hits }) => hits)).toEqual([1, 2, 1, 2]);
  expect(stage.awsCalls('SetDesiredCapacity')).toHaveLength(1);
  expect(stage.awsCalls('TerminateInstanceInAutoScalingGroup')).toHaveLength(2);
  await audit.assert();
});

describe.each([
  ['Detach', 'detach', () => ({})],
  ['TerminateFirst', 'first', (name) => ({ capacityDip: { [name]: 1 } })],
])('%s', (strategy, prefix, allowances) => {
  test.concurrent('replaces every node, and never sets a size', async () => {
    const stage = await rig.stage(`${prefix}-ok`, { nodes: 3 });
    await stage.addApp('web', { replicas: 3 });
    const audit = await stage.audit();

    expect(await stage.cycle({ strategy })).toMatchObject({ phase: 'Successful', progress: { done: 3 } });

    expect([...stage.awsCalls('SetDesiredCapacity'), ...stage.awsCalls('UpdateAutoScalingGroup')]).toEqual([]);
    await audit.assert(allowances(stage.name));
  });

  test.concurrent('stops at a bad image', async () => {
    const stage = await rig.stage(`${prefix}-bad`, ONE_ZONE);
    await rig.sandbox.publishImage(stage.name, BAD_IMAGE);
    const audit = await stage.audit();

    const result = await stage.cycle({ strategy, scaleUpTimeout: '3s' });

    expect(result).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/not joined|launched no/) });
    expect(stage.nodes.filter(stage.isRunning)).toHaveLength(strategy === 'Detach' ? 2 : 1);
    await audit.assert(allowances(stage.name));
  });

  test.concurrent('heals after an abort, in a group whose minimum and maximum are its size', async () => {
    const stage = await rig.stage(`${prefix}-abort`, { nodes: 1, min: 1 });
    await stage.block(stage.nodes[0]);
    const audit = await stage.audit();
    const id = await stage.start({ strategy });
    await stage.blocked(id);

    await rig.noderoll.abort(id);

    expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', notes: [] });
    await audit.assert(allowances(stage.name));
    expect(stage.isRunning(stage.nodes[0])).toBe(true);
  });
});

test.concurrent('a window of 60 passes no limit on ids, and one bad id fails no other', async () => {
  const stage = await rig.stage('wide', { nodes: 60 });
  const audit = await stage.audit();
  const detach = rig.sandbox.aws.faults.hold(stage.awsCall('DetachInstances'), 'before');
  const id = await stage.start({ strategy: 'Detach', concurrency: '100%' });

  await stage.scaleIn((await detach.reached).params.InstanceIds[0], false);
  detach.release();

  expect(await stage.result(id)).toMatchObject({ phase: 'Successful', progress: { done: 60 } });
  expect(stage.awsCalls('DetachInstances').filter(({ error }) => error)).toHaveLength(1);
  await audit.assert({ capacityDip: { wide: 1 } });
});

test.concurrent('a denied detach leaves no tag', async () => {
  const stage = await rig.stage('no-detach', { nodes: 1 });
  const audit = await stage.audit();
  rig.sandbox.aws.faults.inject('denied', stage.awsCall('DetachInstances'));

  expect((await stage.cycle({ strategy: 'Detach' })).message).toContain('autoscaling:DetachInstances');

  await audit.assert();
});

test.concurrent('a node that a person detaches in mid-cycle is left alone', async () => {
  const stage = await rig.stage('aside', ONE_ZONE);
  const audit = await stage.audit();
  const cordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH', '"unschedulable":true'), 'after');
  const id = await stage.start();
  const { path } = await cordon.reached;
  const other = stage.nodes.find(({ name }) => !path.endsWith(name));

  await stage.autoscaling('DetachInstances', { InstanceIds: [other.instanceId], ShouldDecrementDesiredCapacity: true });
  cordon.release();

  expect((await stage.result(id)).message).toBe(`Replaced 1 of 2 nodes, but not ${other.name}`);
  expect(stage.isRunning(other)).toBe(true);
  await audit.assert({ desired: { aside: 1 }, detached: [other.name] });
});

test.concurrent('the maximum goes back to its first value although a second raise was called off', async () => {
  const stage = await rig.stage('max-twice', { nodes: 3, ...ONE_ZONE });
  await Promise.all(stage.nodes.map((node, at) => stage.block(node, `held-${at}`)));
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);

  const denial = rig.sandbox.aws.faults.inject('denied', stage.awsCall('UpdateAutoScalingGroup'), { times: 1 });
  await rig.noderoll.set(id, { concurrency: 2 });

  expect((await stage.result(id)).phase).toBe('Failed');
  expect(denial.hits).toBe(1);
  await audit.assert();
});
