import { hookStage, isBlocked } from './stage';

/** It needs a worker that is running, and leaves Temporal up again. */
export function withoutTemporalCases(rig) {
  test('without Temporal, a worker drains the nodes whose deadline is near, and the workflows take over', async () => {
    const { aws, proxy, temporal } = rig.sandbox;
    // The hook's global limit is 100 times its timeout, and so under seven minutes away.
    const stage = await hookStage(rig, 'alone', { nodes: 4, hook: { heartbeatSeconds: 4 } });
    const [spot, held, hooked] = stage.nodes;
    await rig.sandbox.addTargetGroup({ name: 'alone', nodes: [spot] });
    await Promise.all(
      [spot, hooked].map((node, at) => rig.sandbox.addPod({ ...stage.here, name: `job-${at}`, on: node.name })),
    );
    const lift = await stage.block(held);
    const audit = await stage.audit();
    const isEmpty = ({ name }) => stage.pods().every(({ spec }) => spec.nodeName !== name);
    const { id } = await rig.noderoll.drain(held.name);
    await stage.statusWhen(id, isBlocked);
    await rig.noderoll.pause(id);
    await stage.statusWhen(id, ({ paused }) => paused);

    await temporal.stop();
    try {
      for (const { instanceId } of [spot, held]) aws.spotInterruption(instanceId, { queue: stage.queue });
      await stage.fire(hooked);
      await rig.sandbox.until('both are empty', () => isEmpty(spot) && isEmpty(hooked), { timeoutMs: 45_000 });
      await stage.until('it has left its target group', () => aws.targets().every((t) => t.id !== spot.instanceId));
      expect(isEmpty(held)).toBe(false);
      await lift();
      await stage.until('the paused node is empty too', () => isEmpty(held));
    } finally {
      await temporal.start();
    }

    const deletions = proxy.calls.filter(({ method, path }) => method === 'DELETE' && path.includes('/alone/pods/'));
    expect(deletions).toEqual([]);
    for (const node of [spot, held]) {
      await stage.statusOf(node, ({ phase }) => phase === 'Terminating');
      await stage.scaleIn(node.instanceId);
    }
    for (const node of [spot, held, hooked]) expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    await audit.assert({ desired: { alone: 1 } });
  });
}
