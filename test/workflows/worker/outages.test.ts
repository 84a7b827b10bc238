import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { msToTs, tsToMs } from '@temporalio/common/lib/time';
import { CLIENT_INTERCEPTORS } from '../../../client/temporal';
import { Subprocess } from '../../../sandbox/processes/subprocess';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { findPrograms } from '../../../sandbox/programs';
import { startTemporal } from '../../../sandbox/temporal';
import { until } from '../../../sandbox/until';

/** To the worker's script timeouts, which run thirty times faster, this is a minute and a half. */
const FREEZE_MS = 3000;
/** Temporal's `TASK_QUEUE_KIND_STICKY`. */
const STICKY = 2;
/** Of Temporal's `CommandType`. */
const [SCHEDULE_ACTIVITY, CANCEL_ACTIVITY] = [1, 2];

const dir = mkdtempSync(join(tmpdir(), 'noderoll-outages-'));
const supervisor = new Supervisor(dir);
let address, client;

beforeAll(async () => {
  const { temporal: program } = await findPrograms(['temporal']);
  ({ address } = await startTemporal(supervisor, { program, dataDir: dir, ui: false }));
  client = new Client({ connection: await Connection.connect({ address }) });
}, 600_000);

afterAll(async () => {
  await client?.connection.close();
  await supervisor.close();
  rmSync(dir, { recursive: true });
});

async function startWorker(taskQueue, ...flags) {
  const args = [...flags, join(__dirname, 'worker.js'), address, taskQueue];
  const worker = new Subprocess(supervisor, process.execPath, args, {});
  await worker.untilLogged('Worker ready');
  return worker;
}

test('a worker that is frozen in the middle of a workflow task lives on', async () => {
  const worker = await startWorker('frozen', '--require', join(__dirname, 'fast-timeouts.js'));
  const handle = await client.workflow.start('spinUntilFrozen', {
    workflowId: 'frozen',
    taskQueue: 'frozen',
    workflowTaskTimeout: '60s',
    args: [FREEZE_MS / 2],
  });

  // The first freeze may come before the task has begun.
  while (worker.isAlive && (await handle.describe()).status.name === 'RUNNING') {
    await sleep(500);
    worker.signal('SIGSTOP');
    await sleep(FREEZE_MS);
    worker.signal('SIGCONT');
    await sleep(500);
  }

  if (!worker.isAlive) throw await worker.exitError();
  expect(await handle.result()).toBeGreaterThanOrEqual(FREEZE_MS / 2);
}, 600_000);

/**
 * Plays a worker that runs a workflow's first task, takes a query, and never answers. Temporal then passes the query on to
 * a real worker, with the history as it is by then. `poll` takes the workflow's next task too. With `afterCancel`, the last
 * task that it runs is one that does not reach the workflow's code.
 */
async function queryStuckWorker(name, { afterCancel = false } = {}) {
  const { workflowService: service } = client;
  const [namespace, sticky] = ['default', { name: `${name}-stuck`, normalName: name, kind: STICKY }];
  const poll = (taskQueue = sticky) =>
    client.withDeadline(Date.now() + 60_000, () =>
      service.pollWorkflowTaskQueue({ namespace, taskQueue, identity: 'stuck' }),
    );
  const options = { workflowId: name, taskQueue: name, workflowTaskTimeout: '60s' };
  const handle = await client.workflow.start(afterCancel ? 'timeOfSignalAfterCancel' : 'timeOfSignal', options);
  if (afterCancel) {
    const issue = async (command) => {
      const { taskToken } = await poll({ name });
      await service.respondWorkflowTaskCompleted({ namespace, taskToken, commands: [command] });
    };
    const activity = { activityId: '1', activityType: { name: 'idle' }, startToCloseTimeout: msToTs('1h') };
    await issue({
      commandType: SCHEDULE_ACTIVITY,
      scheduleActivityTaskCommandAttributes: { ...activity, taskQueue: { name } },
    });
    await handle.signal('cancel');
    await issue({ commandType: CANCEL_ACTIVITY, requestCancelActivityTaskCommandAttributes: { scheduledEventId: 5 } });
  }
  const { taskToken } = await poll({ name });
  const stickyAttributes = { workerTaskQueue: sticky, scheduleToStartTimeout: msToTs('5s') };
  await service.respondWorkflowTaskCompleted({ namespace, taskToken, stickyAttributes });
  await startWorker(name);

  const taken = poll();
  const isPolled = async () => (await service.describeTaskQueue({ namespace, taskQueue: sticky })).pollers.length > 0;
  await until('the sticky queue is polled', isPolled);
  // A query that is asked again waits for the task that is under way, so a test must know when it can end that task.
  let onReply;
  const firstReply = new Promise((resolve) => (onReply = resolve));
  const workflow = [...CLIENT_INTERCEPTORS.workflow, { query: (input, next) => next(input).finally(onReply) }];
  const asker = new Client({ connection: client.connection, interceptors: { workflow } });
  const answer = asker.workflow.getHandle(name).query('ping');
  await taken;
  return { handle, answer, firstReply, poll };
}

