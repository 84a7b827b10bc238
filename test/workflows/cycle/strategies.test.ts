import { useTemporal } from '../harness';

const onStage = useTemporal();

describe.each(['Surge', 'Detach', 'TerminateFirst'])('%s', (strategy) => {
  test.concurrent(
    'replaces every node, and leaves desired capacity as it was',
    onStage({ nodes: 2 }, async (stage) => {
      const { cluster } = stage;
      expect(await stage.ended(await stage.cycle({ strategy }))).toMatchObject({ phase: 'Successful' });
      expect(cluster.live.map(({ name }) => name)).toEqual(['node-3', 'node-4']);
      expect(cluster).toMatchObject({ desired: 2, claimed: false });
    }),
  );

  test.concurrent(
    'an abort in mid-drain keeps the node, and gives its replacement back',
    onStage({}, async (stage) => {
      const { cluster } = stage;
      const [node] = cluster.nodes;
      node.blocked = true;
      const id = await stage.cycle({ strategy });
      await stage.blocked(id);
      await stage.noderoll.abort(id);

      expect(await stage.ended(id)).toMatchObject({ phase: 'Aborted' });
      expect(cluster.live).toMatchObject([{ name: node.name, cordoned: false, tainted: false }]);
      expect(cluster).toMatchObject({ desired: 1, claimed: false });
    }),
  );
});

test.concurrent(
  'Detach asks again for a replacement that the autoscaler has removed',
  onStage({}, async (stage) => {
    const { cluster } = stage;
    cluster.launchesWith = { ready: false };
    const id = await stage.cycle({ strategy: 'Detach' });
    await stage.until('the replacement is shielded', () => cluster.nodes[1]?.shielded);

    cluster.launchesWith = {};
    cluster.move(cluster.nodes[1], 'Terminated', -1);

    expect(await stage.ended(id)).toMatchObject({
      phase: 'Successful',
      notes: [expect.stringMatching(/asked for again/)],
    });
    expect(cluster.desired).toBe(1);
  }),
);
