import { HOUR } from '../../../model/runtime/duration';
import { useTemporal } from '../harness';

const onStage = useTemporal();

/** Starts a cycle whose one node is blocked in mid-drain. */
async function blockedCycle(stage) {
  const [node] = stage.cluster.nodes;
  node.blocked = true;
  const id = await stage.cycle();
  await stage.blocked(id);
  return { node, id, nodeId: stage.idOf(node) };
}

describe("a person's pause of a node", () => {
  test.concurrent(
    "outlasts a change of its cycle's timeout",
    onStage({}, async (stage) => {
      const { id, nodeId } = await blockedCycle(stage);
      await stage.noderoll.pause(nodeId);
      await stage.paused(nodeId);
      await stage.signalled(nodeId, 'amend', () => stage.noderoll.set(id, { timeout: '5h' }));
      expect(await stage.noderoll.status(nodeId)).toMatchObject({ paused: true });

      await stage.noderoll.resume(nodeId);
      const { nodes } = await stage.statusWhen(nodeId, 'it goes on', ({ paused }) => !paused);
      expect((Date.parse(nodes[0].timesOutAt) - Date.now()) / HOUR).toBeCloseTo(5, 1);
    }),
  );

  test.concurrent(
    'outlasts a pause and resume of its cycle',
    onStage({}, async (stage) => {
      const { id, nodeId } = await blockedCycle(stage);
      await stage.noderoll.pause(nodeId);
      await stage.paused(nodeId);
      await stage.signalled(nodeId, 'amend', () => stage.noderoll.pause(id));
      await stage.signalled(nodeId, 'amend', () => stage.noderoll.resume(id));

      expect(await stage.noderoll.status(nodeId)).toMatchObject({ paused: true });
    }),
  );
});

test.concurrent(
  "resuming a node does not lift its cycle's pause",
  onStage({}, async (stage) => {
    const { node, id, nodeId } = await blockedCycle(stage);
    await stage.noderoll.pause(id);
    await stage.paused(id);
    await stage.signal(nodeId, 'resume');
    expect(await stage.noderoll.status(nodeId)).toMatchObject({ paused: true });

    node.blocked = false;
    await stage.noderoll.resume(id);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
  }),
);

describe('while a batch of retirements is still being started', () => {
  /** Eight start at a time. The first has started, the next eight are held, and the tenth waits its turn. */
  async function startSlowly(stage) {
    const [first, ...others] = stage.cluster.nodes;
    for (const node of stage.cluster.nodes) node.blocked = true;
    const releases = others.map((node) => stage.calls.hold('join', node));
    const id = await stage.cycle({ strategy: 'TerminateFirst', concurrency: 10 });
    await stage.blocked(stage.idOf(first));
    return { id, first, last: others.at(-1), release: () => releases.forEach((release) => release()) };
  }

  test.concurrent(
    'a pause reaches those that have started, and no further one starts',
    onStage({ nodes: 10 }, async (stage) => {
      const { id, first, last, release } = await startSlowly(stage);
      await stage.noderoll.pause(id);
      await stage.paused(stage.idOf(first));
      await stage.calls.cancelled('joinRetirements');
      release();
      await stage.paused(id);
      expect(stage.calls.of('isolateNode', last)).toEqual([]);

      await stage.noderoll.resume(id);
      await stage.calls.first('drainNode', last);
    }),
  );

  test.concurrent(
    'an abort reaches those that have started, and no further one starts',
    onStage({ nodes: 10 }, async (stage) => {
      const { id, first, last, release } = await startSlowly(stage);
      await stage.noderoll.abort(id);
      await stage.paused(stage.idOf(first));
      await stage.calls.cancelled('joinRetirements');
      release();

      expect(await stage.ended(id)).toMatchObject({ phase: 'Aborted' });
      expect(stage.calls.of('isolateNode', last)).toEqual([]);
      await stage.until('every node is restored', () => stage.cluster.nodes.every(({ cordoned }) => !cordoned));
    }),
  );
});

test.concurrent(
  'signals that come before the first workflow task apply in the order sent',
  onStage({ worker: false }, async (stage) => {
    const id = await stage.cycle();
    await stage.signal(id, 'resume');
    await stage.signal(id, 'pause');
    await stage.startWorker();

    const status = await stage.statusWhen(id, 'it is paused, or has ended', (each) => each.paused || each.endedAt);
    expect(status).toMatchObject({ paused: true, interventions: [{ action: 'resume' }, { action: 'pause' }] });
  }),
);
