import { HOUR, SECOND } from '../../../model/runtime/duration';
import { CHECK, useTemporal } from '../harness';

const onStage = useTemporal();

/** Each keeps a node from its drain for good, and then gives it a deadline. */
const WAITS = {
  'force, on a check that does not pass': async (stage, node, within) => {
    node.checksPass = false;
    const id = await stage.cycle({}, { preTerminationChecks: [CHECK] });
    await stage.calls.first('awaitHealthCheck');
    await stage.noderoll.force(id, node.name, { reason: 'stuck', within });
    return id;
  },
  'a termination grace period, on a check that does not pass': (stage, node, terminationGracePeriod) => {
    node.checksPass = false;
    return stage.cycle({ terminationGracePeriod }, { preTerminationChecks: [CHECK] });
  },
  'force, on connections that have to end first': async (stage, node, within) => {
    node.connectionsEnd = false;
    const { id } = await stage.noderoll.retire(node.name);
    await stage.calls.first('deregisterTargets');
    await stage.noderoll.force(id, node.name, { reason: 'stuck', within });
    return id;
  },
};

describe.each(Object.entries(WAITS))('%s', (_, start) => {
  const settings = { deregister: 'before' };

  test.concurrent(
    "begins the drain at once if the pods' grace no longer fits",
    onStage({ settings }, async (stage) => {
      const [node] = stage.cluster.nodes;
      node.pod.graceMs = HOUR;
      await start(stage, node, '10s');

      await stage.until('the pod is stopped, or the node has gone', () => node.pod.stopped || node.gone);
      expect(stage.calls.of('drainNode')[0]?.args[0]).toMatchObject({ deleteBy: expect.any(Number) });
    }),
  );

  test.concurrent(
    "begins the drain when only the pods' grace is left",
    onStage({ settings }, async (stage) => {
      const [node] = stage.cluster.nodes;
      node.pod.graceMs = HOUR;
      const before = Date.now();
      await start(stage, node, '1h2s');

      const { args } = await stage.calls.first('drainNode');
      expect(args[0].deleteBy).toBeGreaterThanOrEqual(before + HOUR + 2 * SECOND);
    }),
  );
});

test.concurrent(
  'a distant deadline leaves a check its time',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    node.checksPass = false;
    const id = await stage.cycle({ terminationGracePeriod: '1h' }, { preTerminationChecks: [CHECK] });
    await stage.blocked(id);
    expect(stage.calls.of('drainNode')).toEqual([]);

    node.checksPass = true;
    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent(
  "a hook stops waiting for a drain slot when only its pods' grace is left",
  onStage({ nodes: 2, settings: { maxDrainConcurrency: 1 } }, async (stage) => {
    const [first, second] = stage.cluster.nodes;
    first.blocked = true;
    second.pod.graceMs = HOUR;
    await stage.blocked(await stage.hook(first));
    const id = await stage.hook(second, { withinMs: 2 * HOUR });
    await stage.statusWhen(id, 'it is queued', ({ phase }) => phase === 'Queued');
    await stage.noderoll.force(id, second.name, { reason: 'stuck', within: '1h2s' });

    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
    expect(second.pod.stopped).toBeDefined();
  }),
);

describe('when a deadline cuts short the drain of a node with a member of etcd', () => {
  async function cutShort(stage, etcdHealthy) {
    const [node] = stage.cluster.nodes;
    node.hostsEtcd = true;
    stage.calls.hold('drainNode');
    const { id } = await stage.noderoll.retire(node.name, { terminationGracePeriod: '5s' });
    await stage.calls.first('drainNode');
    stage.cluster.etcdHealthy = etcdHealthy;
    await stage.until('the node has gone, or is restored', () => node.gone || !node.cordoned);
    return { node, id };
  }

  test.concurrent(
    'the node is restored if etcd has become unhealthy',
    onStage({}, async (stage) => {
      const { node, id } = await cutShort(stage, false);
      expect(node).toMatchObject({ gone: false, balancer: 'serving' });
      expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('etcd') });
    }),
  );

  test.concurrent(
    'the node is terminated if etcd is still healthy',
    onStage({}, async (stage) => expect((await cutShort(stage, true)).node.gone).toBe(true)),
  );
});

describe('a wait before the cordon', () => {
  async function waitThenCordon(stage, options) {
    const [node] = stage.cluster.nodes;
    Object.assign(node, { hostsEtcd: true, blocked: true });
    stage.cluster.etcdHealthy = false;
    const { id } = await stage.noderoll.retire(node.name, options);
    await stage.blocked(id);
    stage.cluster.etcdHealthy = true;
    const waitEndedAt = Date.now();
    await stage.calls.first('drainNode');
    return { waitEndedAt, ...(await stage.noderoll.status(id)).nodes[0] };
  }

  test.concurrent(
    'does not use up the timeout',
    onStage({}, async (stage) => {
      const { waitEndedAt, timesOutAt } = await waitThenCordon(stage, { timeout: '1h' });
      expect(Date.parse(timesOutAt)).toBeGreaterThanOrEqual(waitEndedAt + HOUR);
    }),
  );

  test.concurrent(
    'does not use up the termination grace period',
    onStage({}, async (stage) => {
      const { waitEndedAt, deadline } = await waitThenCordon(stage, { terminationGracePeriod: '1h' });
      expect(Date.parse(deadline)).toBeGreaterThanOrEqual(waitEndedAt + HOUR);
      expect(stage.calls.of('drainNode').at(-1).args[0].deleteBy).toBe(Date.parse(deadline));
    }),
  );

  test.concurrent.each(['timeout', 'terminationGracePeriod'])('is bounded by the length of the %s', (option) =>
    onStage({}, async (stage) => {
      const [node] = stage.cluster.nodes;
      node.hostsEtcd = true;
      stage.cluster.etcdHealthy = false;
      const { id } = await stage.noderoll.retire(node.name, { [option]: '1s' });

      expect(await stage.ended(id)).toMatchObject({ phase: 'Failed' });
      expect([node.gone, stage.calls.of('isolateNode')]).toEqual([false, []]);
    })(),
  );
});
