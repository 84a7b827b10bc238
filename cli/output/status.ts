import {
  count,
  type CycleStatus,
  hasEnded,
  type NodeStatus,
  type ReplacementStatus,
  type Status,
} from '../../client/model';
import { remedies, type Spell } from './hints';
import { type Layout, Page } from './page';
import { pad, shortName, widthOf } from './text';
import { describeIntervention, isActive, limitOf, progressOf, repeatsALine, since, timingOf, toneOf } from './words';

const RECENT_INTERVENTIONS = 5;

export interface View {
  layout: Layout;
  now: number;
  spell: Spell;
  /** The most rows that the page may take. Default: any number. */
  room?: number;
  /** Whether to offer remedies for a blocked node. Default: always. */
  isStuck?: (node: NodeStatus) => boolean;
}

export function renderStatus(status: Status, view: View): Page {
  const head = renderHead(status, view);
  const tail = renderTail(status, view);
  const body = renderBody(status, view, (view.room ?? Infinity) - head.height - tail.height - 2);
  for (const part of [body, tail]) if (part.lines.length > 0) head.blank().append(part);
  return head;
}

function renderHead(status: Status, { layout, now }: View): Page {
  const page = new Page(layout);
  page.add([
    ['bold', status.id],
    '  ',
    [toneOf(status.phase), status.phase],
    ['yellow', status.paused ? '  PAUSED' : ''],
  ]);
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
  return status.message === '' || repeatsALine(status) ? page : page.add(status.message, { hang: 0 });
}

function settingsOf({ groups, strategy, concurrency }: CycleStatus): string {
  return [groups.join(', '), strategy, concurrency && `${concurrency} at a time`].filter(Boolean).join(' · ');
}

/** What needs a person comes first, so that it is the last to be left out for lack of room. */
function renderBody(status: Status, view: View, room: number): Page {
  const urgency = (node: NodeStatus) => (isActive(node) ? (isStuck(node, view) ? 0 : 2) : 1);
  const nodes = status.nodes
    .filter((node) => isActive(node) || (status.kind === 'cycle' && ['Failed', 'Skipped'].includes(node.phase)))
    .sort((a, b) => urgency(a) - urgency(b));
  const replacements = status.kind === 'cycle' ? status.replacements : [];
  const names = [...nodes.map((node) => shortName(node.name)), ...replacements.map(nameOfReplacement)];
  const column = Math.min(30, Math.max(0, ...names.map(widthOf)));
  const withRemedies = nodes.filter((node) => isStuck(node, view)).slice(0, view.room === undefined ? 3 : 1);
  const blocks = [
    ...nodes.map((node) => () => renderNode(status, node, view, column, withRemedies.includes(node))),
    ...replacements.map((replacement) => () => renderReplacement(replacement, view, column)),
  ];

  const page = new Page(view.layout);
  let used = 0;
  for (const [at, render] of blocks.entries()) {
    const block = render();
    used += block.height;
    if (at > 0 && used + (at < blocks.length - 1 ? 1 : 0) > room) {
      return page.add([['dim', `… and ${blocks.length - at} more`]]);
    }
    page.append(block);
  }
  return page;
}

const isStuck = (node: NodeStatus, view: View) => node.blocked && isActive(node) && (view.isStuck?.(node) ?? true);

function renderNode(status: Status, node: NodeStatus, view: View, column: number, withRemedies: boolean): Page {
  const { layout, now, spell } = view;
  const running = isActive(node) && !hasEnded(status.phase);
  const page = new Page(layout).add([
    ['bold', pad(shortName(node.name), column)],
    '  ',
    [toneOf(node.phase), node.phase],
    running && node.since ? ` ${since(node.since, now)}` : '',
    ['dim', running ? limitOf(node, now) || (status.paused && node.phase !== 'Terminating' ? ' (paused)' : '') : ''],
  ]);
  for (const cause of node.waitingFor) page.add([[node.blocked ? 'yellow' : undefined, cause]], { indent: 2 });
  if (running && withRemedies) {
    for (const [label, command] of remedies(status, node, spell)) page.command(label, command, 2);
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

function renderTail(status: Status, { layout, now, spell, room }: View): Page {
  const page = new Page(layout);
  const shown = room === undefined ? RECENT_INTERVENTIONS : 1;
  const earlier = status.interventions.length - shown;
  if (earlier > 0 && room === undefined) page.add([['dim', `${count(earlier, 'earlier intervention')} (see --json)`]]);
  for (const intervention of status.interventions.slice(-shown)) {
    page.add([['dim', `${since(intervention.at, now)} ago: ${describeIntervention(intervention)}`]]);
  }
  if (room === undefined) for (const note of status.notes) page.add([['yellow', 'Note: '], note]);
  if (status.paused && !hasEnded(status.phase)) page.command('Go on:', spell('resume', status.id));
  return page;
}
