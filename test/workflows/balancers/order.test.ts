import { useTemporal } from '../harness';

const onStage = useTemporal();

const BEGINNINGS = {
  'a retire': async (stage, node) => (await stage.noderoll.retire(node.name)).id,
  'a hook': (stage, node) => stage.hook(node),
};

describe.each(Object.entries(BEGINNINGS))('in %s', (_, begin) => {
  test.concurrent(
    'a node that serves only its own pods keeps them until it has left its load balancers',
    onStage({}, async (stage) => {
      const [node] = stage.cluster.nodes;
      Object.assign(node, { servesOwnPods: true, connectionsEnd: false });
      const id = await begin(stage, node);
      await stage.statusWhen(id, 'it deregisters', ({ phase }) => phase === 'Deregistering');
      expect(stage.calls.of('drainNode')).toEqual([]);
      node.connectionsEnd = true;

      expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
      expect(stage.calls.of('findTargets')).toHaveLength(1);
    }),
  );

  for (const [which, servesOwnPods, settings] of [
    ['any other node', false, {}],
    ['such a node under --deregister alongside', true, { deregister: 'alongside' }],
  ]) {
    test.concurrent(
      `${which} is drained meanwhile`,
      onStage({ settings }, async (stage) => {
        const [node] = stage.cluster.nodes;
        Object.assign(node, { servesOwnPods, connectionsEnd: false });
        const id = await begin(stage, node);
        await stage.until('its pod has stopped', () => node.pod.stopped);
        node.connectionsEnd = true;

        expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
        expect(stage.calls.of('findTargets')).toHaveLength(1);
      }),
    );
  }
});

test.concurrent(
  'a spot node that is empty at its deadline, but still deregistering, is a success with a note',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    Object.assign(node, { servesOwnPods: true, connectionsEnd: false });
    const id = await stage.join(node, { kind: 'interruption', id: 'spot', goal: 'leave', deadline: Date.now() + 8000 });
    await stage.calls.first('waitUntilGone');
    stage.cluster.move(node, 'Terminated');

    expect(await stage.ended(id)).toMatchObject({
      phase: 'Successful',
      notes: [expect.stringContaining('was empty, but the deadline came before it had left its load balancers')],
    });
  }),
);
