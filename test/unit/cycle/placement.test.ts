import { unplaceable } from '../../../model/cycle/placement';
import { targetFor } from '../../../model/cycle/zones';
import { node, pod } from '../fixtures';

test('pods share the room that a node has left', () => {
  const left = unplaceable([pod('a'), pod('b')], [node({ name: 'host' })], () => [pod('resident')]);
  expect(left.map(({ name }) => name)).toEqual(['b']);
});

test.each([
  ['its own zone', { a: 1, b: 1 }, [{ zone: 'b' }, { zone: 'a' }], 1],
  ['a zone that lacks launches, once its own has had all', { a: 0, b: 1 }, [{ zone: 'a' }, { zone: 'b' }], 1],
  ['an unhealthy node anywhere', { a: 1 }, [{ zone: 'b', unhealthy: true }, { zone: 'a' }], 0],
  ['no node that is pinned to another zone', { b: 1 }, [{ zone: 'b', pinned: ['db-0'] }], -1],
])('a replacement in zone a takes %s', (_, lacking, queue, position) => {
  expect(targetFor('a', queue, (zone) => lacking[zone] ?? 0, false)).toBe(queue[position]);
});
