import { renderMarkdown } from '../../../cli/report/markdown';
import { renderReport } from '../../../cli/report/render';
import { replacementsOf } from '../../../model/report/record';

const AT = '2026-03-02T14:05:09.000Z';
const origins = [
  { template: 'lt-1', version: 3, image: 'ami-old', instances: ['i-1', 'i-2', 'i-3'] },
  { template: 'lt-1', version: 4, image: 'ami-new', instances: ['i-9'] },
];
const nodes = [
  { name: 'a', instanceId: 'i-1', phase: 'Done', replacedBy: 'i-9' },
  { name: 'b', instanceId: 'i-2', phase: 'Draining', replacedBy: 'i-8' },
  { name: 'c', instanceId: 'i-3', phase: 'Pending' },
];
const report = (fields = {}) => ({
  ...{ id: 'cycle/prod/roll', kind: 'cycle', phase: 'Failed', message: '', startedAt: AT, endedAt: AT, ms: 1000 },
  ...{ phases: [], nodes: [], timeByUse: [], budgets: [], interventions: [], notes: [] },
  startedBy: { by: 'ci', reason: 'CHG-12' },
  replacements: replacementsOf(nodes, { origins, names: { 'lt-1': 'web' } }),
  gates: [
    { name: 'errors', readings: [{ at: AT, verdict: 'fail', detail: '0.3 is above 0.01', checkpoint: 'step 1' }] },
  ],
  approvals: [{ step: 1, at: AT, by: 'oncall', reason: 'looks well' }],
  ...fields,
});

test('the record for a change ticket', () => {
  const lines = renderMarkdown(report()).split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      '- **Started by:** ci',
      '- **Reason:** CHG-12',
      '| a | i-1 | ami-old | web v3 | i-9 | ami-new | web v4 |',
      '| b | i-2 | ami-old | web v3 | i-8 (unfinished) | - | - |',
      '| 2026-03-02 14:05:09Z | errors | fail | step 1 | 0.3 is above 0.01 |',
      '| 2026-03-02 14:05:09Z | 1 | oncall | looks well |',
    ]),
  );
  expect(lines.join()).not.toContain('i-3');
});

test('a narrow terminal shows all of it too', () => {
  const text = renderReport(report(), { width: 50, colour: false }).lines.join(' ');
  for (const fact of ['CHG-12', 'ami-new', 'v4', '0.01', 'oncall']) expect(text).toContain(fact);
});

test("people's text stays text in Markdown", () => {
  const reason = '| x\n# [link](http://a) <img> \u001b[31m';
  const text = renderMarkdown(report({ startedBy: { reason }, approvals: [{ step: 1, at: AT, reason }] }));
  expect(text.split('\\| x \\# \\[link\\](http://a) \\<img\\>')).toHaveLength(3);
  expect(text).not.toContain('\u001b');
});
