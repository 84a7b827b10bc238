import { type Blocker, count, type Rehearsal, some } from '../../client/model';
import { type Layout, Page } from '../output/page';
import { shortName } from '../output/text';
import { renderFindings } from '../plan/render';
import { span } from '../status/words';

export function renderRehearsal(rehearsal: Rehearsal, layout: Layout): Page {
  const { name, groups, progress, copy, estimate, outcome } = rehearsal;
  const taken = copy.takenAt ? `, taken at ${copy.takenAt.replace(/\.\d+Z$/, 'Z')}` : '';
  const page = new Page(layout)
    .add([
      [
        'bold',
        `Rehearsal of ${name}: ${progress.done} of ${count(progress.total, 'node')} of ${some(groups)} replaced`,
      ],
    ])
    .add(`On a copy of ${count(copy.nodes, 'node')} and ${count(copy.pods, 'pod')}${taken}`)
    .blank();

  if (outcome === 'Failed') page.add([['red', 'Failed: '], rehearsal.message]).blank();
  for (const blocker of rehearsal.blockers) page.append(renderBlocker(blocker, layout)).blank();
  for (const { workload, recovered } of rehearsal.outages) {
    const what = recovered ? 'had no Ready pod for a while' : 'lost all its pods, and none came back';
    page.add([[recovered ? 'yellow' : 'red', 'Down: '], `${workload} ${what}`]);
  }
  for (const { workload, pods, before, why } of rehearsal.pending) {
    const earlier = before > 0 ? ` (${before} before the cycle)` : '';
    page.add([['yellow', 'Pending: '], `${workload} has ${count(pods, 'pod')} with no node${earlier}: ${why}`]);
  }
  page
    .blank()
    .append(renderFindings(findingsOf(rehearsal), layout))
    .blank();

  if (estimate && outcome === 'Successful') {
    page.add(`At real speed it would take about ${span(estimate.ms)}.`);
    for (const assumption of estimate.assumptions) page.add([['dim', `Assumed: ${assumption}`]]);
  }
  for (const { message } of rehearsal.notModelled) page.add([['dim', `Not modelled: ${message}`]]);
  const verdict =
    outcome === 'Successful'
      ? (['green', 'This cycle would run to its end.'] as const)
      : (['red', 'This cycle would fail.'] as const);
  return page.blank().add([verdict, ' Only the copy was changed.'], { hang: 0 });
}

/** Not the plan's forecasts of what the rehearsal has now seen for itself. */
const findingsOf = ({ findings }: Rehearsal) =>
  findings.filter(({ severity, kind }) => severity === 'warning' && !['outage', 'no-room', 'pending'].includes(kind));

function renderBlocker({ nodes, message, details, mend, timeoutMs }: Blocker, layout: Layout): Page {
  const page = new Page(layout).add([['red', 'Blocked: '], message]);
  for (const line of details) page.add(line, { indent: 2 });
  const wait = timeoutMs === undefined ? 'until somebody acts' : `for ${span(timeoutMs)}, and then fail`;
  page.add(`The cycle would wait${nodes.length > 0 ? ` at ${some(nodes.map(shortName))}` : ''} ${wait}.`, {
    indent: 2,
  });
  return mend === undefined ? page : page.add([['cyan', 'Mend: '], mend], { indent: 2 });
}
