import { hookStage, isBlocked, noticeOf } from './stage';

const HOUR = 3600_000;

export function interruptionCases(rig) {
  test.concurrent('hooks, spot notices and state changes, in any order and twice over, make one drain', async () => {
    const stage = await hookStage(rig, 'mixed', { nodes: 3 });
    await stage.addHook({ name: 'second' });
    const { aws } = rig.sandbox;
    const [first, second] = stage.nodes;
    const lifts = await Promise.all([stage.block(first, 'one'), stage.block(second, 'two')]);
    const audit = await stage.audit();
    const delivery = { queue: stage.queue };
    const warn = ({ instanceId }) => {
      aws.stateChange(instanceId, 'shutting-down', delivery);
      aws.spotInterruption(instanceId, delivery);
    };

    warn(first);
    await stage.statusOf(first, isBlocked);
    const actions = [await stage.fire(first), await stage.fire(second)];
    await stage.statusOf(second, isBlocked);
    const repeatAll = async () => {
      for (const node of [first, second]) warn(node);
      for (const action of actions) await stage.send(noticeOf(action));
      for (const node of [first, second]) await stage.consumed(node.instanceId);
    };
    await repeatAll();
    const runs = () => Promise.all([first, second].map(async (n) => (await stage.describe(stage.idOf(n))).runId));
    const before = await runs();
    await Promise.all(lifts.map((lift) => lift()));
    for (const node of [first, second]) expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    await repeatAll();

    expect(await runs()).toEqual(before);
    const each = ['noderoll-terminate CONTINUE', 'second CONTINUE'];
    expect(stage.completions().sort()).toEqual([...each, ...each].sort());
    expect(Object.values((await audit.assert({ desired: { mixed: 1 } })).evictions)).toEqual([1, 1]);
  });

  test.concurrent('a spot notice for an instance that is still booting cordons its node when it joins', async () => {
    const stage = await hookStage(rig, 'booting', { nodes: 1, max: 2, hook: null });
    const { aws } = rig.sandbox;
    aws.bootTime('booting', 2000);
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    const { id } = await stage.until('a launch', () =>
      aws.group('booting').instances.find((each) => each.id !== stage.nodes[0].instanceId),
    );
    const node = { instanceId: id, name: aws.instance(id).privateDnsName };

    aws.spotInterruption(id, { queue: stage.queue });
    await stage.consumed(id);

    expect(await stage.describe(stage.idOf(node))).toBeDefined();
    await stage.until('it is cordoned', () => stage.isCordoned(node));
    aws.crash(id);
    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
  });

  test.concurrent('a health event replaces all its nodes, capacity first, once the group is free', async () => {
    const stage = await hookStage(rig, 'health', { nodes: 3, hook: null });
    const [cycled, ...warned] = stage.nodes;
    const lift = await stage.block(cycled);
    const audit = await stage.audit();
    const id = await stage.start({ nodes: [cycled.name] });
    await stage.blocked(id);

    const ids = warned.map(({ instanceId }) => instanceId);
    rig.sandbox.aws.scheduledMaintenance(ids, new Date(Date.now() + 24 * HOUR), { queue: stage.queue });
    for (const instanceId of ids) {
      await stage.started(`replace/sandbox/${instanceId}`);
      await stage.until('it waits', async () =>
        (await stage.historyOf(`replace/sandbox/${instanceId}`)).includes('progress'),
      );
    }
    await lift();

    for (const { instanceId, name } of warned) {
      expect(await rig.temporal.workflow.getHandle(`replace/sandbox/${instanceId}`).result()).toBe(`${name} has left`);
    }
    const cycles = await rig.noderoll.list({ kind: 'cycle', group: 'health' });
    expect(cycles.filter(({ phase }) => phase === 'Failed')).toEqual([]);
    expect((await audit.assert()).replaced).toHaveLength(3);
  });

  test.concurrent('maintenance that is near, or draws near with no replacement, just drains', async () => {
    const stage = await hookStage(rig, 'near', { nodes: 3, hook: null });
    const { aws } = rig.sandbox;
    const [now, soon] = stage.nodes;
    await Promise.all(
      [now, soon].map((node, at) => rig.sandbox.addPod({ ...stage.here, name: `p${at}`, on: node.name })),
    );
    const audit = await stage.audit();
    aws.noCapacity('near');

    aws.scheduledMaintenance([now.instanceId], new Date(Date.now() + HOUR / 4), { queue: stage.queue });
    aws.scheduledMaintenance([soon.instanceId], new Date(Date.now() + HOUR / 2 + 7000), { queue: stage.queue });

    for (const node of [now, soon]) {
      expect(await stage.retired(node)).toMatchObject({ phase: 'Successful', causes: ['scheduled maintenance'] });
    }
    expect(stage.pods()).toEqual([]);
    expect(await stage.describe(`cycle/sandbox/replace-${now.instanceId}`)).toBeUndefined();
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 3 });
    await rig.noderoll.abort(`cycle/sandbox/replace-${soon.instanceId}`);
    expect(await stage.result(`cycle/sandbox/replace-${soon.instanceId}`)).toMatchObject({ phase: 'Aborted' });
    await audit.assert({ cordoned: [now.name, soon.name], capacityDip: { near: 2 } });
  });

  test.concurrent("cancelled maintenance stops its drain and lifts its cordon, but nobody else's", async () => {
    const stage = await hookStage(rig, 'off', { nodes: 3, hook: null });
    const [drained, draining, theirs] = stage.nodes;
    await stage.block(draining);
    await stage.patchNode(theirs, { spec: { unschedulable: true } });
    await stage.until('it shows', () => stage.isCordoned(theirs));
    const audit = await stage.audit();
    const ids = stage.nodes.map(({ instanceId }) => instanceId);
    const event = rig.sandbox.aws.scheduledMaintenance(ids, new Date(Date.now() + HOUR / 4), { queue: stage.queue });
    await Promise.all([stage.retired(drained), stage.retired(theirs), stage.statusOf(draining, isBlocked)]);

    event.cancel();

    await stage.until('both are uncordoned', () => !stage.isCordoned(drained) && !stage.isCordoned(draining));
    await Promise.all(ids.map((id) => rig.temporal.workflow.getHandle(`maintenance/sandbox/${id}`).result()));
    expect((await audit.assert({ capacityDip: { off: 3 } })).evictions).toEqual({});
  });

  test.concurrent(
    'a state change that is true deletes the Node; a false one, or a rebalance, does nothing',
    async () => {
      const stage = await hookStage(rig, 'state', { hook: null });
      const { aws } = rig.sandbox;
      const [dead, alive] = stage.nodes;
      const audit = await stage.audit();

      aws.stateChange(alive.instanceId, 'stopping', { queue: stage.queue });
      aws.rebalanceRecommendation(alive.instanceId, { queue: stage.queue });
      aws.crash(dead.instanceId);
      aws.stateChange(dead.instanceId, 'terminated', { queue: stage.queue });

      expect(await stage.retired(dead)).toMatchObject({ phase: 'Successful', causes: ['instance stopping'] });
      await stage.consumed(alive.instanceId);
      expect(await stage.describe(stage.idOf(alive))).toBeUndefined();
      await audit.assert({ capacityDip: { state: 1 } });
    },
  );
}
