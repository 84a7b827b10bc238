import { formatDuration } from '../runtime/duration';
import { escapeMarkdown, truncate } from '../runtime/text';
import type { ClusterStatus, RolloutStatus, StageStatus } from './status';
import { describeRolloutWait } from './waits';

const MOST_WAITS = 8;

const prose = (text: string) => escapeMarkdown(truncate(text, 400));

/** `2 at a time, after approval, then a soak of 24h`. Empty for a stage of one cluster with neither. */
export function describeStage(stage: Pick<StageStatus, 'concurrency' | 'approve' | 'soakMs'> & { clusters: object[] }) {
  const { clusters, concurrency, approve, soakMs } = stage;
  const parts = [
    clusters.length > 1 && `${concurrency} at a time`,
    approve && 'after approval',
    soakMs > 0 && `${approve || clusters.length > 1 ? 'then ' : ''}a soak of ${formatDuration(soakMs)}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** How many nodes its latest cycle has replaced: `3/9`. */
export function nodesOf({ cycles }: ClusterStatus): string {
  const progress = cycles.at(-1)?.progress;
  return progress ? `${progress.done}/${progress.total}` : '-';
}

/** A status as Markdown, small enough for Temporal's limit on a workflow's details. */
export function renderRolloutDetails({ phase, paused, message, stages, waits }: RolloutStatus): string {
  const others = waits.map(describeRolloutWait).filter((text) => text !== message);
  const rows = [
    ['STAGE', 'CLUSTER', 'PHASE', 'NODES', 'CYCLE'],
    ...stages.flatMap(({ name, clusters }) =>
      clusters.map((each) => [name, each.name, each.phase, nodesOf(each), each.cycles.at(-1)?.id ?? '']),
    ),
  ];
  const widthAt = (at: number) => Math.max(...rows.map((row) => row[at]?.length ?? 0));
  const table = rows.map((row) => row.map((cell, at) => cell.padEnd(widthAt(at))).join('  '));
  return [
    `**${phase}${paused ? ', paused' : ''}**: ${prose(message)}`,
    '',
    ...others.slice(0, MOST_WAITS).map((text) => `- ${prose(text)}`),
    '',
    // The Temporal UI draws a Markdown table with no space between its columns.
    '```',
    ...table.map((line) => truncate(line.trimEnd(), 200)),
    '```',
  ].join('\n');
}
