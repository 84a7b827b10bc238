import { renderDetails } from '../../../model/status/details';

test("the UI's details show markup as text, and stay within Temporal's limit", () => {
  const hostile = '| [x](http://example.com) <b>\n```\n# '.repeat(50);
  const nodes = Array(5000).fill({ name: 'n'.repeat(63), zone: 'z', phase: 'Draining', waitingFor: [hostile] });
  const details = renderDetails({
    kind: 'node',
    phase: 'Draining',
    message: hostile,
    nodes,
    notes: Array(100).fill(hostile),
  });
  const [before, table, after, ...rest] = details.split(/^```$/m);
  expect(before + after).not.toMatch(/[^\\][[<`]/);
  expect([table.includes('`'), rest]).toEqual([false, []]);
  expect(Buffer.byteLength(details)).toBeLessThan(20_000);
});
