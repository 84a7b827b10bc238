import { addTargetGroup } from '../../../sandbox/builders/balancers';
import { eventually, inAccount, workers } from './aws-account';

async function addBalancer({ aws, elbv2 }, ids, spec = {}) {
  const nodes = ids.map((instanceId) => ({ instanceId }));
  const TargetGroupArn = await addTargetGroup({ aws }, { name: 'web', nodes, ...spec });
  const dropped = [];
  aws.events.on('request-dropped', ({ instanceId }) => dropped.push(instanceId));
  const of = (Id) => ({ TargetGroupArn, Targets: [{ Id }] });
  const healthOf = async (id) => (await elbv2.describeTargetHealth(of(id))).TargetHealthDescriptions[0].TargetHealth;
  return { of, dropped, healthOf, stateOf: async (id) => (await healthOf(id)).State };
}

inAccount('a new target is initial, and then follows its health check', async (account) => {
  const { aws, elbv2, addGroup } = account;
  const [slow, quick] = await addGroup(2);
  const { of, stateOf, dropped } = await addBalancer(account, []);
  const undo = aws.setTimings({ nlbRegisterMs: 600_000 }, 'web');
  await elbv2.registerTargets(of(slow));
  undo();
  await elbv2.registerTargets(of(quick));
  expect([await stateOf(slow), await stateOf(quick)]).toEqual(['initial', 'healthy']);

  aws.setBackends(() => 'down', 'web');
  await eventually(async () => (await stateOf(quick)) === 'unhealthy');
  expect(new Set(dropped)).toEqual(new Set([quick]));
});

inAccount('a terminating backend fails its health check, but drops nothing', async (account) => {
  const [id] = await account.addGroup(1);
  const { stateOf, dropped } = await addBalancer(account, [id]);
  account.aws.setBackends(() => 'terminating');
  await eventually(async () => (await stateOf(id)) === 'unhealthy');
  expect(dropped).toEqual([]);
});

for (const [protocol, lags] of Object.entries({ TCP: true, HTTP: false })) {
  inAccount(`a target of ${protocol} ${lags ? 'gets' : 'gets no'} traffic after its drain`, async (account) => {
    const { aws, elbv2, ec2, addGroup, stops, reaches } = account;
    const [id] = await addGroup(1);
    const { of, stateOf, dropped } = await addBalancer(account, [id], { protocol, drainSeconds: 0 });
    aws.setTimings({ nlbDeregisterMs: 600_000, shutdownMs: 200 });
    await elbv2.deregisterTargets(of(id));
    expect(await stateOf(id)).toBe('unused');
    await ec2.terminateInstances({ InstanceIds: [id] });
    await reaches(id, 'terminated');
    expect([stops[0].targets.length > 0, dropped.length > 0]).toEqual([lags, lags]);
  });
}

inAccount('an idle target drains for the whole delay, or ends early', async (account) => {
  const { aws, elbv2, addGroup } = account;
  const [whole, early] = await addGroup(2);
  const { of, stateOf } = await addBalancer(account, [whole, early], { drainSeconds: 600 });
  await elbv2.deregisterTargets(of(whole));
  aws.setSwitches({ idleTargetDrain: 'ends-early' });
  await elbv2.deregisterTargets(of(early));
  expect([await stateOf(whole), await stateOf(early)]).toEqual(['draining', 'unused']);
});

inAccount('some target groups never turn healthy', async (account) => {
  const [id] = await account.addGroup(1);
  const unused = await addBalancer(account, [id], { name: 'unused', inUse: false });
  const unchecked = await addBalancer(account, [id], { name: 'unchecked', checked: false });
  expect(await unused.healthOf(id)).toMatchObject({ State: 'unused', Reason: 'Target.NotInUse' });
  expect(await unchecked.healthOf(id)).toMatchObject({ State: 'unavailable', Reason: 'Target.HealthCheckDisabled' });
});

inAccount('an instance that missed AddToLoadBalancer is not registered on resume', async (account) => {
  const { aws, scaling, addGroup, resize, settled } = account;
  const [first] = await addGroup(1);
  await addBalancer(account, [], { attachTo: 'workers' });
  const process = { ...workers, ScalingProcesses: ['AddToLoadBalancer'] };
  await scaling.suspendProcesses(process);
  await resize(2);
  await settled(2);
  await scaling.resumeProcesses(process);
  await resize(3);
  const [, , third] = await settled(3);
  expect(aws.targets().map(({ id }) => id)).toEqual([first, third]);
});
