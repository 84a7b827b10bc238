import fc from 'fast-check';
import { claimsOfTour } from '../../../cli/demo/steps';
import { judge } from '../../../cli/demo/verdict';
import { LiveView } from '../../../cli/status/live-view';
import { remedies, commandWriter } from '../../../cli/status/hints';
import { LogView } from '../../../cli/status/log-view';
import { Page } from '../../../cli/output/page';
import { renderPlan } from '../../../cli/plan/render';
import { renderStatus } from '../../../cli/status/render';
import { toJson, widthOf } from '../../../cli/output/text';
import { waiting } from '../../../model/status/progress';
import { at, blockedNode, BUDGET, cycle, node, NOW, plan, screen } from './fixtures';

const commandLine = commandWriter();
const wide = { width: 120, colour: false };
const render = (status, view = {}) => renderStatus(status, { layout: wide, now: NOW, commandLine, ...view });

describe('a status', () => {
  test('says what blocks a node, since when, until when, and what can be done', () => {
    const status = cycle({
      workLeftMs: 1_200_000,
      nodes: [node(1, { phase: 'Done' }), blockedNode(17), node(18)],
      replacements: [{ group: 'workers', name: 'i-0abc', waitingFor: 'its Node to register', since: at(-5) }],
    });
    expect(render(status).lines).toEqual([
      'cycle/prod/roll  WaitingTermination',
      `${'█'.repeat(10)}${'░'.repeat(20)}  3/9 nodes · 10m so far, about 20m left once it goes on`,
      'workers · Surge · 2 at a time',
      'Draining 1 node',
      '',
      'ip-10-0-3-17  Draining 4m12s (times out in 25m48s)',
      `  ${BUDGET}`,
      '  Leave it out: noderoll skip cycle/prod/roll ip-10-0-3-17.ec2.internal',
      '  Override budgets: noderoll force cycle/prod/roll ip-10-0-3-17.ec2.internal --reason WHY',
      '  Wait longer: noderoll set cycle/prod/roll --timeout 3h',
      'i-0abc        Replacement 5s',
      '  its Node to register',
    ]);
  });

  test('gives no time left while paused, and says who paused it and how to go on', () => {
    const interventions = [{ at: at(-60), action: 'pause' as const, by: 'ana@laptop', reason: 'incident' }];
    const text = render(cycle({ paused: true, estimatedEnd: at(1200), interventions })).lines.join('\n');
    expect(text).toContain('PAUSED');
    expect(text).toContain('1m ago: pause by ana@laptop: incident\nGo on: noderoll resume cycle/prod/roll');
    expect(text).not.toContain('left');
  });

  test('counts the time left down only while the work goes on', () => {
    const left = (fields, seconds) =>
      /about (\w+) left/.exec(
        render(cycle({ estimatedEnd: at(1200), ...fields }), { now: NOW + seconds * 1000 }).lines[1],
      )?.[1];
    const blocked = { workLeftMs: 1_200_000, nodes: [blockedNode(1)] };
    expect([left({}, 0), left({}, 600), left(blocked, 0), left(blocked, 600)]).toEqual(['20m', '10m', '20m', '20m']);
    expect(left({ nodes: [blockedNode(1)] }, 0)).toBeUndefined();
  });

  test.each([
    [['freeze'], ['Unfreeze: noderoll unfreeze --cluster prod']],
    [
      ['person', 'freeze'],
      ['Unfreeze: noderoll unfreeze --cluster prod', 'Go on: noderoll resume cycle/prod/roll'],
    ],
  ])('held by %j offers the commands that would lift that', (holds, commands) => {
    expect(render(cycle({ paused: true, holds })).lines.filter((line) => line.includes('noderoll '))).toEqual(commands);
  });

  test('says of a command that it was ignored, and why', () => {
    const skip = { at: at(-60), action: 'skip' as const, by: 'ana', reason: 'slow', detail: 'ignored: no such node' };
    expect(render(cycle({ interventions: [{ ...skip, ignored: true }] })).lines.at(-1)).toBe(
      '1m ago: skip by ana: slow (ignored: no such node)',
    );
  });

  test('says that a canary waits for approval, and how to give it', () => {
    const { lines } = render(cycle({ paused: true, awaitingApproval: true }));
    expect(lines[0]).toMatch(/AWAITING APPROVAL$/);
    expect(lines).toContain('Approve it: noderoll resume cycle/prod/roll');
  });

  test('says why a budget is exhausted, and offers no force in a full cluster', () => {
    const unhealthy = [{ pod: 'shop/q8m', state: 'Pending', why: 'Insufficient cpu', unschedulable: true }];
    const figures = { needed: 5, healthy: 5, expected: 6, unhealthy };
    const progress = waiting({ kind: 'budget', pod: 'shop/x2k', more: 2, budget: 'shop/checkout', ...figures });
    expect(render(cycle({ nodes: [{ ...blockedNode(1), ...progress }] })).lines.slice(6)).toEqual([
      '  shop/x2k and 2 more: budget shop/checkout needs 5 healthy pods and has 5 of 6, so it allows no eviction',
      '    shop/q8m is Pending: Insufficient cpu',
      '    The cluster has no room for the pods that have left. Add a node that fits them, or free some room',
      '  Look at the pod: kubectl describe pod q8m --namespace shop',
      '  Leave it out: noderoll skip cycle/prod/roll ip-10-0-3-1.ec2.internal',
      '  Wait longer: noderoll set cycle/prod/roll --timeout 3h',
    ]);
  });

  test('offers no remedies once the work has ended', () => {
    const text = render(cycle({ phase: 'Failed', endedAt: at(0), nodes: [blockedNode(1)] })).lines.join('\n');
    expect(text).toContain(BUDGET);
    expect(text).not.toMatch(/noderoll skip|times out/);
  });

  test('of a big cycle fits a small terminal, blocked nodes first', () => {
    const nodes = Array.from({ length: 5000 }, (_, n) => node(n, { phase: 'Draining', since: at(-1) }));
    const page = render(cycle({ nodes: [...nodes, blockedNode(9999)] }), {
      layout: { ...wide, width: 40 },
      maxRows: 23,
    });
    expect(page.height).toBeLessThanOrEqual(23);
    expect(page.lines.find((line) => line.startsWith('ip-'))).toMatch(/^ip-10-0-3-9999/);
    expect(page.lines.at(-1)).toMatch(/^… and \d+ more$/);
    expect(page.lines.map((line) => line.trim())).toContain(
      'noderoll skip cycle/prod/roll ip-10-0-3-9999.ec2.internal',
    );
  });

  test('shows text from the cluster without its control characters', () => {
    const hostile = 'a\x1b[2Jb\x07c\x9b\u202ed\r\ne';
    const status = cycle({ message: hostile, notes: [hostile], nodes: [{ ...blockedNode(1), name: hostile }] });
    expect(render(status).lines.join('')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(toJson(status)).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(JSON.parse(toJson(status))).toEqual(status);
  });
});

describe('remedies', () => {
  test('never offer a timeout shorter than the one in force', () => {
    const hints = remedies(cycle(), { ...blockedNode(1), timesOutAt: at(24 * 3600) }, commandLine);
    expect(hints.at(-1)?.[1]).toBe('noderoll set cycle/prod/roll --timeout 26h');
  });

  test('are quoted for a shell, and carry the flags that reach the same Temporal', () => {
    const hints = remedies(cycle({ id: "cycle/it's/x" }), blockedNode(1), commandWriter(['--temporal-address', 'a:1']));
    expect(hints[0][1]).toBe(`noderoll skip 'cycle/it'\\''s/x' ip-10-0-3-1.ec2.internal --temporal-address a:1`);
  });
});

test('wrapping keeps every character and respects the width', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '節', '█'), maxLength: 200 });
  fc.assert(
    fc.property(texts, fc.integer({ min: 8, max: 60 }), (text, width) => {
      const { lines } = new Page({ width, colour: false }).add(text, { indent: 2 });
      expect(lines.join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
      expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
    }),
  );
});

