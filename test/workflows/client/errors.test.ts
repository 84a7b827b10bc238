import { once } from 'node:events';
import { createServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { deadCycleOn } from '../../../activities/repair/dead-cycle';
import { Noderoll, taskQueueOf, UnreachableError } from '../../../client';
import { CYCLE_TAG } from '../../../model/cycle/ownership';
import { useTemporal } from '../harness';

const onStage = useTemporal();

async function blockedCycle(stage) {
  stage.cluster.nodes[0].blocked = true;
  const id = await stage.cycle();
  await stage.blocked(id);
  return id;
}

describe('when no answer comes from a worker', () => {
  async function failureOfStatus(stage, id) {
    const { address } = stage.temporal.connection.options;
    const impatient = await Noderoll.connect({ cluster: stage.name, address, timeoutMs: 2000 });
    const error = await impatient.status(id).catch((thrown) => thrown);
    await impatient.close();
    return error;
  }

  /** Asks for tasks as a live worker does, and answers none. */
  async function pollInVain({ temporal, name }, signal: AbortSignal) {
    const request = { namespace: 'default', taskQueue: { name: taskQueueOf(name) }, identity: 'busy@pod' };
    const poll = () =>
      temporal.withDeadline(Date.now() + 60_000, () => temporal.workflowService.pollWorkflowTaskQueue(request));
    while (!signal.aborted) await temporal.withAbortSignal(signal, poll).catch(() => undefined);
  }

  test.concurrent(
    'one that still takes tasks is called slow',
    onStage({}, async (stage) => {
      const id = await blockedCycle(stage);
      await stage.stopWorker();
      const done = new AbortController();
      const polling = pollInVain(stage, done.signal);
      const error = await failureOfStatus(stage, id);
      done.abort();
      await polling;

      expect(error).toMatchObject({ slow: true, message: expect.stringContaining('busy@pod is running') });
    }),
  );

  test.concurrent(
    'one that has stopped is not',
    onStage({}, async (stage) => {
      const id = await blockedCycle(stage);
      await stage.stopWorker();
      expect(await failureOfStatus(stage, id)).toMatchObject({ name: 'NoWorkerError', slow: false });
    }),
  );
});

test.concurrent(
  'a report reads a page of history that is over 4 MB',
  onStage({}, async (stage) => {
    const id = await blockedCycle(stage);
    await stage.stopWorker();
    for (let sent = 0; sent < 5; sent++) await stage.signal(id, 'padding', 'x'.repeat(1_000_000));
    expect(await stage.noderoll.report(id)).toMatchObject({ id, nodes: [{ name: 'node-1' }] });
  }),
);

test.concurrent.each([
  [14, 'the visibility store is down'],
  [8, 'namespace rate limit exceeded'],
])('an error that Temporal answers with (%d, %s) is not called a failure to reach it', async (code, details) => {
  const headers = { 'content-type': 'application/grpc', 'grpc-status': code, 'grpc-message': details };
  const server = createServer().on('stream', (stream) => stream.respond(headers, { endStream: true }));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const error = await Noderoll.connect({ address, timeoutMs: 30_000 }).catch((thrown) => thrown);
  server.close();

  expect(error).toBeInstanceOf(UnreachableError);
  expect(error.message).toBe(`Temporal at ${address} answers with an error: ${details}`);
});

test.concurrent('a call that Temporal is too busy to take is made again', async () => {
  const grpc = { 'content-type': 'application/grpc' };
  let calls = 0;
  const server = createServer().on('stream', (stream) => {
    if (++calls <= 2) {
      const busy = { ...grpc, 'grpc-status': 8, 'grpc-message': 'consistent query buffer is full' };
      return stream.respond(busy, { endStream: true });
    }
    stream.respond(grpc, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 }));
    // An empty message is its five bytes of framing.
    stream.end(Buffer.alloc(5));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const noderoll = await Noderoll.connect({ address, timeoutMs: 30_000 }).finally(() => server.close());
  await noderoll.close();

  expect(calls).toBe(3);
});

test.concurrent(
  'a cycle whose lock was lost with the coordinator is not said to have ended',
  onStage({}, async (stage) => {
    const id = await blockedCycle(stage);
    const group = { name: 'workers', tags: { [CYCLE_TAG]: id } };
    const { temporal, settings } = stage;
    const task = { temporal, settings, fleet: { group: async () => group }, signal: new AbortController().signal };
    const askedBy = (workflowId) => deadCycleOn({ ...task, workflowId }, group);

    expect(await askedBy('cycle/other')).toBe(
      `workers is already being cycled by ${id}. Wait for it to end, or abort it`,
    );
    // A cycle that finds its own id in the tag has the name of one that ended.
    expect(await askedBy(id)).toContain('ended without cleaning up');
    await temporal.workflow.getHandle(id).terminate();
    expect(await askedBy('cycle/other')).toContain('ended without cleaning up');
  }),
);
