import { hookStage } from './stage';

export function launchCases(rig) {
  test.concurrent('a launch hook is held until the node is Ready, and abandoned at the timeout', async () => {
    const hook = { transition: 'launch', heartbeatSeconds: 4 };
    const stage = await hookStage(rig, 'launch', { nodes: 0, max: 2, registerMs: Infinity, hook });
    const audit = await stage.audit();
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    const [good, bad] = await stage.until('both wait', () => {
      const actions = rig.sandbox.aws.waitingHooks().filter(({ group }) => group === 'launch');
      return actions.length === 2 && actions;
    });
    await stage.autoscaling('SuspendProcesses', { ScalingProcesses: ['Launch'] });
    const resultOf = async ({ instanceId, token }) => {
      const id = `launch/sandbox/${instanceId}/noderoll-launch/${token}`;
      await stage.started(id);
      return rig.temporal.workflow.getHandle(id).result();
    };

    await stage.heartbeats(good, 3);
    await rig.sandbox.kubelets.register(good.instanceId);

    await resultOf(good);
    await expect(resultOf(bad)).rejects.toMatchObject({
      cause: { message: `Abandoned the launch of ${bad.instanceId}: it has not registered as a Node` },
    });
    expect(stage.completions()).toEqual(['noderoll-launch CONTINUE', 'noderoll-launch ABANDON']);
    expect(rig.sandbox.aws.instance(good.instanceId).lifecycleState).toBe('InService');
    await audit.assert({ desired: { launch: 2 }, live: { launch: 1 }, changed: { launch: ['Launch'] } });
  });

  test.concurrent('a launch into the warm pool awaits no Node', async () => {
    const hook = { transition: 'launch' };
    const stage = await hookStage(rig, 'pool', { nodes: 0, max: 1, registerMs: Infinity, hook });
    const audit = await stage.audit();

    await stage.autoscaling('PutWarmPool', {});

    await stage.until('it rests', () => rig.sandbox.aws.group('pool').warmPool[0]?.lifecycleState === 'Warmed:Stopped');
    expect(stage.completions()).toEqual(['noderoll-launch CONTINUE']);
    await audit.assert();
  });
}
