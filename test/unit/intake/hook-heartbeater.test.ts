import { HookHeartbeater } from '../../../worker/intake/hook-heartbeater';

const hook = { name: 'drain', heartbeatMs: 60_000 };
const action = { group: 'workers', name: 'drain', instanceId: 'i-1' };
const over = Object.assign(new Error('No such action'), {
  name: 'ValidationError',
  $metadata: { httpStatusCode: 400 },
});

/** Lets the heartbeats for these tokens be asked for at once. Only the token `live`, or none, is answered with yes. */
async function keepAll(tokens) {
  const sent = [];
  const recordLifecycleActionHeartbeat = async ({ LifecycleActionToken: token }) => {
    sent.push(token);
    await new Promise(setImmediate);
    if ((token ?? 'live') !== 'live') throw over;
  };
  const stop = new AbortController();
  const heartbeater = new HookHeartbeater({
    clients: { aws: { autoScaling: { recordLifecycleActionHeartbeat } } },
    stop: stop.signal,
  });
  const kept = await Promise.all(tokens.map((token) => heartbeater.hold({ ...action, token }, hook)));
  stop.abort();
  return { sent, kept: kept.map(Boolean) };
}

test('a notice, its duplicate and the sweep share one heartbeat', async () => {
  expect(await keepAll(['live', 'live', undefined])).toEqual({ sent: ['live'], kept: [true, true, true] });
});

test("one action's heartbeat says nothing about another token", async () => {
  expect(await keepAll(['old', undefined, 'older'])).toEqual({
    sent: ['old', undefined, 'older'],
    kept: [false, true, false],
  });
});
