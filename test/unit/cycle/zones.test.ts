import fc from 'fast-check';
import { toCycleRequest } from '../../../model/input';
import { compare, openLedger, reconcile, resized } from '../../../model/cycle/ledger';
import { zonesToLaunchIn } from '../../../model/cycle/zones';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { wantedSurplus } from '../../../workflows/cycle/capacity';
import { Cycle } from '../../../workflows/cycle/cycle';
import { permitTerminations } from '../../../workflows/cycle/termination-permits';
import { applyReports } from '../../../workflows/cycle/reports';
import { fillWindow } from '../../../workflows/cycle/window';
import { manifest } from '../input/support';

// The cycle's own steps run here without Temporal, against a group that launches into its emptiest zone, and late.
jest.mock('@temporalio/workflow', () => ({ workflowInfo: () => ({ workflowId: 'cycle/prod/zones' }) }));
jest.mock('../../../workflows/runtime/activities', () => ({ observe: () => ({ findStrandedPods: async () => ({}) }) }));
jest.mock('../../../workflows/runtime/cancellation', () => ({ conditionBy: async () => true }));
jest.mock('../../../workflows/runtime/signals', () => ({ sendSignal: async () => true }));

const ZONES = ['a', 'b', 'c'];

/** Cycles a whole group. `choices` says what happens next, of all that could. Returns the size of each zone. */
async function cycleGroup(nodes, concurrency, choices, skipsFirst) {
  const group = { name: 'workers', min: 0, max: 99, desired: nodes, members: [] };
  const sizes = () => ZONES.map((zone) => group.members.filter((member) => member.zone === zone).length);
  const booting = new Set();
  let serial = 0;
  const launch = () => {
    const zone = ZONES[sizes().indexOf(Math.min(...sizes()))];
    group.members.push({ instanceId: `i-${++serial}`, zone, state: 'InService' });
    booting.add(`i-${serial}`);
  };
  while (group.members.length < nodes) launch();
  booting.clear();

  const cycle = Cycle.begin({ ...DEFAULT_SETTINGS, cluster: 'prod' });
  const targets = group.members.map((each) => ({ ...each, group: 'workers', state: { is: 'waiting' } }));
  const account = {
    ledger: openLedger(
      group,
      targets.map(({ instanceId }) => instanceId),
      'Surge',
    ),
    landed: {},
  };
  const request = toCycleRequest(manifest({ cycleSettings: { concurrency } }));
  Object.assign(cycle.state, { request, groups: [account] });
  cycle.add(targets);
  account.ledger = resized(account.ledger, wantedSurplus(cycle, account));
  group.desired = account.ledger.size.desired;
  while (group.members.length < group.desired) launch();

  const look = async () => {
    const view = compare(account.ledger, group);
    const fresh = view.fresh.map((each) => ({
      ...each,
      waitingFor: booting.has(each.instanceId) ? 'boot' : undefined,
    }));
    account.ledger = reconcile(account.ledger, { ...view, fresh });
  };
  const terminate = ({ instanceId, state }) => {
    group.members = group.members.filter((member) => member.instanceId !== instanceId);
    if (state.released.shrink) group.desired -= 1;
    const sizeEffect = state.released.shrink ? 'lowered' : 'kept';
    state.report = { sizeEffect, end: { outcome: 'done', notes: [] } };
  };
  const turn = async () => {
    await permitTerminations(cycle, { look });
    cycle.inFlight.filter(({ state }) => state.released).forEach(terminate);
    applyReports(cycle);
    await fillWindow(cycle);
    const [first] = cycle.inFlight;
    if (!skipsFirst || !first || first.state.closing || targets.some(({ state }) => state.is === 'skipped')) return;
    first.state.report = { end: { outcome: 'withdrawn', notes: [] } };
    applyReports(cycle);
    await look();
  };
  while (cycle.waiting.length + cycle.inFlight.length > 0) {
    const draining = cycle.inFlight.filter(({ state }) => !state.report);
    const possible = [
      turn,
      look,
      ...(group.members.length < group.desired ? [launch] : []),
      ...[...booting].map((id) => () => booting.delete(id)),
      ...draining.map(
        ({ state }) =>
          () =>
            (state.report = { step: 'Drained', since: Date.now() }),
      ),
    ];
    await possible[choices(fc.nat, possible.length - 1)]();
  }
  return sizes();
}

test('a cycle of a whole group leaves its zones even, in whatever order nodes drain and launches come', async () => {
  const [nodes, concurrency] = [fc.integer({ min: 3, max: 20 }), fc.integer({ min: 1, max: 10 })];
  const property = fc.asyncProperty(nodes, concurrency, fc.noShrink(fc.noBias(fc.gen())), async (...input) => {
    const sizes = await cycleGroup(...input);
    expect(sizes.reduce((a, b) => a + b)).toBe(input[0]);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
  });
  await fc.assert(property, { numRuns: 500 });
});

test('so does a cycle of one node at a time in which the first is skipped', async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 6, max: 12 }),
    fc.noShrink(fc.noBias(fc.gen())),
    async (nodes, choices) => {
      const sizes = await cycleGroup(nodes, 1, choices, true);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    },
  );
  await fc.assert(property);
});

test.each([
  ['each next node gets a launch in its zone', '', 0, 'ab'],
  ['a spare serves a node in its zone', 'a', 0, 'b'],
  ['a spare serves a node that is not next', 'c', 0, 'a'],
  ['a spare in a zone with no node left serves none', 'd', 0, 'ab'],
  ['a launch that is under way may serve any', '', 1, 'a'],
])('with LaunchInstances, %s', (_, spares, underWay, zones) => {
  const inZones = (names) => [...names].map((zone) => ({ zone }));
  expect(zonesToLaunchIn(inZones('ab'), inZones('abca'), inZones(spares), underWay)).toEqual([...zones]);
});
