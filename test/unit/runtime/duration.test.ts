import { formatDuration, parseDuration } from '../../../model/runtime/duration';

test.each([
  ['1h30m0s', 5_400_000],
  ['1.5m', 90_000],
  ['.5s', 500],
  ['-2s', -2000],
  ['0', 0],
  ['30', undefined],
  ['1d', undefined],
  ['1m ', undefined],
  ['', undefined],
])('the duration %j is %s ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test('durations are written in their two largest units', () => {
  expect([250, 59_000, 252_000, 10_800_000, 3_725_000].map(formatDuration)).toEqual([
    '250ms',
    '59s',
    '4m12s',
    '3h',
    '1h2m',
  ]);
});
