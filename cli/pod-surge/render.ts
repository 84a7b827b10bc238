import { count, type PlannedSurges } from '../../client/model';
import { type Layout, Page } from '../output/page';

const LINES_ON_A_TERMINAL = 15;

export function renderSurges(surges: PlannedSurges | undefined, layout: Layout): Page {
  const page = new Page(layout);
  const list = (heading: string, lines: string[]) => {
    if (lines.length === 0) return;
    const shown = lines.slice(0, layout.width === Infinity ? undefined : LINES_ON_A_TERMINAL);
    page.add(heading);
    for (const line of shown) page.add(line, { indent: 2 });
    const hidden = lines.length - shown.length;
    if (hidden > 0) page.add([['dim', `… and ${hidden} more; piped output and --json list them all`]], { indent: 2 });
    page.blank();
  };
  const { surged = [], notSurged = [] } = surges ?? {};
  list(
    'Surged, so that each pod serves until its successor is available:',
    surged.map(
      ({ workload, pods, maxSurge }) =>
        `${workload}: ${count(pods, 'pod')}${pods > 1 ? `, ${Math.min(pods, maxSurge)} at a time` : ''}`,
    ),
  );
  list(
    'Not surged, and so evicted as usual:',
    notSurged.map(({ workload, why }) => `${workload}: ${why}`),
  );
  return page;
}
