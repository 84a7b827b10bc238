import { count, escapeMarkdown, formatDuration, type Report } from '../../client/model';
import { clean } from '../output/text';
import { describeIntervention } from '../status/words';
import { dateTime, factsOf, type Table, tablesOf } from './sections';

const plain = (text: string) => escapeMarkdown(clean(text));
const row = (cells: string[]) => `| ${cells.join(' | ')} |`;

/** For a change ticket. Every name, reason and reading shows as the text that it is. */
export function renderMarkdown(report: Report): string {
  const { id, phase, message, startedAt, endedAt, ms, budgets, interventions, notes } = report;
  const facts = [
    ['Outcome', [phase, message].filter(Boolean).join(': ')],
    ['Started', dateTime(startedAt)],
    endedAt ? ['Ended', `${dateTime(endedAt)}, after ${formatDuration(ms)}`] : ['Running for', formatDuration(ms)],
    ...factsOf(report),
  ];
  const tables: Table[] = [
    ...tablesOf(report),
    {
      title: 'Interventions',
      head: ['Time', 'Command'],
      rows: interventions.map((each) => [dateTime(each.at), describeIntervention(each)]),
    },
    {
      title: 'Budgets that blocked',
      head: ['Budget', 'Blocked for', 'On'],
      rows: budgets.map((each) => [each.budget, formatDuration(each.ms), count(each.nodes.length, 'node')]),
    },
  ];
  return markdownOf(id, facts, tables, notes);
}

export function markdownOf(heading: string, facts: string[][], tables: Table[], notes: string[]): string {
  const blocks = [
    [`# ${plain(heading)}`],
    facts.map(([label = '', text = '']) => `- **${label}:** ${plain(text)}`),
    ...tables.flatMap(({ title, head, rows }) =>
      rows.length > 0
        ? [[`## ${title}`], [row(head), row(head.map(() => '---')), ...rows.map((cells) => row(cells.map(plain)))]]
        : [],
    ),
    ...(notes.length > 0 ? [['## Notes'], notes.map((note) => `- ${plain(note)}`)] : []),
  ];
  return `${blocks.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}
