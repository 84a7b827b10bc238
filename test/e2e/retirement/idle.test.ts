import { useRig } from '../../support/rig';

// Waits go idle after 5 s. They then hear of a cancellation only every 10 s, unless they ask.
const rig = useRig({ NODEROLL_IDLE_HEARTBEAT: '10s' });

/** How the activities of this name were scheduled, in order, and how many of them have not ended. */
async function runsOf(id, name) {
  const handle = rig.temporal.workflow.getHandle(id);
  const [{ events }, { raw }] = [await handle.fetchHistory(), await handle.describe()];
  const isNamed = (activity) => activity?.activityType.name === name;
  const scheduled = events.map((event) => event.activityTaskScheduledEventAttributes).filter(isNamed);
  const paces = scheduled.map(({ heartbeatTimeout }) => (Number(heartbeatTimeout.seconds) === 25 ? 'idle' : 'active'));
  return { paces, pending: raw.pendingActivities.filter(isNamed).length };
}

const untilIdle = (stage, id, name) =>
  stage.until(`${name} is idle`, async () => (await runsOf(id, name)).paces.at(-1) === 'idle');

test.concurrent('a blocked drain goes idle, still says why, and is active again once it has evicted', async () => {
  const stage = await rig.stage('wakes');
  const [node] = stage.nodes;
  const unblock = await stage.block(node);
  const { id } = await rig.noderoll.drain(node.name);
  await untilIdle(stage, id, 'drainNode');
  expect((await rig.noderoll.status(id)).nodes).toMatchObject([{ blocked: true }]);

  await unblock();
  expect((await stage.result(id)).phase).toBe('Successful');
  expect((await runsOf(id, 'drainNode')).paces.slice(0, 3)).toEqual(['active', 'idle', 'active']);
});

test.concurrent('a pause stops an idle drain, also before the Node shows it', async () => {
  const stage = await rig.stage('paused');
  const [node] = stage.nodes;
  const unblock = await stage.block(node);
  const { id } = await rig.noderoll.drain(node.name);
  await untilIdle(stage, id, 'drainNode');

  const fence = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH'), 'before');
  await rig.noderoll.pause(id);
  await fence.reached;
  await unblock();
  await stage.until('the drain has ended', async () => (await runsOf(id, 'drainNode')).pending === 0);
  // A blocked drain sends an eviction now and then, which the budget refuses.
  expect(stage.evictions().filter(({ status }) => status !== 429)).toEqual([]);

  fence.release();
  await rig.noderoll.resume(id);
  expect((await stage.result(id)).phase).toBe('Successful');
});

test.concurrent(
  'an idle wait for a protected node leaves the cordon, which has an undo, to an active one',
  async () => {
    const stage = await rig.stage('protected');
    const [node] = stage.nodes;
    const protect = (value) =>
      stage.patchNode(node, { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': value } } });
    await protect('true');
    const { id } = await rig.noderoll.drain(node.name);
    await untilIdle(stage, id, 'isolateNode');

    const cordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH'), 'before');
    await protect(null);
    await cordon.reached;
    expect((await runsOf(id, 'isolateNode')).paces.slice(0, 3)).toEqual(['active', 'idle', 'active']);
    cordon.release();
    expect((await stage.result(id)).phase).toBe('Successful');
  },
);
