import { renderReport } from '../../../cli/report/render';
import { describeObstacles } from '../../../model/retirement/obstacles';
import { timelinesOf } from '../../../model/report/timeline';

describe('a report', () => {
  const obstacle = (name, budget) => ({
    ...{ kind: 'budget', pod: { namespace: 'shop', name, ready: true } },
    budget: { namespace: 'shop', name: budget, needed: 2, healthy: 2 },
  });
  const blockedBy = (...obstacles) => ({ step: 'Draining', ...describeObstacles(obstacles) });
  const nodeLog = (name, samples) => ({
    ...{ name, instanceId: name },
    samples: Object.entries(samples).map(([seconds, moment]) => ({ at: seconds * 1000, ...moment })),
  });
  const accounted = timelinesOf(
    [
      nodeLog('first', {
        0: { step: 'Draining' },
        10: blockedBy(obstacle('a', 'cart'), obstacle('b', 'cart'), obstacle('c', 'db')),
        20: blockedBy(obstacle('c', 'db')),
        40: { step: 'Terminating' },
        50: { step: 'Terminating', end: 'done' },
      }),
      nodeLog('\x1b[2Jsecond', {
        60: blockedBy(obstacle('d', 'db')),
        80: { ...blockedBy(obstacle('d', 'db')), paused: true },
      }),
    ],
    100_000,
  );

  test('charges each budget for the time that it blocked, pauses aside', () => {
    expect(accounted.budgets.map(({ budget, ms }) => [budget, ms])).toEqual([
      ['shop/db', 50_000],
      ['shop/cart', 10_000],
    ]);
  });

  test('draws each node to scale, within the width of the terminal', () => {
    const whole = { id: 'c', phase: 'ScalingUp', message: '', startedAt: new Date(0).toISOString(), ms: 100_000 };
    const record = { startedBy: {}, replacements: [], gates: [], approvals: [] };
    const report = { ...whole, ...accounted, ...record, phases: [], interventions: [], notes: [] };
    expect(renderReport(report, { width: 44, colour: false }).lines.slice(3, 6)).toEqual([
      '        0              1m40s',
      'first   ██!!!!!!░░··········  50s',
      'second  ············!!!!====  40s unfinished',
    ]);
  });
});
