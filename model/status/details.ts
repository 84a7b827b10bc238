import { describeVerdict } from '../gates/readings';
import type { NodeStatus, Status } from './status';
import { describePin } from '../rollback/pin';
import { escapeMarkdown, truncate } from '../runtime/text';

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
  const held = status.kind === 'cycle' && status.awaitingApproval ? ', awaiting approval' : status.paused && ', paused';
  const lines = [`**${status.phase}${held || ''}**: ${prose(status.message)}`];
  const rows: Row[] = [...status.nodes]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_ROWS)
    .map(({ name, zone, phase, since, deadline, timesOutAt, waitingFor }) => ({
      cells: [name, zone, phase, clockTime(since), clockTime(deadline ?? timesOutAt)],
      waitingFor,
    }));
  if (status.kind === 'cycle') {
    const { rollback, rollbackId } = status;
    if (rollback) lines.push('', prose(`The rollback of ${rollback.of}: ${rollback.pins.map(describePin).join('; ')}`));
    if (rollbackId) lines.push('', prose(`Its rollback is ${rollbackId}`));
    const { done, total } = status.progress;
    const filled = total > 0 ? Math.round((BAR_WIDTH * done) / total) : 0;
    const verb = status.migration ? 'moved' : 'replaced';
    lines.push('', `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done} of ${total} nodes ${verb}`);
    const gates = (status.gates ?? []).map(
      (gate) =>
        `- Gate ${gate.name} ${describeVerdict(gate)}: ${prose(truncate(gate.latest?.detail ?? 'not yet', 140))}`,
    );
    if (gates.length > 0) lines.push('', ...gates);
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
