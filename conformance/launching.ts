import { type Assumption, needs, NotTried, open, refusalOf } from './assumption';
import type { Scratch } from './scratch';

const REFUSED = /^(ValidationError|UnsupportedOperation)/;

/** In the group's last zone, which it would not choose by itself. Returns the ids. */
async function launch(scratch: Scratch, RequestedCapacity = 1, scaling = scratch.account.scaling): Promise<string[]> {
  const { Instances = [], Errors = [] } = await scaling.launchInstances({
    ...scratch.group,
    RequestedCapacity,
    ClientToken: scratch.name,
    AvailabilityZones: scratch.account.subnets.slice(-1).map(({ zone }) => zone),
  });
  const ids = Instances.flatMap(({ InstanceIds = [] }) => InstanceIds);
  if (ids.length > 0) return ids;
  throw Object.assign(new Error(Errors[0]?.ErrorMessage ?? 'Nothing was launched'), { name: Errors[0]?.ErrorCode });
}

/** Returns the client that may not pass the role of the group's instance profile. */
async function addGroupWithRole(scratch: Scratch) {
  const { passRole } = scratch.account;
  if (!passRole) throw new NotTried('needs --instance-profile and --limited-profile');
  await scratch.addGroup({}, { IamInstanceProfile: { Name: passRole.instanceProfile } });
  return passRole.scaling;
}

export const LAUNCHING: Assumption[] = [
  open('launchRaisesDesired', async (scratch) => {
    await scratch.addGroup();
    const hook = await scratch.addHook('LAUNCHING');
    const [InstanceId = ''] = await launch(scratch);
    await scratch.untilState(InstanceId, (state) => state === 'Pending:Wait');
    if ((await scratch.readSettled()).DesiredCapacity === 1) return 'at-once';
    await scratch.account.scaling.completeLifecycleAction({ ...hook, InstanceId, LifecycleActionResult: 'CONTINUE' });
    await scratch.untilState(InstanceId, (state) => !state?.startsWith('Pending'));
    return (await scratch.readSettled()).DesiredCapacity === 1 ? 'when-in-service' : 'never';
  }),

  open('launchAtMaximum', async (scratch) => {
    await scratch.addGroup({ MaxSize: 1 });
    const launched = launch(scratch, 2);
    if (await refusalOf(launched, REFUSED)) return 'refused';
    if ((await launched).length === 1) return 'launches-what-fits';
    return (await scratch.readSettled()).MaxSize === 2 ? 'raises-maximum' : 'passes-maximum';
  }),

  open('launchWhileSuspended', async (scratch) => {
    await scratch.addGroup();
    await scratch.account.scaling.suspendProcesses({ ...scratch.group, ScalingProcesses: ['Launch'] });
    return (await refusalOf(launch(scratch), REFUSED)) ? 'refused' : 'launches';
  }),

  open('launchNeedsPassRole', async (scratch) => {
    const limited = await addGroupWithRole(scratch);
    return (await refusalOf(launch(scratch, 1, limited), /^(AccessDenied|UnauthorizedOperation)/)) ? 'yes' : 'no';
  }),

  open('resizeNeedsPassRole', async (scratch) => {
    const limited = await addGroupWithRole(scratch);
    const resize = limited.updateAutoScalingGroup({ ...scratch.group, MaxSize: 1 });
    return (await refusalOf(resize, /^AccessDenied/)) ? 'yes' : 'no';
  }),

  open('launchInShiftedZone', needs('a zonal shift')),
  open('failedLaunchToken', needs('a zone without capacity')),

  {
    name: 'launchZone',
    assumed: ['as-named'],
    async trial(scratch) {
      await scratch.addGroup();
      await scratch.addHook('LAUNCHING');
      await launch(scratch);
      const { Instances = [] } = await scratch.readWhen('it is listed', (group) => group.Instances?.length === 1);
      return Instances[0]?.AvailabilityZone === scratch.account.subnets.at(-1)?.zone ? 'as-named' : 'another';
    },
  },

  {
    name: 'repeatedLaunchToken',
    assumed: ['same-instance'],
    async trial(scratch) {
      await scratch.addGroup();
      const [first] = await launch(scratch);
      const [second] = await launch(scratch);
      return first === second ? 'same-instance' : 'launches-again';
    },
  },

  {
    name: 'launchWithWarmPool',
    assumed: ['refused'],
    async trial(scratch) {
      await scratch.addGroup();
      await scratch.account.scaling.putWarmPool({ ...scratch.group, MaxGroupPreparedCapacity: 0 });
      return (await refusalOf(launch(scratch), REFUSED)) ? 'refused' : 'launches';
    },
  },
];
