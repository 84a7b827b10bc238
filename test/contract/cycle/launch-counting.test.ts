import { launchInZones } from '../../../activities/cycle/launch';
import { sleep } from '../../../activities/runtime/time';
import { SWITCHES } from '../../../sandbox/aws';
import { inAccount, workers } from '../sandbox/aws-account';
import { taskFor } from './task';

const LAUNCH = { ...workers, ScalingProcesses: ['Launch'] };

/** A group of three that fills no empty place by itself, and a launch of two into it. */
async function prepare({ aws, scaling, addGroup }, launchRaisesDesired) {
  const instances = await addGroup(3, { MaxSize: 9 });
  aws.setSwitches({ launchRaisesDesired, launchWhileSuspended: 'launches' });
  aws.setTimings({ bootMs: 500 });
  await scaling.suspendProcesses(LAUNCH);
  const desired = () => aws.group('workers').desired;

  /** What the ledger has, if it is read now. */
  function book() {
    const known = instances.filter((id) => aws.instance(id).lifecycleState === 'InService');
    const size = { min: 0, max: 9, desired: desired(), live: known.length, at: Date.now() };
    const launch = { group: 'workers', zones: ['us-east-1c', 'us-east-1b'], serial: 1, startedAt: 1, size, known };
    const changes = { surplus: 0, desired: size.desired, at: 1, terminateSuspended: true };
    return (attempt = 1) => launchInZones(taskFor(aws, { attempt }), launch, changes);
  }

  /** Makes a change after the launch's read of the group, and before its calls. */
  async function launchBeside(change) {
    const suspension = aws.faults.hold(({ action }) => action === 'SuspendProcesses', 'before');
    const launching = book()();
    await suspension.reached;
    await change();
    suspension.release();
    await launching;
  }

  return { first: instances[0], desired, book, launchBeside };
}

const dies = ({ terminate }, id) => terminate(id, false);
const isScaledDown = ({ terminate }, id) => terminate(id, true);
const shrinks = ({ resize, settled }) => resize(1).then(() => settled(1));

describe.each(SWITCHES.launchRaisesDesired)('if AWS counts a launch %s, it is added to what is left', (counted) => {
  for (const [what, change, expected] of [
    ['an instance dies', dies, 5],
    ['an instance is scaled down', isScaledDown, 4],
    ['a smaller size is set', shrinks, 3],
  ]) {
    inAccount(`when ${what} just before it`, async (account) => {
      const { first, desired, launchBeside } = await prepare(account, counted);
      await launchBeside(() => change(account, first));
      expect(desired()).toBe(expected);
    });

    inAccount(`when ${what} after an attempt that was counted`, async (account) => {
      const { first, desired, book } = await prepare(account, counted);
      const launch = book();
      await launch();
      await account.settled(5);
      await change(account, first);
      const left = desired();

      await launch(2);

      expect(desired()).toBe(left);
    });
  }

  inAccount('when it is raised after an attempt that launched nothing', async (account) => {
    const { desired, book } = await prepare(account, counted);
    const launch = book();
    await account.resize(4);
    await launch(2);
    expect(desired()).toBe(6);
  });

  inAccount('when a place was empty already', async (account) => {
    const { first, desired, book } = await prepare(account, counted);
    await dies(account, first);
    await book()();
    expect(desired()).toBe(5);
  });

  inAccount('when the autoscaler gives up on capacity that never launched', async (account) => {
    const { desired, launchBeside } = await prepare(account, counted);
    await account.resize(6);
    await launchBeside(() => account.resize(3));
    expect(desired()).toBe(5);
  });

  inAccount('when a scale-in that was due begins', async (account) => {
    const { desired, launchBeside } = await prepare(account, counted);
    account.aws.setTimings({ scaleInMs: 1000 });
    await account.resize(2);
    await launchBeside(() => account.settled(2));
    expect(desired()).toBe(4);
  });

  inAccount('when an instance dies that was once in Standby', async (account) => {
    const { scaling, reaches, aws } = account;
    const { first, desired, launchBeside } = await prepare(account, counted);
    await scaling.enterStandby({ ...workers, InstanceIds: [first], ShouldDecrementDesiredCapacity: true });
    await reaches(first, 'Standby');
    await scaling.resumeProcesses(LAUNCH);
    await scaling.exitStandby({ ...workers, InstanceIds: [first] });
    await scaling.suspendProcesses(LAUNCH);
    await reaches(first, 'InService');
    // Longer than the allowance for clocks that differ.
    await sleep(3 * taskFor(aws).settings.settleMs);
    await launchBeside(() => dies(account, first));
    expect(desired()).toBe(5);
  });
});

inAccount('a retry does not count again an instance that it launched, and that has died since', async (account) => {
  const { desired, book } = await prepare(account, 'at-once');
  const launch = book();
  const { instances } = await launch();
  await account.settled(5);
  for (const { instanceId } of instances) await dies(account, instanceId);
  await account.settled(3);
  await account.resize(6);

  await launch(2);

  expect(desired()).toBe(6);
});
