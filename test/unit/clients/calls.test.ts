import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rateLimitMiddleware } from '../../../activities/clients/aws/clients';
import { Batcher } from '../../../activities/runtime/batcher';
import { Credentials } from '../../../activities/clients/kubernetes/credentials';
import { inParallel } from '../../../activities/runtime/time';

test('concurrent questions share calls up to the limit on ids, and a later one never gets an earlier answer', async () => {
  const calls = [];
  const batcher = new Batcher({ size: 50 });
  let late;
  const call = async (ids) => {
    calls.push(ids.length);
    late ??= batcher.ask('', 119, call);
  };
  await Promise.all(Array.from({ length: 120 }, (_, id) => batcher.ask('', id, call)));
  await late;
  expect(calls.slice(0, 3)).toEqual([50, 50, 20]);

  const single = new Batcher();
  let second;
  const first = await single.ask('', 'x', async () => ((second = single.ask('', 'x', async () => 'new')), 'old'));
  expect([first, await second]).toEqual(['old', 'new']);
});

describe('under a flood', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  /** Asks for all these calls at once, at 10 a second, and tells which were sent in `ms`. */
  async function sentOf(calls, ms, govern = rateLimitMiddleware('autoscaling', { rate: 10 })) {
    const sent = [];
    for (const [action, times] of Object.entries(calls)) {
      const send = govern(async () => sent.push(action), { commandName: `${action}Command` });
      for (let call = 0; call < times; call++) send({}).catch(() => undefined);
    }
    await jest.advanceTimersByTimeAsync(ms);
    return sent;
  }

  test('kinds of call take turns, so that one does not hold up another', async () => {
    expect(await sentOf({ CompleteLifecycleAction: 300, DescribeTags: 1 }, 250)).toContain('DescribeTags');
  });

  test('heartbeats and other calls do not use up the budget of each other', async () => {
    const calls = { RecordLifecycleActionHeartbeat: 300, CompleteLifecycleAction: 300 };
    expect(await sentOf(calls, 30_000)).toHaveLength(600);
  });

  test('terminations that have queued too long make way for their own retries', async () => {
    const govern = rateLimitMiddleware('autoscaling', { rate: 10 });
    const first = await sentOf({ TerminateInstanceInAutoScalingGroup: 500 }, 6000, govern);
    expect(first.length).toBeLessThan(95);
    expect((await sentOf({ TerminateInstanceInAutoScalingGroup: 400 }, 6000, govern)).length).toBeGreaterThan(50);
  });
});

test.each([
  ['DescribeTags', 'Throttling', 400, 2, 'done'],
  ['DescribeTags', 'InternalFailure', 500, 2, 'done'],
  ['DescribeTags', 'ValidationError', 400, 1, 'ValidationError'],
  ['DescribeTags', 'AccessDenied', 403, 1, 'Refusal'],
  ['SetDesiredCapacity', 'InternalFailure', 500, 1, 'InternalFailure'],
])('%s that first fails with %s', async (action, name, httpStatusCode, attempts, outcome) => {
  const failure = Object.assign(new Error('no'), { name, $metadata: { httpStatusCode } });
  const next = jest.fn().mockRejectedValueOnce(failure).mockResolvedValue('done');
  const send = rateLimitMiddleware('autoscaling', { rate: 100 })(next, { commandName: `${action}Command` });
  expect(await send({}).catch((error) => error.name)).toBe(outcome);
  expect(next).toHaveBeenCalledTimes(attempts);
});

test('a credential plugin runs once for many requests, and once more after a 401', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'noderoll-plugin-'));
  const runs = join(dir, 'runs');
  const script = `echo >> ${runs}; echo '{"status":{"token":"t","expirationTimestamp":"2999-01-01T00:00:00Z"}}'`;
  const kubeconfig = {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'c' },
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
    users: [{ name: 'c', user: { exec: { command: 'sh', args: ['-c', script] } } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
  };
  writeFileSync(join(dir, 'config'), JSON.stringify(kubeconfig));
  const credentials = new Credentials(join(dir, 'config'));
  const many = () => Promise.all(Array.from({ length: 20 }, () => credentials.get()));

  const before = await many();
  await Promise.all(before.map((access) => credentials.reject(access)));
  const after = await many();

  expect(readFileSync(runs, 'utf8')).toBe('\n\n');
  expect(after[0].options.agent).toBe(before[0].options.agent);
  rmSync(dir, { recursive: true });
});

describe('work in parallel', () => {
  /** Tells which of 20 items were done by the time that `inParallel` threw. */
  async function doneDespite(fails) {
    const done = [];
    const work = async (item) => {
      if (fails(item)) throw new Error(`no ${item}`);
      await new Promise(setImmediate);
      done.push(item);
    };
    await expect(inParallel([...Array(20).keys()], 3, work)).rejects.toThrow('no 1');
    return done;
  }

  test('goes on past one failure', async () => expect(await doneDespite((item) => item === 1)).toHaveLength(19));

  test('gives up in an outage, but lets what has begun finish', async () => {
    expect(await doneDespite((item) => item >= 1 && item < 10)).toEqual([0]);
  });
});
