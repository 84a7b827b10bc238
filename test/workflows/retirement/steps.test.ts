import { useTemporal } from '../harness';

const onStage = useTemporal();

test.concurrent(
  'a retirement cordons, drains, terminates and deletes the Node, in that order',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    const { id } = await stage.noderoll.retire(node.name);

    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
    const steps = ['isolateNode', 'drainNode', 'waitForVolumes', 'terminateInstance', 'deleteNode'];
    expect(stage.calls.all.map(({ name }) => name).filter((name) => steps.includes(name))).toEqual(steps);
    expect(node).toMatchObject({ gone: true, exists: false, balancer: 'drained' });
  }),
);

test.concurrent(
  'a refused termination fails the retirement, and restores the node',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    stage.calls.refuseOnce('terminateInstance');
    const { id } = await stage.noderoll.retire(node.name);

    expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', message: 'terminateInstance was refused' });
    expect(node).toMatchObject({ gone: false, cordoned: false, balancer: 'serving' });
  }),
);

test.concurrent(
  'another worker carries on with a drain that is under way',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    const release = stage.calls.hold('drainNode');
    const id = await stage.hook(node);
    await stage.calls.first('drainNode');
    await stage.stopWorker();
    release();
    await stage.startWorker();

    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
    expect(stage.calls.of('completeHooks')).toMatchObject([{ args: [{ result: 'CONTINUE' }] }]);
  }),
);
