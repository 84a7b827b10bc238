import type { Summary } from '../../client';
import { type Layout, Page } from './page';
import { shortName } from './text';
import { since, toneOf } from './words';

export function renderList(summaries: readonly Summary[], layout: Layout, now: number): Page {
  return new Page(layout).table(
    ['ID', 'STATE', 'SUBJECT', 'DONE', 'WHEN'],
    summaries.map((each) => [
      each.id,
      each.paused || each.blocked ? ['yellow', each.paused ? 'Paused' : 'Blocked'] : [toneOf(each.phase), each.phase],
      each.node ? shortName(each.node) : each.groups.join(',') || '-',
      each.progress ? `${each.progress.done}/${each.progress.total}` : '-',
      each.endedAt ? `${since(each.endedAt, now)} ago` : `for ${since(each.startedAt, now)}`,
    ]),
  );
}
