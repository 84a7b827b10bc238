import { useTemporal } from '../harness';

const onStage = useTemporal();

test.concurrent(
  'no node starts in the turn in which a gate fails',
  onStage({ nodes: 2 }, async (stage) => {
    const [first, second] = stage.cluster.nodes;
    first.workloads = [{ uid: 'web', title: 'ReplicaSet shop/web', ready: 1, readyHere: 1 }];
    const id = await stage.cycle({ strategy: 'TerminateFirst', workloadTimeout: '8s' });
    const { nodes } = await stage.statusWhen(id, 'the workloads are awaited', (status) =>
      status.nodes.some(({ phase, timesOutAt }) => phase === 'Settling' && timesOutAt),
    );

    // The room for a second node and the timeout then reach the cycle together.
    await stage.stopWorker();
    await stage.signal(id, 'set', { concurrency: 2 });
    await stage.until('the wait is over', () => Date.now() > Date.parse(nodes[0].timesOutAt));
    await stage.startWorker();

    expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/not back/) });
    expect(stage.calls.of('join', second)).toEqual([]);
  }),
);

test.concurrent(
  'a canary that waits for approval says so if the template has changed since',
  onStage({ nodes: 2 }, async (stage) => {
    const id = await stage.cycle({ canary: 1 });
    await stage.statusWhen(id, 'it waits for approval', ({ awaitingApproval }) => awaitingApproval);
    stage.cluster.template = 'workers version 2';

    const { message } = await stage.statusWhen(id, 'it has seen the change', ({ notes }) => notes.length > 0);
    expect(message).toMatch(/has not tried .* version 2.* waits for approval/);
  }),
);
