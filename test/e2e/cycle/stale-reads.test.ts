import { useRig } from '../../support/rig';

// A worker asks about several groups in one call, so these lags would reach any other test that shared the rig.
const rig = useRig();
/** Well over the workers' settling time. */
const LAG_MS = 3000;

/** Starts a cycle, and makes every read of its group lag from just before the first such call. */
async function lagFrom(action, name, { nodes = 2, ...options }, meanwhile) {
  const stage = await rig.stage(name, { nodes, zones: ['us-east-1a'] });
  await stage.addApp('web');
  const audit = await stage.audit();
  const write = rig.sandbox.aws.faults.hold(stage.awsCall(action), 'before');
  const id = await stage.start(options);
  await write.reached;

  await meanwhile({ stage, id });
  rig.sandbox.aws.lagReads((call) => (stage.awsCall(call.action)(call) ? LAG_MS : undefined));
  write.release();
  return { stage, audit, result: await stage.result(id) };
}

test.concurrent.each([
  ['the raise gives the whole surplus back', 'SetDesiredCapacity', 'Surge'],
  ['a detach attaches every instance again', 'DetachInstances', 'Detach'],
])('an abort just after %s', async (_, action, strategy) => {
  const options = { strategy, nodes: 1 };
  const abort = ({ id }) => rig.noderoll.abort(id);
  const { stage, audit, result } = await lagFrom(action, strategy.toLowerCase(), options, abort);

  expect(result).toMatchObject({ phase: 'Aborted', notes: [] });
  await audit.assert();
  expect(stage.nodes.every(stage.isRunning)).toBe(true);
});

test.concurrent('a cycle ends at its first size, though the reply to its decrement is lost', async () => {
  const loseReply = async ({ stage }) =>
    rig.sandbox.aws.faults.inject('lost-reply', stage.awsCall('TerminateInstanceInAutoScalingGroup'), { times: 1 });
  const { stage, audit, result } = await lagFrom('SetDesiredCapacity', 'whole', { nodes: 1 }, loseReply);

  expect(result).toMatchObject({ phase: 'Successful', notes: [] });
  expect(stage.awsCalls('TerminateInstanceInAutoScalingGroup')).toHaveLength(1);
  await audit.assert();
});
