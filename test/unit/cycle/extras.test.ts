import { chooseExtras } from '../../../model/cycle/extras';

const node = (instanceId, rest = {}) => ({
  ...{ instanceId, nodeName: 'n', zone: 'a', ready: true, used: false, pods: 0, launchedAt: 100 },
  ...rest,
});
const idsOf = (chosen) => chosen.map(({ instanceId }) => instanceId);

test('surplus is given back by the least useful replacements', () => {
  const candidates = [
    node('used', { used: true }),
    node('busy', { pods: 5 }),
    node('empty'),
    node('unready', { ready: false, pods: 1 }),
    node('unjoined', { nodeName: undefined, ready: false }),
  ];
  const chosen = (amount) => idsOf(chooseExtras(candidates, amount, { sizes: { a: 9 }, firstImbalance: 0 }).even);
  expect(chosen(9)).toEqual(['unjoined', 'unready', 'empty', 'busy', 'used']);
  expect(chosen(1)).toEqual(['unjoined']);
});

test.each([
  ['the spare, if the zones stay even', { a: 3, b: 4, c: 3 }, 0, true, 'spare', undefined],
  ['a used one, if only that keeps them even', { a: 4, b: 3, c: 3 }, 0, true, 'used', false],
  ['the same, with a word, if the spare is not ready', { a: 4, b: 3, c: 3 }, 0, false, 'used', true],
  ['the spare, if they were as uneven before', { a: 4, b: 3, c: 3 }, 2, true, 'spare', undefined],
])('it gives back %s', (_, sizes, firstImbalance, ready, chosen, keepsUnready) => {
  const candidates = [node('used', { used: true }), node('spare', { zone: 'b', ready })];
  const choice = chooseExtras(candidates, 1, { sizes, firstImbalance });
  expect([idsOf(choice.even), choice.keepsUnready]).toEqual([[chosen], keepsUnready]);
});
