import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import {
  AccessError,
  Noderoll,
  NotFoundError,
  NoWorkerError,
  RefusedError,
  taskQueueOf,
  TemporalUnreachableError,
} from '../../../client';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { findPrograms } from '../../../sandbox/programs';
import { startTemporal, type Temporal } from '../../../sandbox/temporal';
import { until } from '../../../sandbox/until';

const dir = mkdtempSync(join(tmpdir(), 'noderoll-client-'));
const supervisor = new Supervisor(dir);
const opened: Noderoll[] = [];
let temporal: Temporal;
let client: Client;

beforeAll(async () => {
  const { temporal: program } = await findPrograms(['temporal']);
  temporal = await startTemporal(supervisor, { program, dataDir: dir, ui: false });
  client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
});

afterAll(async () => {
  await Promise.all([...opened, client.connection].map((each) => each.close()));
  await supervisor.close();
  rmSync(dir, { recursive: true });
});

async function connect(cluster: string, options = {}) {
  opened.push(await Noderoll.connect({ cluster, address: temporal.address, timeoutMs: 2000, ...options }));
  return opened.at(-1)!;
}

const startCycle = (cluster: string) =>
  client.workflow.start('cycleNodes', { workflowId: `cycle/${cluster}/roll`, taskQueue: taskQueueOf(cluster) });

test.concurrent('a worker that has died, but is still listed, gets no work left for it', async () => {
  const queue = { namespace: 'default', taskQueue: { name: taskQueueOf('dead') } };
  const death = new AbortController();
  const poll = client.withAbortSignal(death.signal, () =>
    client.withDeadline(Date.now() + 60_000, () =>
      client.workflowService.pollWorkflowTaskQueue({ ...queue, identity: 'doomed' }),
    ),
  );
  await until('it is listed', async () => (await client.workflowService.describeTaskQueue(queue)).pollers.length);
  death.abort();
  await expect(poll).rejects.toThrow();

  const noderoll = await connect('dead');
  await expect(noderoll.cycle({ groups: ['workers'] })).rejects.toThrow(NoWorkerError);
  await until('the plan is the only workflow, and is terminated', async () => {
    const found = [];
    for await (const { type, status } of client.workflow.list({ query: "TaskQueue = 'noderoll/dead'" })) {
      found.push([type, status.name]);
    }
    expect(found).toEqual([['planCycle', 'TERMINATED']]);
    return true;
  });
});

test.concurrent('no signal is sent to work that no worker serves', async () => {
  const handle = await startCycle('idle');
  await expect((await connect('idle')).abort('roll')).rejects.toThrow(NoWorkerError);
  const { events } = await handle.fetchHistory();
  expect(events?.filter((event) => event.workflowExecutionSignaledEventAttributes)).toEqual([]);
});

test.concurrent('a follower says what it waits for, and tells the truth about a termination', async () => {
  const handle = await startCycle('ended');
  const noderoll = await connect('ended');
  const outages: Error[] = [];
  const result = noderoll.result('roll', { onOutage: (error) => outages.push(error) });
  await until('it waits for a worker', () => outages[0] instanceof NoWorkerError);
  await handle.terminate('by mistake');
  expect(await result).toMatchObject({
    phase: 'Failed',
    terminated: true,
    message: expect.stringContaining('by mistake'),
    notes: expect.arrayContaining([expect.stringContaining('Nothing was undone')]),
  });
  await expect(noderoll.pause('roll')).rejects.toThrow(RefusedError);
});

test.concurrent('list needs no search attributes, and no name can widen its query', async () => {
  const { workflowId } = await startCycle('listed');
  const noderoll = await connect('listed');
  const listed = await until('it is listed', async () => {
    const summaries = await noderoll.list();
    return summaries.length > 0 && summaries;
  });
  expect(listed).toMatchObject([{ id: workflowId, phase: 'Running' }]);
  for (const name of ["x' OR TaskQueue != 'x", "x\\' OR TaskQueue != 'x", 'back\\', 'say "hi"']) {
    expect(await (await connect(name)).list()).toEqual([]);
  }
});

test.concurrent('an unknown id and an unknown namespace are told apart', async () => {
  await expect((await connect('empty')).status('roll')).rejects.toThrow(NotFoundError);
  await expect((await connect('empty', { namespace: 'nope' })).status('roll')).rejects.toThrow(AccessError);
});

describe('once the rest are done', () => {
  test('a follower rides out a restart of Temporal', async () => {
    const handle = await startCycle('restarted');
    const outages: Error[] = [];
    const result = (await connect('restarted')).result('roll', { onOutage: (error) => outages.push(error) });
    await temporal.stop();
    await until('it waits for Temporal', () => outages.at(-1) instanceof TemporalUnreachableError);
    await temporal.start();
    await handle.terminate();
    expect(await result).toMatchObject({ id: handle.workflowId, terminated: true });
  });
});
