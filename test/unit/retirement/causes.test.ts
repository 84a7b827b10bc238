import { mergeCause } from '../../../model/retirement/causes';
import { amended, deadlineOf, noticedAgain, requestedAgain, timeoutOf } from '../../../model/retirement/joined-cause';
import { ordersFrom } from '../../../model/retirement/orders';
import { DEFAULT_DRAIN } from '../../../model/cycle/request';

describe('causes', () => {
  const held = (cause) => ({
    cause,
    timeoutMs: cause.timeoutMs,
    joinedAt: 0,
    cordonedAt: 0,
    holds: [],
    clock: { pausedMs: 0 },
  });
  const pause = (joined, now) => amended(joined, { holds: ['person'] }, now);
  const cycle = { kind: 'cycle', id: 'c', drain: { ...DEFAULT_DRAIN, waitFor: 'AllPods' }, checks: [], timeoutMs: 100 };
  const spot = { kind: 'interruption', id: 'spot', goal: 'leave', deadline: 50 };

  test('a pause stops its own cause, and no other', () => {
    const paused = pause(held(cycle), 10);
    expect(ordersFrom([paused])).toBeUndefined();
    expect(ordersFrom([paused, held(spot)])).toMatchObject({ imposed: true, deadline: 50 });
  });

  test("AWS' cause overrides the wait for pods", () => {
    expect(ordersFrom([held(cycle), held(spot)]).drain.waitFor).toBeUndefined();
  });

  test('a deadline never loosens', () => {
    expect([70, 30].map((deadline) => mergeCause(spot, { ...spot, deadline }).deadline)).toEqual([50, 30]);
  });

  test('a timeout moves by the length of a pause', () => {
    expect(timeoutOf(amended(pause(held(cycle), 10), { holds: [] }, 40), 0)).toBe(130);
  });

  test('advice that gains a deadline is no longer paused, and no longer times out', () => {
    const advice = { kind: 'interruption', id: 'maintenance', goal: 'drain' };
    const again = noticedAgain(pause({ ...held(advice), timeoutMs: 100 }, 10), { ...advice, deadline: 500 }, 20);
    expect([ordersFrom([again])?.deadline, timeoutOf(again, 0)]).toEqual([500, undefined]);
  });

  test("a second request's grace period counts from that request, and its consent stays", () => {
    const retire = { ...cycle, kind: 'retire' };
    const second = requestedAgain(held(retire), { ...retire, terminationGracePeriodMs: 5, acceptEtcdRisk: true }, 70);
    const third = requestedAgain(second, retire, 72);
    expect([deadlineOf(third), third.cause.acceptEtcdRisk]).toEqual([75, true]);
  });
});