/** The time at which the workflow saw its signal, the time that a replay would see, and why tasks have failed. */
async function endOf(handle) {
  await handle.result();
  const { events } = await handle.fetchHistory();
  const timer = events.findIndex((event) => event.timerStartedEventAttributes && event.userMetadata?.summary);
  const seenAt = Number(JSON.parse(Buffer.from(events[timer].userMetadata.summary.data).toString()));
  const task = events.slice(0, timer).findLast((event) => event.workflowTaskStartedEventAttributes);
  const failures = events.flatMap((event) => event.workflowTaskFailedEventAttributes ?? []);
  return { seenAt, recordedAt: tsToMs(task.eventTime), failures };
}

describe('a query that reaches the next worker', () => {
  test.concurrent.each([
    ['before a task does', 'before-task', false],
    ["before a task does, and after one that the workflow's code never saw,", 'after-cancel', true],
  ])('%s leaves no trace in the workflow', async (_, name, afterCancel) => {
    const { handle, answer } = await queryStuckWorker(name, { afterCancel });
    await handle.signal('go');

    expect(await answer).toBe(true);
    const { seenAt, recordedAt } = await endOf(handle);
    expect(seenAt).toBe(recordedAt);
  });

  test.concurrent.each([
    ['with more events after it', 'during-task', true],
    ['with nothing after it', 'during-last-task', false],
  ])('during a task that is never completed, %s, leaves no trace in the workflow', async (_, name, signalsAgain) => {
    const { handle, answer, firstReply, poll } = await queryStuckWorker(name);
    await handle.signal('go');
    const { taskToken } = await poll();
    if (signalsAgain) await handle.signal('go');

    await firstReply;
    await client.workflowService.respondWorkflowTaskFailed({ namespace: 'default', taskToken });
    expect(await answer).toBe(true);
    const { seenAt, recordedAt } = await endOf(handle);
    expect(seenAt).toBe(recordedAt);
  });

  test.concurrent('after the workflow was terminated in the middle of a task is answered', async () => {
    const { handle, answer, poll } = await queryStuckWorker('terminated-in-task');
    await handle.signal('go');
    await poll();
    await handle.terminate();

    expect(await answer).toBe(true);
  });

  test.concurrent('while nothing else happens fails no task', async () => {
    const { handle, answer } = await queryStuckWorker('idle');

    expect(await answer).toBe(true);
    await handle.signal('go');
    expect((await endOf(handle)).failures).toEqual([]);
  });

  test.concurrent('after a task that was completed is answered at once, and fails no task', async () => {
    const first = await startWorker('settled');
    const start = async (workflowId, firstTimer) => {
      const handle = await client.workflow.start('timeOfSignal', {
        workflowId,
        taskQueue: 'settled',
        args: [firstTimer],
      });
      await handle.query('ping');
      return handle;
    };
    const [running, eventless, ended, terminated, cutShort] = await Promise.all([
      start('running', 'kept'),
      start('eventless', 'cancelled'),
      start('ended', 'kept'),
      start('terminated', 'kept'),
      start('cut-short', 'kept'),
    ]);
    await ended.signal('go');
    await Promise.all([ended.result(), terminated.terminate()]);
    await first.kill();
    await cutShort.signal('go');
    await cutShort.terminate();
    await startWorker('settled');

    const answers = [running, eventless, ended, terminated, cutShort].map((handle) => handle.query('ping'));
    expect(await Promise.all(answers)).toEqual([true, true, true, true, true]);
    await running.signal('go');
    expect((await endOf(running)).failures).toEqual([]);
  });
});
