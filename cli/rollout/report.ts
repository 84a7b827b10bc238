import type { RolloutReport } from '../../client';
import { describeStage, formatDuration } from '../../client/model';
import type { Context } from '../context';
import { EXIT } from '../exit';
import { type Layout, Page } from '../output/page';
import { markdownOf, renderMarkdown } from '../report/markdown';
import { dateTime, readingsOf, type Table } from '../report/sections';
import { describeIntervention } from '../status/words';
import { describeLaunches, wordsOfPhase } from './render';

export async function reportOnRollout({ io, json, noderoll }: Context, id: string, { format }: { format?: string }) {
  const report = await noderoll.rollouts.report(id);
  if (json) io.out.json(report);
  else if (format === 'markdown') io.out.verbatim(renderRolloutMarkdown(report));
  else io.out.print(renderRolloutReport(report, io.out.layout));
  return EXIT.done;
}

/** For a change ticket: the rollout, and then each of its cycles with the instances that it replaced. */
export function renderRolloutMarkdown(report: RolloutReport): string {
  const own = markdownOf(report.id, factsOf(report), tablesOf(report), report.notes);
  return [own, ...report.cycles.map(renderMarkdown)].join('\n');
}

export function renderRolloutReport(report: RolloutReport, layout: Layout): Page {
  const page = new Page(layout).add([['bold', report.id]]);
  for (const [label = '', text = ''] of factsOf(report)) page.add([['dim', `${label}: `], text]);
  for (const { title, head, rows } of tablesOf(report).filter((table) => table.rows.length > 0)) {
    page.blank().add([['bold', title]]);
    page.table(head, rows, { keep: head.length });
  }
  if (report.notes.length > 0) page.blank().add([['dim', 'Notes']]);
  for (const note of report.notes) page.add(note);
  return page;
}

const timeOf = (time: string | undefined) => (time ? dateTime(time) : '-');

function factsOf({ phase, message, startedAt, endedAt, startedBy }: RolloutReport): string[][] {
  const took = formatDuration(Date.parse(endedAt ?? '') - Date.parse(startedAt));
  const facts = {
    Outcome: `${wordsOfPhase(phase)}: ${message}`,
    Started: dateTime(startedAt),
    Ended: endedAt && `${dateTime(endedAt)}, after ${took}`,
    'Started by': startedBy.by,
    Reason: startedBy.reason,
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function tablesOf({ stages, cycles, interventions }: RolloutReport): Table[] {
  const clusters = stages.flatMap((stage) => stage.clusters.map((each) => ({ ...each, stage: stage.name })));
  const readings = clusters.flatMap(({ name: cluster, gates = [] }) =>
    gates.flatMap((gate) => readingsOf(gate).map((reading) => ({ cluster, gate: gate.name, ...reading }))),
  );
  return [
    {
      title: 'Stages',
      head: ['Stage', 'Phase', 'Began', 'Ended', 'Terms'],
      rows: stages.map((each) => [
        ...[each.name, wordsOfPhase(each.phase), timeOf(each.beganAt), timeOf(each.endedAt)],
        describeStage(each) || '-',
      ]),
    },
    {
      title: 'Clusters',
      head: ['Cluster', 'Stage', 'Phase', 'Fixed at the start'],
      rows: clusters.map(({ name, stage, phase, launches }) => [name, stage, phase, describeLaunches(launches) || '-']),
    },
    {
      title: 'Cycles',
      head: ['Cycle', 'Phase', 'Took', 'Outcome'],
      rows: cycles.map(({ id, phase, ms, message }) => [id, phase, formatDuration(ms), message]),
    },
    {
      title: 'Gate readings in the soaks',
      head: ['Time', 'Cluster', 'Gate', 'Verdict', 'Reading'],
      rows: readings
        .sort((a, b) => a.at.localeCompare(b.at))
        .map(({ at, cluster, gate, verdict, detail }) => [dateTime(at), cluster, gate, verdict, detail]),
    },
    {
      title: 'Approvals and other commands',
      head: ['Time', 'Command'],
      rows: interventions.map((each) => [dateTime(each.at), describeIntervention(each)]),
    },
  ];
}
