import fc from 'fast-check';
import { departureOf, needsCleanUp, nextStage, permitOf } from '../../../model/retirement/stage';

const permit = { cause: 'cycle/prod/roll', serial: 1, shrink: false };
const departure = { at: 0, sizeEffect: 'kept', result: 'CONTINUE' };
const EVENTS = ['cordoning', 'emptied', 'permitted', 'termination-sent', 'kept', 'departed', 'returned', 'cleaned-up'];

const after = (...events) =>
  events.reduce((stage, is) => nextStage(stage, { is, permit, departure }), { is: 'in-service' });

test('a permit counts only while the node waits for one', () => {
  expect(permitOf(after('cordoning', 'emptied', 'permitted', 'termination-sent'))).toBe(permit);
  expect(permitOf(after('cordoning', 'permitted', 'emptied'))).toBeUndefined();
  expect(permitOf(after('cordoning', 'emptied', 'permitted', 'kept', 'emptied'))).toBeUndefined();
});

test('an instance that returns has to be restored, unless it was cleaned up', () => {
  expect(needsCleanUp(after('cordoning', 'departed', 'returned'))).toBe(true);
  expect(needsCleanUp(after('cordoning', 'departed', 'cleaned-up', 'returned'))).toBe(false);
});

test('nothing but its return takes a departure back', () => {
  const others = fc.array(fc.constantFrom(...EVENTS.filter((is) => is !== 'returned')));
  fc.assert(
    fc.property(others, others, (before, later) => departureOf(after(...before, 'departed', ...later)) === departure),
  );
});