describe('the log view', () => {
  test('tells each change once, and nothing of nodes that were done before', () => {
    const logView = new LogView(commandLine);
    const status = (phase) => cycle({ nodes: [node(1, { phase: 'Done' }), node(2, { phase })] });
    expect(logView.changes(status('Pending'), NOW)).toEqual([
      'cycle/prod/roll WaitingTermination, 3/9 nodes: Draining 1 node',
    ]);
    expect(logView.changes(status('Draining'), NOW + 1000)).toEqual(['ip-10-0-3-2 Draining']);
    expect(logView.changes(status('Draining'), NOW + 2000)).toEqual([]);
  });

  test('dates what people did well before the following began', () => {
    const interventions = [
      { action: 'pause', at: at(-300) },
      { action: 'resume', at: at(-1) },
    ];
    const lines = new LogView(commandLine).changes(cycle({ interventions } as never), NOW);
    expect(lines.slice(0, 2)).toEqual(['pause (5m ago)', 'resume']);
  });

  test('offers remedies once, and only for a block that lasts', () => {
    const logView = new LogView(commandLine);
    const offers = (seconds) =>
      logView.changes(cycle({ nodes: [blockedNode(1)] }), NOW + seconds * 1000).filter((line) => /noderoll/.test(line));
    logView.changes(cycle(), NOW);
    expect([offers(1), offers(2), offers(7), offers(9)].map((lines) => lines.length)).toEqual([0, 0, 3, 0]);
  });
});

