import { accountOf } from '../../../model/repair/repair';

const AT = 1_000_500;
const shrank = (startedAt) => ({ startedAt, cause: 'taken out of service, shrinking the capacity from 6 to 5' });
const set = (from, to) => ({ startedAt: AT - 500, cause: `changing the desired capacity from ${from} to ${to}` });

describe("a dead cycle's surplus", () => {
  const raise = { surplus: 0, desired: 4, resize: { from: 4, to: 6 } };
  const cut = { surplus: 2, desired: 6, resize: { from: 6, to: 5 } };
  test.each([
    ['is what its tag says', { surplus: 2, desired: 6 }, { desired: 6 }, [], 2, undefined],
    ['is less what has been given back since', { surplus: 2, desired: 6 }, { desired: 5 }, [], 1, undefined],
    ['is never less than none', { surplus: 2, desired: 6 }, { desired: 1 }, [], 0, undefined],
    ["does not grow with the autoscaler's raise", { surplus: 2, desired: 6 }, { desired: 9 }, [], 2, /grown/],
    [
      'is less a return that a raise hides',
      { surplus: 2, desired: 6 },
      { desired: 6 },
      [shrank(AT + 500)],
      1,
      undefined,
    ],
    [
      'is not less a return from before the tag',
      { surplus: 1, desired: 5 },
      { desired: 5 },
      [shrank(AT - 500)],
      1,
      undefined,
    ],
    ['holds a raise that was made', raise, { desired: 6 }, [], 2, undefined],
    ['holds one that only the activities show', raise, { desired: 7 }, [set(4, 6)], 2, /grown/],
    ['lacks one that was not made', raise, { desired: 4 }, [], 0, undefined],
    ['lacks one that is in doubt', raise, { desired: 7 }, [], 0, /not certain/],
    ['is less a cut that was made', cut, { desired: 5 }, [], 1, undefined],
    ['is less a cut that is in doubt', cut, { desired: 8 }, [], 1, /not certain/],
    ['stops at the minimum', { surplus: 2, desired: 6 }, { desired: 6, min: 5 }, [], 1, /minimum/],
    ['is none if the tag is garbled', { surplus: '9', desired: 6 }, { desired: 6 }, [], 0, /cannot be read/],
  ])('%s', (_, tag, size, activities, surplus, doubt) => {
    const tags = { 'noderoll.dev/ledger': JSON.stringify({ ...tag, at: AT }) };
    expect(accountOf({ name: 'web', min: 0, tags, ...size }, activities)).toMatchObject({
      surplus,
      doubts: doubt ? [expect.stringMatching(doubt)] : [],
    });
  });
});
