import type { RolloutSummary, Summary } from '../../client';
import { some } from '../../client/model';
import { type Layout, Page } from '../output/page';
import { shortName } from '../output/text';
import { since, toneOf } from './words';

export function renderList(summaries: readonly (Summary | RolloutSummary)[], layout: Layout, now: number): Page {
  return new Page(layout).table(
    ['ID', 'STATE', 'SUBJECT', 'DONE', 'WHEN'],
    summaries.map((each) => [
      each.id,
      each.paused || each.blocked || each.awaitingApproval
        ? ['yellow', each.awaitingApproval ? 'Awaiting approval' : each.paused ? 'Paused' : 'Blocked']
        : [toneOf(each.phase), each.phase],
      subjectOf(each) || '-',
      each.progress ? `${each.progress.done}/${each.progress.total}` : '-',
      each.endedAt ? `${since(each.endedAt, now)} ago` : `for ${since(each.startedAt, now)}`,
    ]),
  );
}

function subjectOf(each: Summary | RolloutSummary): string {
  if (each.kind === 'rollout') return some(each.clusters);
  return each.node ? shortName(each.node) : each.groups.join(',');
}
