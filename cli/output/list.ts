import type { Summary } from '../../client';
import { type Layout, Page } from './page';
import { shortName } from './text';
import { since, toneOf } from './words';

export function renderList(summaries: readonly Summary[], layout: Layout, now: number): Page {
  return new Page(layout).table(
    ['ID', 'PHASE', 'DONE', 'WHEN', 'SUBJECT'],
    summaries.map((each) => [
      each.id,
      each.paused || each.blocked
        ? ['yellow', `${each.phase} (${each.paused ? 'paused' : 'blocked'})`]
        : [toneOf(each.phase), each.phase],
      each.progress ? `${each.progress.done}/${each.progress.total}` : '-',
      each.endedAt ? `${since(each.endedAt, now)} ago` : `for ${since(each.startedAt, now)}`,
      each.node ? shortName(each.node) : each.groups.join(',') || '-',
    ]),
  );
}
