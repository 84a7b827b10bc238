import fc from 'fast-check';
import { imbalanceOf } from '../../../model/cycle/zones';
import { allot, readyMoves } from '../../../model/migrate/allotment';
import { instancesFor, nodesAhead, withLowerMin } from '../../../model/migrate/migration';

/** One letter for each node or spare, which is its zone. A capital is a pinned node, or a spare that is not ready. */
const isCapital = (letter) => letter !== letter.toLowerCase();
const nodes = (text) =>
  [...text].map((zone) => ({ zone: zone.toLowerCase(), pinned: isCapital(zone) ? ['db'] : undefined }));
const spares = (text) =>
  [...text].map((zone, at) => ({
    instanceId: `i-${at}`,
    zone: zone.toLowerCase(),
    waitingFor: isCapital(zone) ? 'boot' : undefined,
  }));

function moves({ waiting = '', begun = '', free = '', most = Infinity, inOrder = false, ...balance }) {
  return allot(
    { ratio: 1, moved: 0, kept: 0, sizes: { a: 0, b: 0, c: 0 }, spares: spares(free), ...balance },
    { begun: nodes(begun), waiting: nodes(waiting), most, inOrder },
  );
}

/** `a:b+c`: the node in a takes the spare in b, and a launch in c. */
const spell = (all) =>
  all
    .map(
      ({ node, spares, launches }) =>
        `${node.zone}:${spares.map(({ zone }) => zone).join('')}${launches.map((zone) => `+${zone}`).join('')}`,
    )
    .join(' ');

test.each([
  ['each node gets an instance in its own zone', { waiting: 'abc' }, 'a:+a b:+b c:+c'],
  ['the fullest zone goes first', { waiting: 'abcc' }, 'c:+c a:+a b:+b c:+c'],
  ["so does the destination's emptiest", { waiting: 'ab', sizes: { a: 1, b: 0 } }, 'b:+b a:+a'],
  ['or the zone in which a spare has landed', { waiting: 'abc', free: 'c', most: 1 }, 'c:c'],
  ['one zone is spread over three', { waiting: 'aaa' }, 'a:+a a:+b a:+c'],
  ['smaller nodes are spread too', { waiting: 'abc', ratio: 2 }, 'a:+a+b c:+c+a b:+b+c'],
  ['a larger node serves two', { waiting: 'abc', ratio: 0.5 }, 'a:+a b: c:+c'],
  ['what has moved counts', { waiting: 'bc', ratio: 0.5, moved: 1, kept: 1, sizes: { a: 1, b: 0, c: 0 } }, 'b: c:+c'],
  ['an instance too few is made up for', { waiting: 'a', moved: 1, kept: 0 }, 'a:+a+b'],
  ['a pinned node takes no spare elsewhere', { waiting: 'A', free: 'b' }, 'a:+a'],
  ['a pinned node gets an instance beyond the ratio', { waiting: 'aBc', ratio: 0.5 }, 'a:+a b:+b c:'],
  ['a node that has begun keeps to a ready spare', { begun: 'a', free: 'Ab' }, 'a:b'],
  ['it comes before those that wait', { begun: 'a', waiting: 'b', free: 'b' }, 'a:b b:+a'],
  ['in order, a zone is finished first', { waiting: 'aab', inOrder: true }, 'a:+a a:+a b:+b'],
  ['a zone that the destination lacks is left', { waiting: 'd', inOrder: true }, 'd:+a'],
])('%s', (_, situation, expected) => expect(spell(moves(situation))).toBe(expected));

test.each([
  [{ waiting: 'ab', free: 'ab' }, 2],
  [{ waiting: 'ab', free: 'aB' }, 1],
  [{ waiting: 'a', free: 'a', ratio: 2 }, 0],
  // The second needs nothing new, but only because of the first one's instance.
  [{ waiting: 'ab', free: 'A', ratio: 0.5 }, 0],
  [{ waiting: 'ab', free: 'a', ratio: 0.5 }, 2],
])('of %j, %d may start', (situation, count) => expect(readyMoves(moves(situation))).toHaveLength(count));

test('wherever it stops, the destination has enough, and both groups are even', () => {
  const evenGroup = fc
    .tuple(fc.nat(5), fc.shuffledSubarray([...'abc']))
    .map(([rounds, rest]) => rest.join('') + 'abc'.repeat(rounds));
  const sizesOf = (zones) =>
    Object.fromEntries([...'abc'].map((zone) => [zone, zones.filter((each) => each === zone).length]));
  fc.assert(
    fc.property(evenGroup, evenGroup, fc.integer({ min: 1, max: 400 }), (from, to, hundredths) => {
      const all = moves({ waiting: from, ratio: hundredths / 100, sizes: sizesOf([...to]) });
      expect(all).toHaveLength(from.length);
      for (let done = 0; done <= all.length; done++) {
        const added = all.slice(0, done).flatMap(({ launches }) => launches);
        expect(added).toHaveLength(Math.ceil((done * hundredths) / 100));
        expect(imbalanceOf(sizesOf([...to, ...added]))).toBeLessThanOrEqual(1);
        expect(imbalanceOf(sizesOf(all.slice(done).map(({ node }) => node.zone)))).toBeLessThanOrEqual(1);
      }
    }),
  );
});

test('a ratio is counted exactly, and cannot overfill a payload with spares', () => {
  expect([instancesFor(100, 0.07), instancesFor(3, 0.33), instancesFor(3, 0.34)]).toEqual([7, 1, 2]);
  expect([nodesAhead(500, 20), nodesAhead(3, 0.5)]).toEqual([25, 3]);
});

test.each([
  [undefined, 3, [3, 0]],
  [[3, 1], 1, [3, 0, 1]],
  [[3, 1], 2, [2, 0]],
])('with %j recorded and the minimum at %d, lowering it records %j', (recorded, min, expected) =>
  expect(withLowerMin(0, min, recorded)).toEqual(expected),
);
