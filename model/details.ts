import type { NodeStatus, Status } from './status';
import { escapeMarkdown, truncate } from './text';

export const MOST_ROWS = 30;
const BAR_WIDTH = 20;

interface Row {
  cells: (string | undefined)[];
  waitingFor: string[];
}

const prose = (text: string) => escapeMarkdown(truncate(text, 240));
/** Inside a code block only a fence or a line break could get out. */
const code = (text = '') => truncate(text, 160).replace(/[`\s]+/g, ' ');
const clockTime = (time?: string) => time?.slice(11, 19);

/** Active nodes first, then those that went wrong, those to come, and those done. */
const rank = ({ phase }: NodeStatus) => ['Failed', 'Skipped', 'Pending', 'Done'].indexOf(phase);

/** A status as Markdown, small enough for Temporal's limit on a workflow's details. */
export function renderDetails(status: Status): string {
  const lines = [`**${status.phase}${status.paused ? ', paused' : ''}**: ${prose(status.message)}`];
  const rows: Row[] = [...status.nodes]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_ROWS)
    .map(({ name, zone, phase, since, deadline, timesOutAt, waitingFor }) => ({
      cells: [name, zone, phase, clockTime(since), clockTime(deadline ?? timesOutAt)],
      waitingFor,
    }));
  if (status.kind === 'cycle') {
    const { done, total } = status.progress;
    const filled = total > 0 ? Math.round((BAR_WIDTH * done) / total) : 0;
    lines.push('', `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done} of ${total} nodes replaced`);
    const coming = status.replacements.slice(0, 5).map(({ name, group, since, timesOutAt, waitingFor }) => ({
      cells: [name ?? `new in ${group}`, undefined, 'Replacement', clockTime(since), clockTime(timesOutAt)],
      waitingFor: [waitingFor],
    }));
    rows.unshift(...coming);
  }
  // The Temporal UI draws a Markdown table with no space between its columns.
  if (rows.length > 0) lines.push('', '```', ...table(rows), '```');
  const unlisted = Math.max(status.nodes.length, status.kind === 'cycle' ? status.progress.total : 0) - MOST_ROWS;
  if (unlisted > 0) lines.push('', `and ${unlisted} more`);
  if (status.notes.length > 0) lines.push('', ...status.notes.slice(0, 5).map((note) => `- ${prose(note)}`));
  return lines.join('\n');
}

function table(rows: Row[]): string[] {
  const head: Row = { cells: ['NODE', 'ZONE', 'PHASE', 'SINCE', 'UNTIL (UTC)'], waitingFor: [] };
  const widths = head.cells.map((_, at) => Math.max(...[head, ...rows].map(({ cells }) => code(cells[at]).length)));
  return [head, ...rows].flatMap(({ cells, waitingFor }) => [
    widths
      .map((width, at) => code(cells[at]).padEnd(width))
      .join('  ')
      .trimEnd(),
    ...waitingFor.slice(0, 2).map((line) => `  ${code(line)}`),
  ]);
}
