import { type Check, count, type Leftover, type RepairOutcome } from '../../client/model';
import { type Layout, Page, type Tone } from '../output/page';
import { pad } from '../output/text';

const RESULTS: Record<Check['result'], readonly [Tone, string]> = {
  ok: ['green', 'ok'],
  unknown: ['dim', 'unknown'],
  warning: ['yellow', 'warning'],
  fault: ['red', 'FAULT'],
};
const MARGIN = 11;

export function renderChecks(checks: Check[], layout: Layout): Page {
  const page = new Page(layout);
  for (const [at, { area, result, message, mend }] of checks.entries()) {
    if (area !== checks[at - 1]?.area) page.add([['bold', area]]);
    const [tone, word] = RESULTS[result];
    page.add([[tone, pad(word, MARGIN - 2)], message], { indent: 2, hang: MARGIN - 2 });
    if (mend) page.add([['cyan', mend]], { indent: MARGIN, hang: 0 });
  }
  const tally = (result: Check['result']) => count(checks.filter((check) => check.result === result).length, result);
  return page.blank().add(`${tally('fault')}, ${tally('warning')}.`);
}

export function renderLeftovers(leftovers: Leftover[], layout: Layout): Page {
  const page = new Page(layout);
  if (leftovers.length === 0) return page.add('Nothing was left behind.');
  for (const owner of new Set(leftovers.map((each) => each.owner))) {
    page.blank().add([['bold', owner], ' is not running, and left this:']);
    for (const { subject, found, undo } of leftovers.filter((each) => each.owner === owner)) {
      page.add(`${subject} ${found}`, { indent: 2, hang: 4 }).add([['dim', `To do: ${undo}`]], { indent: 4 });
    }
  }
  return page;
}

export function renderRepair({ remaining, notes, complete }: RepairOutcome, layout: Layout): Page {
  const page = new Page(layout).add([complete ? ['green', 'Repaired.'] : ['red', 'Not all of it was repaired.']]);
  for (const note of notes) page.add(note, { indent: 2 });
  return remaining.length > 0 ? page.blank().append(renderLeftovers(remaining, layout)) : page;
}
