import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { governor } from '../../activities/aws/clients';
import { RateLimiter } from '../../activities/aws/limiter';
import { Batcher } from '../../activities/batcher';
import { Credentials } from '../../activities/kubernetes/credentials';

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

test('kinds of call take turns, so a flood of one does not hold up another', async () => {
  const limiter = new RateLimiter(200);
  const order = [];
  limiter.throttled();
  const kinds = [...Array(10).fill('complete'), 'describe', 'describe'];
  await Promise.all(kinds.map((kind) => limiter.take(kind).then(() => order.push(kind))));
  expect(order.slice(0, 4)).toEqual(['complete', 'describe', 'complete', 'describe']);
});

test('heartbeats and other calls do not use up the budget of each other', async () => {
  jest.useFakeTimers();
  try {
    const sent = [];
    const govern = governor('autoscaling', { rate: 10 });
    for (const action of ['RecordLifecycleActionHeartbeat', 'CompleteLifecycleAction']) {
      const send = govern(async () => sent.push(action), { commandName: `${action}Command` });
      for (let call = 0; call < 300; call++) void send({});
    }
    await jest.advanceTimersByTimeAsync(30_000);
    expect(sent).toHaveLength(600);
  } finally {
    jest.useRealTimers();
  }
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
  const send = governor('autoscaling', { rate: 100 })(next, { commandName: `${action}Command` });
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
