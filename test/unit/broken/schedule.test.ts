import { afterBroken, decideBroken } from '../../../model/broken/verdicts';
import { decide } from '../../../model/schedule/schedule';
import { trackStalls } from '../../../model/schedule/stalls';

const FACTS = { budget: { limit: 9, out: [] }, dry: false };
const group = (name, more = {}) => ({
  ...{ name, groups: [name], role: 'node', priority: 0, cycle: `cycle/${name}`, launches: 'v2', maxFailures: 0 },
  ...{ stale: [{ instanceId: `i-${name}`, name: `node-${name}` }], dead: [], brakes: [], optedOut: [], ...more },
});
const dead = { dead: [{ instanceId: 'i-a', nodeName: 'node-a', group: 'a' }] };
const brake = (on) => ({ brakes: [{ on, name: 'a', nodes: ['x', 'y'], total: 2, of: 2, limit: 1 }] });
const running = { last: { outcome: 'running' } };
const failed = { last: { outcome: 'failed', attempt: { failures: 0, launches: 'v2', stale: ['i-a'] } } };
const full = { budget: { limit: 1, out: ['i-x'] }, out: { notReady: ['node-x'], leaving: [] } };
const briefly = ({ state, cycle, stall, inTheWay = [] }) =>
  [state, cycle, stall, ...inTheWay].filter(Boolean).join(' ');

test.each([
  ['starts a cycle', {}, {}, 'started cycle/a'],
  ['starts none when dry', {}, { dry: true }, 'would-start'],
  ['starts none in a freeze', { ...dead, heldBy: 'other' }, { freeze: {} }, 'waiting frozen'],
  ['starts none under a brake', { ...dead, ...brake('group'), heldBy: 'other' }, {}, 'stopped brake x y'],
  ['tells of a brake on a running cycle', { ...running, ...brake('zone') }, {}, 'stopped cluster-brake x y'],
  ['halts after a failure', failed, {}, 'halted cycle/a halted node-a'],
  ["retires a dead node beside another's cycle", { ...dead, heldBy: 'other' }, {}, 'started'],
  ["lets a sick node wait for another's cycle", { heldBy: 'other' }, {}, 'waiting held node-a'],
  ['needs no room for a dead node', dead, full, 'started cycle/a'],
  ['needs room for a sick one', {}, full, 'waiting budget node-x'],
  ['leaves what has opted out', { stale: [], optedOut: ['x'] }, {}, 'skipped'],
  ['tells of local data', { stale: [], leftOut: { message: '', nodes: ['x'] } }, {}, 'skipped skipped x'],
])('for broken nodes, a check %s', (_, state, facts, expected) => {
  expect(decideBroken([group('a', state)], { ...FACTS, ...facts }).map(briefly)).toEqual([expected]);
});

test.each([
  ['waits while they are replaced', {}, 'waiting'],
  ['waits during an outage', brake('zone'), 'waiting'],
  ['goes on if only their replacements were bad', brake('replacements'), 'started'],
  ['goes on if there are none', { stale: [] }, 'started'],
])('with broken nodes, an update %s', (_, state, expected) => {
  const broken = [group('a', state)];
  const standings = afterBroken([group('a')], broken, decideBroken(broken, FACTS));
  expect(decide(standings, FACTS)[0].state).toBe(expected);
});

test.each([
  ['a budget that NotReady nodes use up', {}, full, 'waiting budget node-x'],
  ['the same under a running cycle', running, full, 'running cycle/a budget node-x'],
  ['a budget that leaving nodes use up', {}, { ...full, out: { notReady: [], leaving: ['x'] } }, 'waiting x'],
  ['a paused cycle', { last: { outcome: 'running', paused: 'Paused' } }, {}, 'running cycle/a held node-a'],
  ['failures', failed, {}, 'halted cycle/a halted node-a'],
  ['a missing group', { skipped: 'gone' }, {}, 'skipped skipped'],
  ['a parked one', { skipped: 'parked', isIdle: true }, {}, 'skipped'],
  ['a closed window', { opening: { open: false, until: 0 } }, {}, 'waiting'],
])('what stalls an update: %s', (_, state, facts, expected) => {
  expect(decide([group('a', state)], { ...FACTS, ...facts }).map(briefly)).toEqual([expected]);
});

/** A check a minute, each with its stalls as `kind` or `kind:nodeGroup`. Gives how many lines each tells. */
function told(checks) {
  let stalls = [];
  return checks.map((check, minute) => {
    const verdicts = (check.match(/\S+/g) ?? []).map((word) => {
      const [stall, nodeGroup = 'a'] = word.split(':');
      return { stall, nodeGroup, message: stall };
    });
    const tracked = trackStalls(verdicts, stalls, { at: new Date(minute * 60_000).toISOString(), patienceMs: 120_000 });
    ({ stalls } = tracked);
    return tracked.lines.length;
  });
}

test.each([
  ['once', ['brake', 'brake', 'brake'], [1, 0, 0]],
  ['again when it comes back', ['halted', '', 'halted'], [1, 0, 1]],
  ['of an outage in one line', ['cluster-brake:a cluster-brake:b', 'cluster-brake:c'], [1, 0]],
  [
    'of an outage that spreads, but not of one that shrinks',
    ['brake', 'cluster-brake', 'brake', 'brake:b', '', 'brake'],
    [1, 1, 0, 0, 0, 1],
  ],
  ['of a full budget once it lasts', ['budget', 'budget:b', 'budget', 'budget'], [0, 0, 1, 0]],
  ['not of a budget that an outage fills', Array(4).fill('cluster-brake budget:b'), [1, 0, 0, 0]],
])('people are told %s', (_, checks, expected) => expect(told(checks)).toEqual(expected));
