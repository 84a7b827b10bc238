import { openingAt, windowFault } from '../../../model/schedule/maintenance-windows';

const BERLIN = '0 22 * * * for 6h in Europe/Berlin';
const GARDENER = '220000+0100 to 020000+0100';

test.each([
  ['before it opens', [BERLIN], '2026-01-10T20:59:59', false, '2026-01-10T21:00:00'],
  ['as it opens', [BERLIN], '2026-01-10T21:00:00', true, '2026-01-11T03:00:00'],
  ['past midnight', [BERLIN], '2026-01-11T02:59:59', true, '2026-01-11T03:00:00'],
  ['as it closes', [BERLIN], '2026-01-11T03:00:00', false, '2026-01-11T21:00:00'],
  ['in summer time', [BERLIN], '2026-07-10T12:00:00', false, '2026-07-10T20:00:00'],
  ['in the night that is an hour short', [BERLIN], '2026-03-29T02:30:00', true, '2026-03-29T03:00:00'],
  ['after that night', [BERLIN], '2026-03-29T03:00:00', false, '2026-03-29T20:00:00'],
  ['in the night that is an hour long', [BERLIN], '2026-10-25T01:30:00', true, '2026-10-25T02:00:00'],
  [
    'at a time that the clocks skip',
    ['30 2 * * * for 1h in Europe/Berlin'],
    '2026-03-28T23:00:00',
    false,
    '2026-03-29T01:30:00',
  ],
  ['within that opening', ['30 2 * * * for 1h in Europe/Berlin'], '2026-03-29T02:15:00', true, '2026-03-29T02:30:00'],
  ['on the Saturday after a Friday night', ['0 22 * * 1-5 for 6h'], '2026-01-10T01:00:00', true, '2026-01-10T04:00:00'],
  ['over the weekend', ['0 22 * * 1-5 for 6h'], '2026-01-10T23:00:00', false, '2026-01-12T22:00:00'],
  ['with openings that overlap', ['0 1,2 * * * for 90m'], '2026-01-10T01:10:00', true, '2026-01-10T03:30:00'],
  ['with the sooner of two', [BERLIN, '0 12 * * * for 1h'], '2026-01-10T08:00:00', false, '2026-01-10T12:00:00'],
  ["before Gardener's", [GARDENER], '2026-07-10T20:30:00', false, '2026-07-10T21:00:00'],
  ["as Gardener's opens", [GARDENER], '2026-07-10T21:00:00', true, '2026-07-11T01:00:00'],
  ["past midnight in Gardener's", [GARDENER], '2026-07-11T00:30:00', true, '2026-07-11T01:00:00'],
  ['west of Greenwich', ['220000-0800-230000-0800'], '2026-07-11T06:30:00', true, '2026-07-11T07:00:00'],
  ['with two offsets', ['010000+0530,230000+0000'], '2026-07-11T19:00:00', false, '2026-07-11T19:30:00'],
])('%s', (_, windows, now, open, until) => {
  const opening = openingAt(windows, Date.parse(`${now}Z`));
  expect([opening.open, new Date(opening.until).toISOString()]).toEqual([open, `${until}.000Z`]);
});

test.each([
  ['0 22 * * *', /not a maintenance window; write/],
  ['220000+0100', /not a maintenance window/],
  ['0 22 * * * for 6', /must last from 1m/],
  ['0 0 22 * * * for 6h', /five cron fields/],
  ['0 25 * * * for 6h', /cron expression that is wrong/],
  ['0 0 30 2 * for 6h', /never matches/],
  ['0 22 * * * for 6h in Europe/Berln', /unknown time zone/],
  ['250000+0100 to 020000+0100', /250000\+0100, which is not a time/],
  ['220000+0100 to 210000+0000', /ends when it begins/],
])('%s is refused', (text, fault) => expect(windowFault(text)).toMatch(fault));
