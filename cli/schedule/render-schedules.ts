import type { Schedule } from '../../client';
import type { CheckReport, Verdict } from '../../client/model';
import { type Layout, Page, type Tone } from '../output/page';
import { since, until } from '../status/words';

const TONES: Record<Verdict['state'], Tone | undefined> = {
  started: 'cyan',
  'would-start': 'cyan',
  running: 'cyan',
  waiting: 'yellow',
  halted: 'red',
  stopped: 'red',
  current: 'green',
  skipped: undefined,
};

export function renderCheck({ verdicts, broken = [], warnings }: CheckReport, layout: Layout): Page {
  const page = new Page(layout);
  for (const { nodeGroup, state, message } of verdicts) {
    page.add([[TONES[state], `${nodeGroup}: `], message], { indent: 2 });
  }
  for (const { nodeGroup, state, message } of broken) {
    page.add([[TONES[state], `${nodeGroup}, broken nodes: `], message], { indent: 2 });
  }
  if (verdicts.length === 0) page.add([['yellow', 'No NodeGroup is selected']], { indent: 2 });
  for (const warning of warnings) page.add([['yellow', 'Warning: '], warning], { indent: 2 });
  return page;
}

export function renderSchedules(schedules: readonly Schedule[], layout: Layout, now: number): Page {
  const page = new Page(layout);
  for (const { name, every, budget, windows, dry, paused, note, nextCheckAt, lastCheck, lastError } of schedules) {
    const facts = [
      `every ${every}`,
      `cluster budget ${budget}`,
      windows?.join('; ') ?? 'any time',
      ...(dry ? ['dry'] : []),
    ];
    page.blank().add([['bold', name], ` · ${facts.join(' · ')}`]);
    if (paused) page.add([['yellow', note ?? 'Paused']], { indent: 2 });
    const last = lastCheck ? `Checked ${since(lastCheck.at, now)} ago` : 'No check has succeeded lately';
    page.add([['dim', last + (nextCheckAt ? `; next in ${until(nextCheckAt, now)}` : '')]], { indent: 2 });
    if (lastCheck) page.append(renderCheck(lastCheck, layout));
    if (lastError) page.add([['red', 'The last check failed: '], lastError], { indent: 2 });
  }
  return page;
}
