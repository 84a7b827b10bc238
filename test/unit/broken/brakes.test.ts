import { brakesOn, describeBrake } from '../../../model/broken/brakes';
import { emptyLog, pruned, withBrake, withTurn } from '../../../model/broken/log';
import { DEFAULT_POLICY } from '../../../model/broken/policy';
import { ago, DEAD, diagnosed, host, MINUTE, NOW } from './fixtures';

const many = (amount, prefix, conditions = {}, fields = {}) =>
  Array.from({ length: amount }, (_, at) => host(`${prefix}${at}`, conditions, fields));
const elsewhere = (amount, zone = 'a') => many(amount, `${zone}-other`, {}, { group: 'other', zone });

function brakes(hosts, facts = {}, policy = DEFAULT_POLICY) {
  const none = { unmatched: [], leases: new Map(), replaced: [], launches: new Map([['web', 'v1']]), now: NOW };
  return brakesOn(['web'], { hosts: diagnosed(hosts), ...none, ...facts }, policy);
}
const kindsOf = (...args) =>
  brakes(...args)
    .map(({ on, doubt }) => doubt ?? on)
    .join(' ');

describe('too much looks broken', () => {
  test.each([
    [1, 1, ''],
    [1, 2, ''],
    [2, 2, 'group'],
    [2, 3, 'group'],
    [2, 5, 'group'],
    [2, 6, ''],
    [3, 6, 'group'],
    [20, 100, ''],
    [21, 100, 'group'],
  ])('%i of a group of %i: "%s"', (broken, size, expected) => {
    expect(kindsOf([...many(broken, 'x', DEAD), ...many(size - broken, 'y'), ...elsewhere(200)])).toBe(expected);
  });

  test('a cluster of one can be mended', () => expect(kindsOf([host('x', DEAD)])).toBe(''));

  test.each([
    ['has only just begun', host('y', { Ready: ['Unknown', 0] })],
    ['has opted out', host('y', DEAD, { optOut: 'it is marked' })],
  ])('a node counts that %s', (_, other) => expect(kindsOf([host('x', DEAD), other, ...elsewhere(50)])).toBe('group'));

  test.each([
    ['an extra instance of a cycle', { annotations: { 'noderoll.dev/shielded-by': 'cycle' } }],
    ['an instance that is starting', { node: undefined, startedAt: NOW }],
  ])('%s lifts no brake', (_, fields) => {
    expect(kindsOf([...many(2, 'x', DEAD), ...many(3, 'y'), host('new', {}, fields), ...elsewhere(50)])).toBe('group');
  });

  test('a zone that is away stops groups in other zones too', () => {
    const away = many(4, 'away', DEAD, { group: 'other', zone: 'b' });
    const [brake, ...rest] = brakes([host('x', DEAD), ...away, ...elsewhere(50)]);
    expect([describeBrake(brake), rest]).toEqual([
      expect.stringContaining(
        '4 of the 4 nodes in zone b look broken (away0, away1, away2 and 1 more), and the limit is 2',
      ),
      [],
    ]);
  });

  test('faults that are spread over groups and zones stop the cluster', () => {
    const spread = ['a', 'b', 'c'].flatMap((zone) => [host(zone, DEAD, { group: zone, zone }), ...elsewhere(2, zone)]);
    expect(kindsOf(spread)).toBe('cluster');
  });

  test('a person can override it', () => {
    expect(kindsOf(many(9, 'x', DEAD), {}, { ...DEFAULT_POLICY, ignoreBrakes: true })).toBe('');
  });
});

