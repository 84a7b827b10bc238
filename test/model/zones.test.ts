import fc from 'fast-check';
import { toCycleRequest } from '../../model/input';
import { compare, openLedger, reconcile, resized } from '../../model/ledger';
import { DEFAULT_SETTINGS } from '../../model/settings';
import { wantedSurplus } from '../../workflows/cycle/capacity';
import { Cycle } from '../../workflows/cycle/cycle';
import { releaseDrained } from '../../workflows/cycle/releases';
import { bookReports } from '../../workflows/cycle/reports';
import { fillWindow } from '../../workflows/cycle/window';
import { manifest } from '../input/support';

// The cycle's own steps run here without Temporal, against a group that launches into its emptiest zone, and late.
jest.mock('@temporalio/workflow', () => ({ workflowInfo: () => ({ workflowId: 'cycle/prod/zones' }) }));
jest.mock('../../workflows/activities', () => ({ observe: () => ({ findStrandedPods: async () => ({}) }) }));
jest.mock('../../workflows/flow', () => ({ tell: async () => true, conditionBy: async () => true }));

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
    await releaseDrained(cycle, { look });
    cycle.inFlight.filter(({ state }) => state.released).forEach(terminate);
    bookReports(cycle);
    await fillWindow(cycle);
    const [first] = cycle.inFlight;
    if (!skipsFirst || !first || first.state.closing || targets.some(({ state }) => state.is === 'skipped')) return;
    first.state.report = { end: { outcome: 'withdrawn', notes: [] } };
    bookReports(cycle);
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
