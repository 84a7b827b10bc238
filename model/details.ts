import type { NodeStatus, Status } from './status';
import { escapeMarkdown, truncate } from './text';

const MOST_ROWS = 30;
const BAR_WIDTH = 20;

const cell = (text = '') => escapeMarkdown(truncate(text, 240));
const row = (...cells: (string | undefined)[]) => `| ${cells.map((text) => cell(text)).join(' | ')} |`;
const clockTime = (time?: string) => time && `${time.slice(11, 19)} UTC`;

/** Active nodes first, then those that went wrong, those to come, and those done. */
function rank({ phase }: NodeStatus): number {
  return ['Failed', 'Skipped', 'Pending', 'Done'].indexOf(phase);
}

/** A status as Markdown, small enough for Temporal's limit on a workflow's details. */
export function renderDetails(status: Status): string {
  const lines = [`**${status.phase}${status.paused ? ', paused' : ''}**: ${cell(status.message)}`];
  const rows = [...status.nodes]
    .sort((a, b) => rank(a) - rank(b))
    .map((node) => {
      const until = clockTime(node.deadline ?? node.timesOutAt);
      return [node.name, node.zone, node.phase, clockTime(node.since), until, node.waitingFor.join('; ')];
    });
  if (status.kind === 'cycle') {
    const { done, total } = status.progress;
    const filled = total > 0 ? Math.round((BAR_WIDTH * done) / total) : 0;
    lines.push('', `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done} of ${total} nodes replaced`);
    if (status.hold && status.hold !== status.message) lines.push('', cell(status.hold));
    const coming = status.replacements.slice(0, MOST_ROWS / 3);
    rows.unshift(
      ...coming.map(({ name, group, since, timesOutAt, waitingFor }) => [
        name ?? `new in ${group}`,
        undefined,
        'Replacement',
        clockTime(since),
        clockTime(timesOutAt),
        waitingFor,
      ]),
    );
  }
  if (rows.length > 0) {
    lines.push('', row('Node', 'Zone', 'Phase', 'Since', 'Until', 'Waiting for'), `|${' --- |'.repeat(6)}`);
    lines.push(...rows.slice(0, MOST_ROWS).map((cells) => row(...cells)));
    if (rows.length > MOST_ROWS) lines.push('', `and ${rows.length - MOST_ROWS} more`);
  }
  if (status.notes.length > 0) lines.push('', ...status.notes.slice(0, 5).map((note) => `- ${cell(note)}`));
  return lines.join('\n');
}
