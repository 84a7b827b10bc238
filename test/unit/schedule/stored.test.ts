import { toSchedule } from '../../../model/input';
import { toStoredSchedule, upgradeSchedule } from '../../../model/schedule/stored';

const { spec } = toSchedule({ name: 'nightly', all: true });

test('a stored schedule opens with its version, and without one as the first release wrote it', () => {
  expect(toStoredSchedule(spec).version).toBe(1);
  expect(upgradeSchedule(toStoredSchedule(spec))).toEqual(spec);
  expect(upgradeSchedule(spec)).toEqual(spec);
});

test('one of a newer version is refused by name', () => {
  expect(() => upgradeSchedule({ ...spec, version: 2 })).toThrow(/nightly was created by a newer noderoll/);
});
