import { hookStage, only } from './stage';

export function cycleCases(rig) {
  /** A cycle of one node, whose drain is blocked. */
  async function blockedCycle(name, group = {}) {
    const stage = await hookStage(rig, name, { nodes: 1, ...group });
    const [node] = stage.nodes;
    const lift = await stage.block(node, 'held', { graceSeconds: 1 });
    const audit = await stage.audit();
    const id = await stage.start();
    await stage.blocked(id);
    return { stage, node, lift, audit, id };
  }

  test.concurrent('a cycle of a group with a hook drains each node once, and completes each hook', async () => {
    const stage = await hookStage(rig, 'hooked');
    await stage.addApp('web', { replicas: 3 });
    const audit = await stage.audit();

    expect(await stage.cycle()).toMatchObject({ phase: 'Successful', notes: [] });

    for (const node of stage.nodes) {
      const history = await stage.historyOf(stage.idOf(node));
      expect(only('drainNode', history)).toHaveLength(1);
      const afterwards = history.slice(history.indexOf('terminateInstance') + 1);
      expect(afterwards.filter((name) => !/join|progress|waitUntilGone/.test(name))).toEqual([
        'completeHooks',
        'deleteNode',
      ]);
    }
    expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE', 'noderoll-terminate CONTINUE']);
    await audit.assert();
  });

  test.concurrent.each([
    ['running', false],
    ['paused', true],
  ])('a scale-in takes a node from a %s cycle, which ends cleanly', async (name, paused) => {
    const { stage, node, lift, audit, id } = await blockedCycle(`scale-${name}`);
    if (paused) await rig.noderoll.pause(id).then(() => stage.statusWhen(id, (status) => status.paused));

    await stage.fire(node);
    await stage.statusOf(node, ({ causes }) => causes.length === 2);
    await lift();

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    if (paused) await rig.noderoll.resume(id).catch(() => undefined);
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    expect(stage.completions(node)).toEqual(['noderoll-terminate CONTINUE']);
    await audit.assert();
  });

  test.concurrent.each([
    ['running', false],
    ['paused', true],
  ])('a spot notice takes a node from a %s cycle, which ends cleanly', async (name, paused) => {
    const { stage, node, lift, audit, id } = await blockedCycle(`spot-${name}`, { hook: null });
    if (paused) await rig.noderoll.pause(id).then(() => stage.statusWhen(id, (status) => status.paused));

    rig.sandbox.aws.spotInterruption(node.instanceId, { queue: stage.queue });
    await stage.statusOf(node, ({ nodes }) => nodes[0].deadline);
    await lift();
    await stage.statusOf(node, ({ phase }) => phase === 'Terminating');
    rig.sandbox.aws.crash(node.instanceId);

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    if (paused) await rig.noderoll.resume(id).catch(() => undefined);
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await audit.assert();
  });

  test.concurrent('a hook that arrives as an aborted cycle uncordons the node still gets it drained', async () => {
    const { stage, node, lift, audit, id } = await blockedCycle('race');
    const uncordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH', '"unschedulable":false'), 'before');
    await rig.noderoll.abort(id);
    await uncordon.reached;

    await stage.fire(node, false);
    await stage.statusOf(node, ({ causes }) => causes.includes('lifecycle hook noderoll-terminate'));
    uncordon.release();
    await lift();

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    expect(await stage.result(id)).toMatchObject({ phase: 'Aborted' });
    expect(stage.completions(node)).toEqual(['noderoll-terminate CONTINUE']);
    expect(stage.evictions()).not.toEqual([]);
    await audit.assert({ capacityDip: { race: 1 } });
  });
}
