import { count, describePin, formatDuration, type InstanceRecord, type Report } from '../../client/model';

// The record, as the terminal and Markdown both show it.

export interface Table {
  title: string;
  head: string[];
  rows: string[][];
}

/** `2026-03-02 14:05:09Z`: a soak can last for days. */
export const dateTime = (time: string) => `${time.slice(0, 10)} ${time.slice(11, 19)}Z`;

export function factsOf({ startedBy, rollback, rollbackId }: Report): [label: string, text: string][] {
  const facts = {
    'Started by': startedBy.by,
    Reason: startedBy.reason,
    'Rollback of': rollback?.of,
    Pins: rollback?.pins.map(describePin).join('; '),
    'Its rollback': rollbackId,
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function launchedFrom({ image, template, version }: Partial<InstanceRecord> = {}): string[] {
  return [image ?? '-', template ? `${template} v${version ?? '?'}` : '-'];
}

/** The latest is the one on which a gate has failed, although its verdict is no change. */
export function readingsOf({ readings, latest }: Report['gates'][number]) {
  return !latest || latest.at === readings.at(-1)?.at ? readings : [...readings, latest];
}

/** Those that have rows. */
export function tablesOf({ replacements, gates, approvals, podSurges = [] }: Report): Table[] {
  const tables: Table[] = [
    {
      title: 'Instances',
      head: ['Node', 'Instance', 'Image', 'Template', 'Replaced by', 'Its image', 'Its template'],
      rows: replacements.map(({ old, new: next, done }) => [
        old.name ?? '-',
        old.instanceId,
        ...launchedFrom(old),
        (next?.instanceId ?? '-') + (done ? '' : ' (unfinished)'),
        ...launchedFrom(next),
      ]),
    },
    {
      title: 'Gate readings',
      head: ['Time', 'Gate', 'Verdict', 'Checkpoint', 'Reading'],
      rows: gates
        .flatMap((gate) => readingsOf(gate).map((reading) => ({ name: gate.name, ...reading })))
        .sort((a, b) => a.at.localeCompare(b.at))
        .map(({ at, name, verdict, checkpoint = '', detail }) => [dateTime(at), name, verdict, checkpoint, detail]),
    },
    {
      title: 'Approvals',
      head: ['Time', 'Step', 'By', 'Reason'],
      rows: approvals.map(({ at, step, by = '-', reason = '' }) => [dateTime(at), String(step), by, reason]),
    },
    {
      title: 'Pod surges',
      head: ['Deployment', 'Awaited for', 'On'],
      rows: podSurges.map(({ deployment, ms, nodes }) => [deployment, formatDuration(ms), count(nodes.length, 'node')]),
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
