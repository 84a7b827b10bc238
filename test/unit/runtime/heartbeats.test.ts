import { ActivityCancelledError } from '@temporalio/client';
import { Heartbeats } from '../../../activities/runtime/heartbeats';
import { HOUR, MINUTE, SECOND } from '../../../model/runtime/duration';

const IDLE = { since: 7, idleTimeoutMs: 150 * SECOND };
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function attempt(wait) {
  const [beat, ask] = [jest.fn(), jest.fn().mockResolvedValue(undefined)];
  const context = {
    info: { heartbeatTimeoutMs: wait?.idleTimeoutMs ?? 6 * SECOND, scheduledTimestampMs: 7 },
    cancellationSignal: new AbortController().signal,
    heartbeat: beat,
    client: { activity: { heartbeat: ask } },
  };
  return { beat, ask, heartbeats: new Heartbeats(context, wait, MINUTE) };
}

test('an activity whose workflow cannot take a handover stays active', async () => {
  const { heartbeats, beat } = attempt(undefined);
  await pass(2 * MINUTE);
  expect([heartbeats.signal.aborted, beat.mock.calls.length]).toEqual([false, 120]);
});

test('a wait goes idle half a minute after its last progress', async () => {
  const { heartbeats } = attempt({});
  await pass(20 * SECOND);
  await heartbeats.keepActive();
  await pass(29 * SECOND);
  expect(heartbeats.signal.aborted).toBe(false);
  await pass(SECOND);
  expect([heartbeats.signal.aborted, heartbeats.handover]).toEqual([true, { longWait: IDLE }]);
});

test('a long write is not interrupted', async () => {
  const { heartbeats } = attempt({});
  await heartbeats.ifStillWanted(() => pass(5 * MINUTE));
  expect(heartbeats.signal.aborted).toBe(false);
});

test('an idle activity heartbeats once a minute, and a question to Temporal counts as one', async () => {
  const { heartbeats, beat } = attempt(IDLE);
  await pass(HOUR);
  expect(beat).toHaveBeenCalledTimes(60);
  for (let retries = 0; retries < 10; retries++) await heartbeats.ifStillWanted(() => pass(30 * SECOND));
  expect(beat).toHaveBeenCalledTimes(60);
  expect(heartbeats.signal.aborted).toBe(false);
});

test('an idle activity writes nothing once it is cancelled', async () => {
  const { heartbeats, ask } = attempt(IDLE);
  const write = jest.fn();
  ask.mockRejectedValue(new ActivityCancelledError('cancelled'));
  await expect(heartbeats.ifStillWanted(write)).rejects.toThrow();
  expect(write).not.toHaveBeenCalled();
});

test("an idle activity writes nothing if it stalled before it read Temporal's answer", async () => {
  const { heartbeats, ask } = attempt(IDLE);
  const write = jest.fn();
  ask.mockImplementation(async () => jest.setSystemTime(Date.now() + HOUR));
  await expect(heartbeats.ifStillWanted(write)).rejects.toThrow(/stalled/);
  expect(write).not.toHaveBeenCalled();
});

test('an idle activity leaves a write that has an undo to an active one', async () => {
  const { heartbeats } = attempt(IDLE);
  await expect(heartbeats.keepActive()).rejects.toThrow();
  expect(heartbeats.handover).toEqual({ longWait: { since: 7 } });
});

test('a wait is active from one idle timeout before something is due', async () => {
  const dueAt = Date.now() + 10 * MINUTE;
  const idle = attempt(IDLE).heartbeats;
  idle.keepActiveFrom(dueAt);
  await pass(449 * SECOND);
  expect(idle.handover).toBeUndefined();
  await pass(SECOND);
  expect(idle.handover).toEqual({ longWait: { since: 7 } });

  const active = attempt({ since: 7 }).heartbeats;
  active.keepActiveFrom(dueAt);
  await pass(10 * MINUTE);
  expect(active.handover).toBeUndefined();
});

test.each([{}, IDLE])('while Temporal is away, %j carries on, for nobody would take over', async (wait) => {
  const { heartbeats, ask } = attempt(wait);
  ask.mockRejectedValue(new Error('unavailable'));
  await pass(2 * MINUTE);
  await heartbeats.keepActive();
  expect(await heartbeats.ifStillWanted(async () => 'written')).toBe('written');
  expect(heartbeats.signal.aborted).toBe(false);
});

test('a worker that has stalled past the timeout abandons the attempt', async () => {
  const { heartbeats } = attempt(IDLE);
  jest.setSystemTime(Date.now() + 3 * MINUTE);
  await pass(SECOND);
  expect(heartbeats.signal.reason.message).toMatch(/stalled/);
  expect(heartbeats.handover).toBeUndefined();
});
