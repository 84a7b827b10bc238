import { HookIntake } from '../../../worker/intake/hooks';

const hook = { group: 'workers', name: 'drain', transition: 'terminate' };
const action = { group: 'workers', name: 'drain', instanceId: 'i-1' };

/** Takes a notice of this age, while the group's hooks read as these answers, and from then on as none. */
async function take(ageMs, ...answers) {
  const readHooks = jest.fn(async () => answers.shift() ?? []);
  const scope = { readHooks, isOurHook: () => true, ownershipOf: async () => 'ours' };
  const clients = { settings: { settleMs: 60_000, pollIntervalMs: 1 }, fleet: { member: async () => undefined } };
  const hold = jest.fn(async () => undefined);
  const notice = { kind: 'hook', transition: 'terminate', action, at: Date.now() - ageMs };
  const outcome = await new HookIntake({ clients }, scope, { hold }).take(notice);
  return { outcome, reads: readHooks.mock.calls.length, heartbeats: hold.mock.calls.length };
}

test('a hook that a stale read lacks is not taken for a foreign one', async () => {
  expect(await take(0, [], [], [hook])).toMatchObject({ reads: 3, heartbeats: 1 });
});

test('an old notice of a hook that does not exist is rejected at once', async () => {
  expect(await take(3_600_000)).toMatchObject({ outcome: { is: 'rejected' }, reads: 1, heartbeats: 0 });
});