describe('our own view', () => {
  const fleet = [host('x', DEAD), ...many(9, 'y')];
  const leases = (stale) => new Map(many(9, 'y').map(({ name }, at) => [name, ago(at < stale ? 4 : 0)]));
  const unjoined = host('u', {}, { node: undefined });

  test.each([
    ['no Node at all', [unjoined], {}, 'no-nodes'],
    ['a Node without a provider id', [unjoined, ...many(9, 'y')], { unmatched: ['u'] }, 'no-provider-id'],
    ['Ready Nodes without heartbeats', fleet, { leases: leases(3) }, 'stale-leases'],
    ['a few late heartbeats', fleet, { leases: leases(2) }, ''],
    ['Leases that cannot be read', fleet, {}, ''],
  ])('with %s', (_, hosts, facts, expected) => expect(kindsOf(hosts, facts)).toBe(expected));
});

describe('replacements that break', () => {
  const entry = (name, started, at, more = {}) => ({
    ...{ instanceId: `i-${name}`, name, group: 'web', launches: 'v1' },
    ...{ startedAt: ago(started), brokeAt: ago(at + 10), askedAt: ago(at + 5), at: ago(at), ...more },
  });
  const [original, second] = [entry('a', 9000, 200), entry('b', 203, 100)];
  const third = host('c', DEAD, { startedAt: ago(103) });

  test.each([
    ['one is bad luck', [original], host('b', DEAD, { startedAt: ago(203) }), ''],
    ['one that has its turn counts once', [original, second], host('b', DEAD, { startedAt: ago(203) }), ''],
    ['two stop it', [original, second], third, 'replacements'],
    ['old nodes that break do not', [original, entry('b', 9000, 100)], host('c', DEAD), ''],
    ['nor do those of an earlier template', [original, second].map((each) => ({ ...each, launches: 'v0' })), third, ''],
    ['nor one that ran for a day', [entry('a', 9000, 3000), entry('b', 3003, 100)], third, ''],
  ])('%s', (_, replaced, present, expected) => expect(kindsOf([present], { replaced })).toBe(expected));
});

describe('the pace', () => {
  /** Each step is a minute and a node that asks, or `brake`. Gives the minute until which each has to wait. */
  function waitsOf(steps) {
    let log = emptyLog();
    return steps.flatMap(([minute, instanceId, more]) => {
      const now = NOW + minute * MINUTE;
      if (instanceId === 'brake') return ((log = withBrake(log, ['web'], now)), []);
      const turn = withTurn(log, { instanceId, group: 'web', askedAt: 0, paceMs: 5 * MINUTE, ...more }, now);
      log = pruned(turn.log, now);
      return turn.notBefore === undefined ? 'go' : (turn.notBefore - NOW) / MINUTE;
    });
  }

  test.each([
    [
      'holds across groups',
      [
        [0, 'a'],
        [1, 'b', { group: 'other' }],
        [5, 'b'],
        [5, 'c'],
      ],
      ['go', 5, 'go', 10],
    ],
    [
      'lets a node keep its turn',
      [
        [0, 'a'],
        [1, 'a'],
      ],
      ['go', 'go'],
    ],
    [
      'counts from when a brake is found lifted',
      [
        [0, 'brake'],
        [30, 'a'],
        [34, 'a'],
        [35, 'a'],
      ],
      [35, 35, 'go'],
    ],
    [
      'queues again what a brake has stopped',
      [
        [0, 'a'],
        [5, 'b'],
        [6, 'brake'],
        [7, 'a'],
        [12, 'a'],
        [12, 'b'],
      ],
      ['go', 'go', 12, 'go', 17],
    ],
    [
      "ignores another group's brake",
      [
        [0, 'brake'],
        [1, 'a', { group: 'other' }],
      ],
      ['go'],
    ],
    [
      'ignores a brake of long ago',
      [
        [0, 'brake'],
        [600, 'a'],
      ],
      ['go'],
    ],
    [
      'yields to a person, and counts that node',
      [
        [0, 'a'],
        [1, 'b', { ignoreBrakes: true }],
        [2, 'c'],
      ],
      ['go', 'go', 6],
    ],
  ])('%s', (_, steps, expected) => expect(waitsOf(steps)).toEqual(expected));
});
