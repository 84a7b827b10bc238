import {
  count,
  type CycleStatus,
  describePin,
  explain,
  hasEnded,
  type NodeStatus,
  type ReplacementStatus,
  type Status,
} from '../../client/model';
import { renderGates } from '../gates/render';
import { type CommandWriter, remedies, waysOn } from './hints';
import { type Layout, Page } from '../output/page';
import { pad, shortName, widthOf } from '../output/text';
import {
  describeIntervention,
  heldAs,
  isActive,
  limitOf,
  namesOfGroups,
  progressOf,
  repeatsALine,
  since,
  timingOf,
  toneOf,
} from './words';

const RECENT_INTERVENTIONS = 5;

export interface View {
  layout: Layout;
  now: number;
  commandLine: CommandWriter;
  /** The most rows that the page may take. Default: any number. */
  maxRows?: number;
  /** Whether to offer remedies for a blocked node. Default: always. */
  isStuck?: (node: NodeStatus) => boolean;
}

export function renderStatus(status: Status, view: View): Page {
  const head = renderHead(status, view);
  const tail = renderTail(status, view);
  const body = renderBody(status, view, (view.maxRows ?? Infinity) - head.height - tail.height - 2);
  for (const part of [body, tail]) if (part.lines.length > 0) head.blank().append(part);
  return head;
}

function renderHead(status: Status, { layout, now, maxRows }: View): Page {
  const page = new Page(layout);
  page.add([
    ['bold', status.id],
    '  ',
    [toneOf(status.phase), status.phase],
    ['yellow', heldAs(status) ? `  ${heldAs(status).toUpperCase()}` : ''],
  ]);
  if (status.kind === 'cycle' && status.rollback && status.phase !== 'Successful') {
    for (const pin of status.rollback.pins) page.add([['dim', `Rolls back ${describePin(pin)}`]]);
  }
  if (status.kind === 'node') {
    page.add([['dim', [...status.causes, timingOf(status, now)].join(' · ')]]);
  } else if (status.progress.total > 0) {
    const cells = Math.max(5, Math.min(30, layout.width - 50));
    const filled = Math.min(cells, Math.floor((cells * status.progress.done) / status.progress.total));
    const figures = `  ${progressOf(status)} · ${timingOf(status, now)}`;
    page.add([['green', '█'.repeat(filled)], ['dim', '░'.repeat(cells - filled)], figures]);
    page.add([['dim', settingsOf(status)]]);
    if (status.hold && status.hold !== status.message) page.add([['yellow', status.hold]], { hang: 0 });
  }
  if (status.message !== '' && !repeatsALine(status)) page.add(status.message, { hang: 0 });
  // A live view has few rows, and its message names the gate that holds the cycle.
  const gates = status.kind === 'cycle' && maxRows === undefined ? status.gates : undefined;
  return gates ? page.blank().append(renderGates(gates, layout, now)) : page;
}

function settingsOf({ groups, strategy, concurrency, step, migration }: CycleStatus): string {
  const stage = step && `step ${step.number} of ${step.of}`;
  return [namesOfGroups(groups, migration), strategy, concurrency && `${concurrency} at a time`, stage]
    .filter(Boolean)
    .join(' · ');
}

/** What needs a person comes first, so that it is the last to be left out for lack of room. */
function renderBody(status: Status, view: View, maxRows: number): Page {
  const urgency = (node: NodeStatus) => (isActive(node) ? (isStuck(node, view) ? 0 : 2) : 1);
  const nodes = status.nodes
    .filter((node) => isActive(node) || (status.kind === 'cycle' && ['Failed', 'Skipped'].includes(node.phase)))
    .sort((a, b) => urgency(a) - urgency(b));
  const replacements = status.kind === 'cycle' ? status.replacements : [];
  const names = [...nodes.map((node) => shortName(node.name)), ...replacements.map(nameOfReplacement)];
  const column = Math.min(30, Math.max(0, ...names.map(widthOf)));
  const withRemedies = nodes.filter((node) => isStuck(node, view)).slice(0, view.maxRows === undefined ? 3 : 1);
  const blocks = [
    ...nodes.map((node) => () => renderNode(status, node, view, column, withRemedies.includes(node))),
    ...replacements.map((replacement) => () => renderReplacement(replacement, view, column)),
  ];

  const page = new Page(view.layout);
  let used = 0;
  for (const [at, render] of blocks.entries()) {
    const block = render();
    used += block.height;
    if (at > 0 && used + (at < blocks.length - 1 ? 1 : 0) > maxRows) {
      return page.add([['dim', `… and ${blocks.length - at} more`]]);
    }
    page.append(block);
  }
  return page;
}

const isStuck = (node: NodeStatus, view: View) => node.blocked && isActive(node) && (view.isStuck?.(node) ?? true);

function renderNode(status: Status, node: NodeStatus, view: View, column: number, withRemedies: boolean): Page {
  const { layout, now, commandLine } = view;
  const running = isActive(node) && !hasEnded(status.phase);
  const page = new Page(layout).add([
    ['bold', pad(shortName(node.name), column)],
    '  ',
    [toneOf(node.phase), node.phase],
    running && node.since ? ` ${since(node.since, now)}` : '',
    ['dim', running ? limitOf(node, now) || (status.paused && node.phase !== 'Terminating' ? ' (paused)' : '') : ''],
  ]);
  if (node.symptom) page.add([['dim', `Broken: ${node.symptom}`]], { indent: 2 });
  for (const [at, words] of node.waitingFor.entries()) {
    const reason = node.reasons?.[at];
    const { line = words, details = [] } = reason ? explain(reason) : {};
    page.add([[node.blocked ? 'yellow' : undefined, details.length > 0 ? line : words]], { indent: 2 });
    for (const detail of details) page.add(detail, { indent: 4 });
  }
  if (running && withRemedies) {
    for (const [label, command] of remedies(status, node, commandLine)) page.command(label, command, 2);
  }
  return page;
}

export const nameOfReplacement = ({ name, group }: ReplacementStatus) => (name ? shortName(name) : `(${group})`);

function renderReplacement(replacement: ReplacementStatus, { layout, now }: View, column: number): Page {
  return new Page(layout)
    .add([
      ['bold', pad(nameOfReplacement(replacement), column)],
      '  ',
      ['cyan', 'Replacement'],
      ` ${since(replacement.since, now)}`,
      ['dim', limitOf(replacement, now)],
    ])
    .add(replacement.waitingFor, { indent: 2 });
}

function renderTail(status: Status, { layout, now, commandLine, maxRows }: View): Page {
  const page = new Page(layout);
  const shown = maxRows === undefined ? RECENT_INTERVENTIONS : 1;
  const earlier = status.interventions.length - shown;
  if (earlier > 0 && maxRows === undefined)
    page.add([['dim', `${count(earlier, 'earlier intervention')} (see --json)`]]);
  for (const intervention of status.interventions.slice(-shown)) {
    page.add([['dim', `${since(intervention.at, now)} ago: ${describeIntervention(intervention)}`]]);
  }
  if (maxRows === undefined) for (const note of status.notes) page.add([['yellow', 'Note: '], note]);
  for (const [label, command] of waysOn(status, commandLine)) page.command(label, command);
  return page;
}
