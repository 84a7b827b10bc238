import { count, formatDuration, type Report, type Span as TimeSpan, totalsOf, type Use } from '../../client/model';
import { type Layout, Page, type Span, type Tone } from '../output/page';
import { pad, shortName, widthOf } from '../output/text';
import { clockTime, describeIntervention, toneOf } from '../status/words';
import { factsOf, tablesOf } from './sections';

const WIDEST_BAR = 80;
const NARROWEST_BAR = 10;
const MOST_BUDGETS = 5;

/** Each has a character of its own, so that a bar can be read without colour. */
const SYMBOLS: Record<Use, readonly [Tone, string]> = {
  Cordoning: ['dim', 'c'],
  Queued: ['dim', 'q'],
  Checking: ['cyan', '?'],
  WaitingPods: ['cyan', 'w'],
  Draining: ['green', '█'],
  Deregistering: ['cyan', '▒'],
  DetachingVolumes: ['cyan', 'v'],
  Drained: ['dim', '-'],
  Terminating: ['dim', '░'],
  Restoring: ['yellow', '<'],
  Blocked: ['red', '!'],
  Paused: ['yellow', '='],
};
const OUTCOMES = { done: '', withdrawn: 'kept', spared: 'recovered', failed: 'failed' };

const symbolOf = (use: string) => (Object.hasOwn(SYMBOLS, use) ? SYMBOLS[use as Use] : SYMBOLS.Cordoning);

export function renderReport(report: Report, layout: Layout): Page {
  const { id, phase, message, nodes, startedAt, endedAt, ms } = report;
  const page = new Page(layout).add([['bold', id], '  ', [toneOf(phase), phase], message && `: ${message}`]);
  const began = `${startedAt.slice(0, 10)} ${clockTime(Date.parse(startedAt))}`;
  page.add([['dim', `Started ${began}, ${endedAt ? `took ${formatDuration(ms)}` : `${formatDuration(ms)} so far`}`]]);
  for (const [label, text] of factsOf(report)) page.add([['dim', `${label}: `], text]);

  if (nodes.length > 0) addBars(page.blank(), report);
  else page.blank().add('No node was touched.');
  addShares(page, 'The cycle, by the clock', totalsOf(report.phases), (use) => use);
  addShares(
    page,
    nodes.length > 1 ? 'The nodes, added up' : 'The node',
    report.timeByUse,
    (use) => `${symbolOf(use)[1]} ${use}`,
  );

  if (report.budgets.length > 0) {
    const rows = report.budgets
      .slice(0, MOST_BUDGETS)
      .map((each) => [each.budget, formatDuration(each.ms), count(each.nodes.length, 'node')]);
    page.blank().table(['Budget', 'Blocked for', 'On'], rows);
  }
  for (const { title, head, rows } of tablesOf(report)) {
    // No column is left out of a record, however narrow the terminal.
    const cells = rows.map(([first = '', ...others]) => [shortName(first), ...others]);
    page
      .blank()
      .add([['bold', title]])
      .table(head, cells, { keep: head.length });
  }
  if (report.interventions.length > 0) page.blank().add([['dim', 'Interventions']]);
  for (const each of report.interventions) {
    page.add([['dim', clockTime(Date.parse(each.at))], '  ', describeIntervention(each)], { hang: 11 });
  }
  if (report.notes.length > 0) page.blank().add([['dim', 'Notes']]);
  for (const note of report.notes) page.add(note);
  return page;
}

function addBars(page: Page, { nodes, startedAt, ms }: Report): void {
  const rows = nodes.map(({ name, spans, outcome, ms: own }) => ({
    name: shortName(name),
    spans,
    tail: `${formatDuration(own)} ${outcome ? OUTCOMES[outcome] : 'unfinished'}`.trim(),
  }));
  const widest = (texts: string[]) => texts.reduce((most, text) => Math.max(most, widthOf(text)), 0);
  const nameWidth = widest(rows.map(({ name }) => name)) + 2;
  const room = page.layout.width - nameWidth - widest(rows.map(({ tail }) => tail)) - 2;
  const width = Math.max(NARROWEST_BAR, Math.min(WIDEST_BAR, room));

  const total = formatDuration(ms);
  page.add([['dim', `${pad('', nameWidth)}${pad('0', width - total.length)}${total}`]]);
  for (const { name, spans, tail } of rows) {
    page.add([pad(name, nameWidth), ...barOf(spans, { start: Date.parse(startedAt), ms, width }), '  ', tail]);
  }
}

/** A cell shows the phase that took most of its time, so even the shortest stay of a node shows. */
function barOf(spans: TimeSpan[], { start, ms, width }: { start: number; ms: number; width: number }): Span[] {
  const runs: [Tone, string][] = [];
  for (let cell = 0; cell < width; cell++) {
    const [from, to] = [start + (cell * ms) / width, start + ((cell + 1) * ms) / width];
    const within = spans
      .map((span) => ({ ...span, ms: Math.min(to, Date.parse(span.to)) - Math.max(from, Date.parse(span.from)) }))
      .filter((span) => span.ms > 0);
    const [most] = totalsOf(within);
    const [tone, character] = most ? symbolOf(most.use) : (['dim', '·'] as const);
    const last = runs.at(-1);
    if (last?.[0] === tone) last[1] += character;
    else runs.push([tone, character]);
  }
  return runs;
}

function addShares(page: Page, title: string, totals: { use: string; ms: number }[], label: (use: string) => string) {
  const whole = totals.reduce((total, { ms }) => total + ms, 0);
  const rows = totals.map(({ use, ms }) => [label(use), formatDuration(ms), `${Math.round((100 * ms) / whole)}%`]);
  if (rows.length > 0) page.blank().table([title, 'Time', 'Share'], rows);
}