describe('the live view', () => {
  beforeEach(() => jest.useFakeTimers({ now: NOW }));
  afterEach(() => jest.useRealTimers());

  test('writes no escape codes into a pipe, and tells an outage once', () => {
    const { terminal, text } = screen();
    const liveView = new LiveView(terminal, commandLine);
    liveView.show(cycle());
    liveView.waitFor('Waiting for a worker');
    liveView.waitFor('Waiting for a worker');
    liveView.show(cycle());
    liveView.close();
    expect(text()).toMatch(/^\S+Z cycle\/prod\/roll .*\n\S+Z Waiting for a worker\n\S+Z Back after 0s\n$/);
  });

  test('offers to abort a lone drain that is blocked, and says what blocks it once', () => {
    const { terminal, writes } = screen({ columns: 120, rows: 24 });
    const liveView = new LiveView(terminal, commandLine);
    const common = { id: 'node/prod/i-01', message: `Blocked by ${BUDGET}`, nodes: [blockedNode(1)] };
    liveView.show({ ...cycle(common), kind: 'node', phase: 'Draining', causes: ['noderoll drain'] });
    liveView.close();
    expect(writes[0]).toContain('Keep the node: noderoll abort node/prod/i-01');
    expect(writes[0].split(BUDGET)).toHaveLength(2);
  });

  test('offers no abort of a drain that AWS imposes', () => {
    const { terminal, writes } = screen({ columns: 120, rows: 24 });
    const liveView = new LiveView(terminal, commandLine);
    const common = cycle({ id: 'node/prod/i-01', nodes: [blockedNode(1)] });
    liveView.show({ ...common, kind: 'node', phase: 'Draining', causes: ['lifecycle hook drain'], imposed: true });
    liveView.close();
    expect(writes[0]).toContain('noderoll force');
    expect(writes[0]).not.toContain('noderoll abort');
  });

  test('erases as many rows as it drew, counting those that the terminal wrapped', () => {
    const { terminal, writes } = screen({ columns: 20, rows: 24 });
    terminal.redraw(terminal.page().add('title').command('Run:', 'x'.repeat(30)));
    terminal.erase();
    expect(writes[1]).toBe('\r\x1b[4A\x1b[J');
  });
});

describe('a plan', () => {
  test('shows the nodes, the size changes and the blockers first', () => {
    const findings = [
      { severity: 'warning' as const, kind: 'b', message: 'one replica' },
      { severity: 'blocker' as const, kind: 'a', message: 'no disruption allowed' },
    ];
    const text = renderPlan(plan({ findings }), wide).lines.join('\n');
    expect(text).toMatch(/^1 +ip-10-0-3-1 +Ready +4 +us-east-1a +i-01 +workers$/m);
    expect(text).toContain('desired capacity 1 → 2 → 1, maximum stays 3');
    expect(text).toContain('Blocker: no disruption allowed\nWarning: one replica\n1 blocker would stop this cycle.');
  });

  test('drops columns on a narrow terminal', () => {
    expect(renderPlan(plan(), { ...wide, width: 32 }).lines).toContain('1     ip-10-0-3-1  Ready  4');
  });
});

test("the demo's verdict needs a clean audit, successful work and every node replaced", () => {
  const audit = { replaced: ['a'], violations: [] } as never;
  const broken = { replaced: ['a'], violations: [{ message: 'a cordon' }] } as never;
  const done = [cycle({ phase: 'Successful' })];
  expect(judge(audit, claimsOfTour(done, 9)).ok).toBe(true);
  expect(judge(broken, claimsOfTour(done, 9)).ok).toBe(false);
  expect(judge(audit, claimsOfTour(done, 8)).ok).toBe(false);
  expect(judge(audit, claimsOfTour([cycle({ phase: 'Failed' })], 9)).ok).toBe(false);
});
