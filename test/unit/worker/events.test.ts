import { createSinks } from '../../../worker/events';
import { counters } from '../../../worker/metrics/counters';

test("a workflow's end counts once, although Temporal runs its last task twice", async () => {
  const { events } = createSinks({ log: { info: () => undefined } });
  const end = { kind: 'node', phase: 'Aborted', message: '', startedAt: new Date().toISOString() };

  for (const runId of ['first', 'first', 'second']) events.phase.fn({ workflowId: 'node/prod/i-1', runId }, end);

  expect(await counters.metrics()).toContain('noderoll_workflows_ended_total{kind="node",outcome="Aborted"} 2\n');
});
