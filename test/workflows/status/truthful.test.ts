import { useTemporal } from '../harness';

const onStage = useTemporal();

const ignoredIn = ({ interventions }) => interventions.map(({ action, ignored }) => (ignored ? `(${action})` : action));

async function blockedCycle(stage, options = {}) {
  const node = Object.assign(stage.cluster.nodes.at(-1), { blocked: true, name: 'ip-10-0-3-1.ec2.internal' });
  const id = await stage.cycle(options);
  await stage.blocked(id);
  return { node, id };
}

test.concurrent(
  "a cycle's status and report mark the commands that it ignored, while it runs and afterwards",
  onStage({}, async (stage) => {
    const { id } = await blockedCycle(stage);
    const release = stage.calls.hold('restoreNode');
    await stage.signal(id, 'resume');
    await stage.signal(id, 'skip', { node: 'nobody' });
    await stage.signal(id, 'set', { timeout: 'soon' });
    for (const name of ['pause', 'resume', 'abort', 'abort', 'pause']) await stage.signal(id, name);

    const expected = ['(resume)', '(skip)', '(set)', 'pause', 'resume', 'abort', '(abort)', '(pause)'];
    expect(ignoredIn(await stage.noderoll.status(id))).toEqual(expected);
    expect(ignoredIn(await stage.noderoll.report(id))).toEqual(expected);
    release();
    await stage.ended(id);
    await stage.stopWorker();
    const report = await stage.noderoll.report(id);
    expect(ignoredIn(report)).toEqual(expected);
    expect(report.interventions[1].detail).toBe('ignored: no such node');
  }),
);

test.concurrent(
  'the report of a retirement that a hook holds marks its pause as ignored',
  onStage({}, async (stage) => {
    const node = Object.assign(stage.cluster.nodes[0], { blocked: true });
    const id = await stage.hook(node);
    await stage.blocked(id);
    for (const name of ['pause', 'resume', 'force']) await stage.signal(id, name);
    node.blocked = false;
    await stage.ended(id);

    expect(ignoredIn(await stage.noderoll.report(id))).toEqual(['(pause)', '(resume)', 'force']);
  }),
);

test.concurrent(
  "a signal takes a node's name without its domain",
  onStage({}, async (stage) => {
    const { id, node } = await blockedCycle(stage);
    await stage.signal(id, 'skip', { node: 'ip-10-0-3-1' });
    expect((await stage.noderoll.status(id)).interventions).toMatchObject([{ detail: node.name }]);
    expect(await stage.ended(id)).toMatchObject({ nodes: [{ phase: 'Skipped' }] });
  }),
);

test.concurrent(
  'the time left stands still while a node is blocked',
  onStage({ nodes: 2 }, async (stage) => {
    const { id } = await blockedCycle(stage);
    const first = await stage.statusWhen(id, 'one node is done', ({ progress }) => progress.done === 1);
    // A workflow's clock moves only with its history.
    await stage.signal(id, 'resume');
    const later = await stage.noderoll.status(id);

    expect(first.workLeftMs).toBeGreaterThan(0);
    expect([later.workLeftMs, later.estimatedEnd]).toEqual([first.workLeftMs, undefined]);
  }),
);

test.concurrent(
  "a person's retire does not say that AWS is taking the instance",
  onStage({}, async (stage) => {
    stage.calls.hold('waitUntilGone');
    const { id } = await stage.noderoll.retire('node-1');
    await stage.calls.first('waitUntilGone');
    expect((await stage.noderoll.status(id)).message).toMatch(/^Terminating node-1/);
  }),
);
