import { useRig } from '../support/rig';

const rig = useRig();

test.concurrent('replaces every node within its budgets, raising capacity once', async () => {
  const stage = await rig.stage('plain', { nodes: 5 });
  await stage.addApp('web', { replicas: 8 });
  await rig.sandbox.addStatefulSet({ ...stage.here, name: 'db', replicas: 2 });
  await rig.sandbox.addDaemonSet({ ...stage.here, name: 'logs' });
  const audit = await stage.audit();

  const result = await stage.cycle({ concurrency: 2 });

  expect(result).toMatchObject({ phase: 'Successful', progress: { done: 5, total: 5 }, notes: [] });
  expect(stage.nodes.filter(stage.isRunning)).toEqual([]);
  expect(stage.awsCalls('SetDesiredCapacity').map(({ params }) => params.DesiredCapacity)).toEqual([7]);
  const terminations = stage.awsCalls('TerminateInstanceInAutoScalingGroup');
  expect(terminations.filter(({ params }) => params.ShouldDecrementDesiredCapacity)).toHaveLength(2);
  await audit.assert();
});
