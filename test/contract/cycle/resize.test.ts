import { isRejection } from '../../../activities/clients/aws/clients';
import { RateLimiter } from '../../../activities/clients/aws/limiter';
import { releaseGroup } from '../../../activities/cycle/claim';
import { reattachInstance } from '../../../activities/cycle/detach';
import { readGroup } from '../../../activities/cycle/read-group';
import { setDesired } from '../../../activities/cycle/resize';
import { findSetAside } from '../../../activities/retirement/instance';
import { terminateInstance } from '../../../activities/retirement/terminate';
import { sleep } from '../../../activities/runtime/time';
import { openLedger } from '../../../model/cycle/ledger';
import { SWITCHES } from '../../../sandbox/aws';
import { eventually, inAccount, workers } from '../sandbox/aws-account';
import { taskFor } from './task';

const isCall = (name) => (call) => call.action === name;
const changes = () => ({ surplus: 0, desired: 2, at: Date.now() });
const RAISE = { serial: 1, from: 2, to: 3 };

describe('a retried raise', () => {
  inAccount('does not claim the same raise by the autoscaler', async ({ aws, addGroup, resize }) => {
    await addGroup(2);
    aws.faults.inject('server-error', isCall('SetDesiredCapacity'), { times: 1 });
    const task = taskFor(aws);
    await expect(setDesired(task, 'workers', RAISE, changes())).rejects.toThrow();
    // A call may take five seconds to be sent, and activities give whole seconds.
    await sleep(6100);
    await resize(3);

    expect(await setDesired({ ...task, attempt: 2 }, 'workers', RAISE, changes())).toBe('unclear');
  });

  inAccount('finds its own, though reads lag', async ({ aws, addGroup }) => {
    await addGroup(2);
    const task = taskFor(aws);
    task.settings.settleMs = 1000;
    aws.lagReads(2000);
    aws.faults.inject('lost-reply', isCall('SetDesiredCapacity'), { times: 1 });
    await expect(setDesired(task, 'workers', RAISE, changes())).rejects.toThrow();

    expect(await setDesired({ ...task, attempt: 2 }, 'workers', RAISE, changes())).toBe('applied');
    expect(aws.calls.filter(isCall('SetDesiredCapacity'))).toHaveLength(1);
  });
});

inAccount('the maximum is not put below a desired capacity that reads do not show yet', async (account) => {
  const { aws, addGroup, resize } = account;
  await addGroup(2);
  aws.lagReads(1500);
  await resize(4);

  const notes = await releaseGroup(taskFor(aws), 'workers', { ...changes(), max: [2, 5] }, 1);

  expect(aws.group('workers')).toMatchObject({ desired: 4, max: 4, tags: {} });
  expect(notes).toEqual([expect.stringContaining('is left at 4, not 2')]);
});

