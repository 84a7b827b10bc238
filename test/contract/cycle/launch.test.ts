import { launchInZones } from '../../../activities/cycle/launch';
import { planLaunches } from '../../../activities/cycle/launch-plan';
import { findOtherActors } from '../../../activities/cycle/other-actors';
import { HOUR } from '../../../model/runtime/duration';
import { SWITCHES } from '../../../sandbox/aws';
import { inAccount, workers } from '../sandbox/aws-account';
import { taskFor } from './task';

const launchIn = (...zones) => ({
  ...{ group: 'workers', zones, serial: 1, startedAt: 1 },
  size: { min: 0, max: 3, desired: 3, live: 3 },
});
const changes = { surplus: 0, desired: 3, at: 1, max: [3, 5], terminateSuspended: true };

for (const launchRaisesDesired of SWITCHES.launchRaisesDesired) {
  inAccount(
    `a launch whose reply is lost adds its instances once, if AWS counts them ${launchRaisesDesired}`,
    async (account) => {
      const { aws, addGroup, settled, stops } = account;
      await addGroup(3, { MaxSize: 3 });
      aws.setSwitches({ launchRaisesDesired });
      aws.setTimings({ bootMs: 500, readLagMs: [0, 500] });
      aws.faults.inject('lost-reply', ({ action }) => action === 'LaunchInstances', { times: 1 });
      const launch = launchIn('us-east-1c', 'us-east-1b');

      const { instances } = await launchInZones(taskFor(aws), launch, changes);
      expect((await launchInZones(taskFor(aws, { attempt: 2 }), launch, changes)).instances).toEqual(instances);

      await settled(5);
      expect(instances.map(({ instanceId }) => aws.instance(instanceId).zone)).toEqual(launch.zones);
      expect(aws.group('workers')).toMatchObject({ desired: 5, suspendedProcesses: [] });
      expect(stops).toEqual([]);
    },
  );
}

inAccount(
  'a zone without capacity is a problem, and a refused call a reason to fall back',
  async ({ aws, addGroup }) => {
    await addGroup(3, { MaxSize: 3 });
    aws.noCapacity('workers', 'us-east-1a');
    aws.zonalShift('workers', 'us-east-1b');
    const launch = (zone, serial) => launchInZones(taskFor(aws), { ...launchIn(zone), serial }, changes);

    expect((await launch('us-east-1a', 1)).problem).toMatch(/^in us-east-1a, InsufficientInstanceCapacity/);
    expect((await launch('us-east-1b', 2)).refusal).toEqual({
      byPolicy: false,
      message: expect.stringMatching(/shift/),
    });
    expect(aws.group('workers')).toMatchObject({ desired: 3, suspendedProcesses: [] });
  },
);

inAccount('a launch that is known to be counted leaves Terminate alone', async ({ aws, scaling, addGroup }) => {
  await addGroup(3, { MaxSize: 3 });
  await scaling.suspendProcesses({ ...workers, ScalingProcesses: ['Terminate'] });
  await launchInZones(taskFor(aws), { ...launchIn('us-east-1a'), raisesDesired: true }, changes);
  expect(aws.group('workers').suspendedProcesses).toEqual(['Terminate']);
});

inAccount('a plan warns of those who may change the group, as far as it may ask', async (account) => {
  const { aws, scaling, addGroup, reaches } = account;
  const [resting] = await addGroup(3, { CapacityRebalance: true });
  await scaling.enterStandby({ ...workers, InstanceIds: [resting], ShouldDecrementDesiredCapacity: true });
  await reaches(resting, 'Standby');
  for (const [ScheduledActionName, hours] of Object.entries({ soon: 1, late: 9 })) {
    const StartTime = new Date(Date.now() + hours * HOUR);
    await scaling.putScheduledUpdateGroupAction({ ...workers, ScheduledActionName, StartTime, DesiredCapacity: 1 });
  }
  aws.setTimings({ bootMs: 60_000 });
  await scaling.startInstanceRefresh(workers);
  const task = taskFor(aws);
  const warnings = async () =>
    (await findOtherActors(task, [await task.fleet.group('workers')], Date.now() + 2 * HOUR)).map(({ kind }) => kind);

  expect(await warnings()).toEqual(['scheduled-action', 'instance-refresh', 'self-replacing', 'standby']);
  aws.faults.inject('denied', ({ action }) => /^Describe(ScheduledActions|InstanceRefreshes)$/.test(action));
  expect(await warnings()).toEqual(['self-replacing', 'standby']);
});

inAccount("a plan warns that the autoscaler's old size can shrink a group with no hook", async (account) => {
  const { aws, scaling, addGroup } = account;
  await addGroup(3);
  const task = taskFor(aws);
  const group = await task.fleet.group('workers');
  const scaled = { ...group, tags: { 'k8s.io/cluster-autoscaler/enabled': 'true' } };
  const warnings = async (of, growth) => (await findOtherActors(task, [of], 0, [growth])).map(({ kind }) => kind);
  const addHook = (name) =>
    scaling.putLifecycleHook({
      ...workers,
      LifecycleHookName: name,
      LifecycleTransition: `autoscaling:EC2_INSTANCE_${name}`,
    });

  expect(await warnings(group, 2)).toEqual([]);
  expect(await warnings(scaled, 1)).toEqual([]);
  await addHook('LAUNCHING');
  expect(await warnings(scaled, 2)).toEqual(['autoscaler']);
  await addHook('TERMINATING');
  expect(await warnings(scaled, 2)).toEqual([]);
});

inAccount('a plan says how replacements come, and launches nothing to find out', async ({ aws, addGroup }) => {
  await addGroup(3);
  const spreading = { phase: 'Running', spreadsOverZones: true, placement: { nodeSelector: {}, terms: [] } };
  const task = taskFor(aws, { cluster: { pods: { view: async () => ({ at: () => [spreading] }) } } });
  const group = await task.fleet.group('workers');
  const plan = (strategy, fields = {}) => planLaunches(task, { strategy }, { ...group, ...fields }, group.members);

  expect(await plan('Surge')).toEqual({ by: 'LaunchInstances', further: 0 });
  expect(await plan('Detach')).toBeUndefined();
  expect(await plan('Surge', { hasWarmPool: true })).toMatchObject({ whyNot: 'it has a warm pool' });
  aws.faults.inject('denied', ({ action }) => action === 'LaunchInstances');
  expect(await plan('Surge')).toEqual({ by: 'SetDesiredCapacity', whyNot: expect.stringMatching(/IAM/), further: 2 });
  expect(aws.instances()).toHaveLength(3);
});
