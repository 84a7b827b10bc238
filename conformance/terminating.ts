import { type Assumption, NotTried, open, refusalOf } from './assumption';
import type { Scratch } from './scratch';

const BUSY = /^ScalingActivityInProgress/;
const REFUSED = /^(ScalingActivityInProgress|ValidationError)/;

function terminate({ account }: Scratch, InstanceId: string) {
  return account.scaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
}

async function isStillRunning(scratch: Scratch, id: string): Promise<boolean> {
  await scratch.settle();
  const { Reservations } = await scratch.account.ec2.describeInstances({ InstanceIds: [id] });
  return Reservations?.[0]?.Instances?.[0]?.State?.Name === 'running';
}

export const TERMINATING: Assumption[] = [
  open('terminateRefusedUntil', async (scratch) => {
    await scratch.addGroup();
    await scratch.addHook('LAUNCHING');
    await scratch.account.scaling.setDesiredCapacity({ ...scratch.group, DesiredCapacity: 1 });
    const { InstanceId = '', LifecycleState } = await scratch.until(
      'it has launched',
      async () => (await scratch.readOnce())?.Instances?.[0],
    );
    if (!(await refusalOf(terminate(scratch, InstanceId), BUSY))) {
      if (LifecycleState === 'Pending') return 'launched';
      throw new NotTried('the instance had reached its hook before it was first listed');
    }
    await scratch.untilState(InstanceId, (state) => state === 'Pending:Wait');
    return (await refusalOf(terminate(scratch, InstanceId), BUSY)) ? 'in-service' : 'hook';
  }),

  open('terminateWhileSuspended', async (scratch) => {
    await scratch.addGroup();
    const [id = ''] = await scratch.fill(1);
    await scratch.account.scaling.suspendProcesses({ ...scratch.group, ScalingProcesses: ['Terminate'] });
    if (await refusalOf(terminate(scratch, id), REFUSED)) return 'refused';
    return (await isStillRunning(scratch, id)) ? 'waits' : 'terminates';
  }),

  open('repeatedTerminate', async (scratch) => {
    await scratch.addGroup();
    await scratch.addHook('TERMINATING');
    const [id = ''] = await scratch.fill(2);
    await terminate(scratch, id);
    if (await refusalOf(terminate(scratch, id), REFUSED)) return 'refused';
    return (await scratch.readSettled()).DesiredCapacity === 0 ? 'decrements-again' : 'ignored';
  }),

  {
    name: 'terminateProtected',
    assumed: ['terminates'],
    async trial(scratch) {
      await scratch.addGroup({ NewInstancesProtectedFromScaleIn: true });
      const [id = ''] = await scratch.fill(1);
      if (await refusalOf(terminate(scratch, id), REFUSED)) return 'refused';
      return (await isStillRunning(scratch, id)) ? 'waits' : 'terminates';
    },
  },

  {
    name: 'detachThenAttach',
    assumed: ['raises-desired'],
    async trial(scratch) {
      const { scaling } = scratch.account;
      await scratch.addGroup();
      const [id = ''] = await scratch.fill(1);
      await scaling.detachInstances({ ...scratch.group, InstanceIds: [id], ShouldDecrementDesiredCapacity: false });
      await scratch.untilState(id, (state) => state === undefined);
      await scaling.attachInstances({ ...scratch.group, InstanceIds: [id] });
      return (await scratch.readSettled()).DesiredCapacity === 2 ? 'raises-desired' : 'keeps-desired';
    },
  },

  {
    name: 'heartbeatWithoutAction',
    assumed: ['no-active-action'],
    async trial(scratch) {
      await scratch.addGroup();
      const hook = await scratch.addHook('TERMINATING');
      const [InstanceId] = await scratch.fill(1);
      const heartbeat = scratch.account.scaling.recordLifecycleActionHeartbeat({ ...hook, InstanceId });
      const { message = 'accepted' } = (await refusalOf(heartbeat, /^ValidationError/)) ?? {};
      return message.startsWith('No active Lifecycle Action found') ? 'no-active-action' : message;
    },
  },
];