describe('a termination with a decrement', () => {
  inAccount('is not repeated because reads lag', async ({ aws, addGroup }) => {
    const [instanceId] = await addGroup(2);
    aws.setTimings({ shutdownMs: 60_000 });
    aws.lagReads(1500);
    aws.faults.inject('lost-reply', isCall('TerminateInstanceInAutoScalingGroup'), { times: 1 });
    const [task, order] = [taskFor(aws), { instanceId, group: 'workers', shrink: true }];
    await expect(terminateInstance(task, order)).rejects.toThrow();

    expect(await terminateInstance({ ...task, attempt: 2 }, order)).toBe('lowered');
    expect(aws.group('workers').desired).toBe(1);
  });

  for (const repeatedTerminate of SWITCHES.repeatedTerminate) {
    inAccount(
      `of an instance that has just died says what it did, if AWS' answer is ${repeatedTerminate}`,
      async (account) => {
        const { aws, addGroup } = account;
        const [instanceId] = await addGroup(2);
        aws.setSwitches({ repeatedTerminate });
        aws.setTimings({ shutdownMs: 60_000 });
        const call = aws.faults.hold(isCall('TerminateInstanceInAutoScalingGroup'), 'before');
        const attempt = (number) =>
          terminateInstance(taskFor(aws, { attempt: number }), { instanceId, group: 'workers', shrink: true });
        const effect = attempt(1).catch(() => attempt(2));
        await call.reached;
        await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
          InstanceId: instanceId,
          ShouldDecrementDesiredCapacity: false,
        });
        call.release();

        expect([await effect, aws.group('workers').desired]).toEqual(
          repeatedTerminate === 'decrements-again' ? ['lowered', 1] : ['kept', 2],
        );
      },
    );
  }

  inAccount('reaches an instance that is too new for reads to show', async ({ aws, addGroup, resize, settled }) => {
    await addGroup(1);
    aws.lagReads(1500);
    await resize(2);
    const [, instanceId] = await settled(2);

    expect(await terminateInstance(taskFor(aws), { instanceId, group: 'workers', shrink: true })).toBe('lowered');
  });

  inAccount('of an instance that is launching is neither final nor throttling', async ({ aws, addGroup, resize }) => {
    await addGroup(0);
    aws.setTimings({ bootMs: 60_000 });
    aws.setSwitches({ terminateRefusedUntil: 'in-service' });
    await resize(1);
    await eventually(() => aws.group('workers').instances.length > 0);
    const slowDown = jest.spyOn(RateLimiter.prototype, 'throttled');
    const order = { instanceId: aws.group('workers').instances[0].id, group: 'workers', shrink: true };

    const error = await terminateInstance(taskFor(aws), order).catch((thrown) => thrown);

    expect([error.name, isRejection(error)]).toEqual(['ScalingActivityInProgressFault', false]);
    expect(slowDown).not.toHaveBeenCalled();
  });
});

for (const [sent, outcome, desired] of [
  [true, 'attached', 3],
  [false, 'gone', 2],
]) {
  inAccount(
    `a retried attachment of an instance that has died since is ${outcome}, as the size is`,
    async (account) => {
      const { aws, scaling, ec2, addGroup, settled } = account;
      const [id] = await addGroup(2);
      await scaling.detachInstances({ ...workers, InstanceIds: [id], ShouldDecrementDesiredCapacity: false });
      await settled(2);
      const task = taskFor(aws);
      aws.faults.inject(sent ? 'lost-reply' : 'server-error', isCall('AttachInstances'), { times: 1 });
      await expect(reattachInstance(task, 'workers', id, changes())).rejects.toThrow();
      await settled(desired);
      await ec2.terminateInstances({ InstanceIds: [id] });
      await eventually(() => aws.group('workers').instances.every((each) => each.id !== id));

      expect(await reattachInstance({ ...task, attempt: 2 }, 'workers', id, changes())).toBe(outcome);
      expect(aws.group('workers').desired).toBe(desired);
    },
  );
}

inAccount('a node that is back from Standby is not taken for one that is leaving', async (account) => {
  const { aws, scaling, addGroup, reaches, terminate } = account;
  const [back, leaving] = await addGroup(2);
  await scaling.enterStandby({ ...workers, InstanceIds: [back], ShouldDecrementDesiredCapacity: true });
  await reaches(back, 'Standby');
  await scaling.exitStandby({ ...workers, InstanceIds: [back] });
  await reaches(back, 'InService');
  aws.lagReads(1500);
  await terminate(leaving, true);

  expect(await findSetAside(taskFor(aws), [back, leaving])).toEqual([back]);
});

inAccount('an instance that a managing service hides is not taken for gone', async ({ aws, addGroup }) => {
  const [instanceId] = await addGroup(1);
  aws.hideInstances('workers');

  expect(await taskFor(aws).fleet.machine(instanceId)).toMatchObject({ state: 'running' });
});

inAccount("the autoscaler's decrement is known for that, though the cycle's first look comes late", async (account) => {
  const { aws, addGroup, terminate } = account;
  const ids = await addGroup(3);
  const task = taskFor(aws);
  task.settings.launchWaitMs = 10_000;
  const ledger = { ...openLedger(await task.fleet.group('workers'), ids, 'Surge'), surplus: 1 };
  await terminate(ids[0], true);
  await sleep(4 * task.settings.settleMs);

  const { view } = await readGroup({ ...task, scheduledAt: Date.now() }, ledger, {
    mustBeCurrent: true,
    reportsOthers: true,
  });

  expect(view.byOthers.setSize).toBe(false);
});
