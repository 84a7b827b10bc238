import { useTemporal } from '../harness';

const onStage = useTemporal();
const SOAKING = [{ nodes: 1, soak: '1h' }];

/** Starts a cycle with the gate `errors`, which passes until a test changes `cluster.metrics`. */
function gated(stage, options = {}, gate = {}) {
  stage.cluster.metrics.errors ??= 0;
  const gates = [{ name: 'errors', prometheus: { query: 'errors', max: 1 }, ...gate }];
  return stage.cycle({ concurrency: '100%', gates, gateInterval: '1s', ...options });
}

const waitsFor = (stage, id, kind, test: (reason) => boolean = () => true) =>
  stage.statusWhen(id, `it waits for ${kind}`, ({ reasons }) =>
    reasons.some((each) => each.kind === kind && test(each)),
  );
const started = (stage) => stage.calls.of('isolateNode').length;
const errorsOf = ({ gates }) => gates.find(({ name }) => name === 'errors');

/** Waits until Prometheus has been asked so many more times. */
async function readings(stage, amount) {
  const goal = stage.cluster.queries + amount;
  await stage.until(`${amount} more readings`, () => stage.cluster.queries >= goal);
}

test.concurrent(
  'steps go as far as they say, and each approval and checkpoint is recorded',
  onStage({ nodes: 4 }, async (stage) => {
    const steps = [
      { nodes: 1, soak: '1s', approve: true },
      { nodes: '75%', approve: true },
      { nodes: '100%', soak: '1s' },
    ];
    const id = await gated(stage, { steps });
    for (const [at, done] of [1, 3].entries()) {
      const status = await waitsFor(stage, id, 'canary-approval', ({ step }) => step.number === at + 1);
      expect([status.progress.done, started(stage), stage.cluster.desired]).toEqual([done, done, 4]);
      await stage.noderoll.resume(id, { reason: `looks good at ${done}` });
    }
    const status = await stage.ended(id);
    expect(status).toMatchObject({
      phase: 'Successful',
      approvals: [{ step: 1, by: 'tester' }, { reason: 'looks good at 3' }],
    });
    expect(errorsOf(status).readings.map(({ checkpoint }) => checkpoint)).toEqual([
      'start',
      'step 1',
      'step 2',
      'step 3',
      'end',
    ]);
  }),
);

test.concurrent(
  'one bad reading at the start refuses the cycle before it changes anything',
  onStage({}, async (stage) => {
    stage.cluster.metrics.errors = 2;
    const status = await stage.ended(await gated(stage, { onGateFailure: 'Rollback' }, { failAfter: 5 }));
    expect(status).toMatchObject({ phase: 'Failed', gateFailure: { action: 'Refuse' } });
    expect(status.message).toBe('Not begun, because gate errors fails: 2 is above the maximum of 1');
    expect(['claimGroup', 'markTargets', 'setDesired'].flatMap((name) => stage.calls.of(name))).toEqual([]);
  }),
);

test.concurrent(
  'a gate that cannot tell launches nothing, fails nothing, and lifts by itself',
  onStage({}, async (stage) => {
    const id = await gated(stage, { onGateFailure: 'Abort' }, { prometheus: { query: 'late', max: 1 } });
    await readings(stage, 3);
    expect(await stage.noderoll.status(id)).toMatchObject({
      paused: false,
      message: expect.stringMatching(/cannot tell: .*no data/),
    });
    expect(stage.calls.of('setDesired')).toEqual([]);
    stage.cluster.metrics.late = 0;
    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent(
  'a soak stands still while a gate cannot tell, and a quiet one adds little to the history',
  onStage({ nodes: 2 }, async (stage) => {
    const id = await gated(stage, { steps: SOAKING });
    await waitsFor(stage, id, 'canary-soak');
    const activities = () => stage.calls.of('watchHealthGates').length + stage.calls.of('readHealthGates').length;
    await stage.until('one activity takes reading after reading', async () => {
      const before = activities();
      await readings(stage, 4);
      return activities() === before;
    });

    delete stage.cluster.metrics.errors;
    const leftMs = async () => (await waitsFor(stage, id, 'gate-cannot-tell')).reasons.at(-1).leftMs;
    const left = await leftMs();
    await readings(stage, 2);
    // The status is that of the workflow's latest task.
    await stage.signal(id, 'set', { concurrency: 1 });
    expect(await leftMs()).toBe(left);
  }),
);

test.concurrent(
  'a gate that fails pauses the cycle until it passes and somebody resumes, which approves no step',
  onStage({ nodes: 2 }, async (stage) => {
    const id = await gated(stage, { canary: 1 }, { failAfter: 2 });
    await waitsFor(stage, id, 'canary-approval');
    stage.cluster.metrics.errors = 2;
    const failed = await waitsFor(stage, id, 'gate-failed');
    expect(errorsOf(failed).badInARow).toBeGreaterThanOrEqual(2);
    await expect(stage.noderoll.resume(id)).rejects.toThrow(/errors still fails.*noderoll override/);
    await stage.signal(id, 'resume');

    stage.cluster.metrics.errors = 0;
    const recovered = await waitsFor(stage, id, 'gate-failed', (reason) => reason.recovered);
    expect(recovered.interventions.at(-1)).toMatchObject({ action: 'resume', ignored: true });
    await stage.noderoll.resume(id);
    await stage.statusWhen(id, 'it asks for approval again', ({ awaitingApproval }) => awaitingApproval);
    expect(started(stage)).toBe(1);
    await stage.noderoll.resume(id);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent(
  'a failure stops a drain, and an override with a reason lets it go on',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    node.blocked = true;
    const id = await gated(stage);
    await stage.blocked(id);
    stage.cluster.metrics.errors = 2;
    await stage.paused(id);
    node.blocked = false;

    await stage.signal(id, 'override', { gate: 'errors' });
    await expect(stage.noderoll.override(id, 'error', { reason: 'x' })).rejects.toThrow(/It has errors and new-nodes/);
    expect(await stage.paused(id)).toMatchObject({ interventions: [{ action: 'pause' }, { ignored: true }] });
    await stage.noderoll.override(id, 'errors', { reason: 'not ours' });
    const status = await stage.ended(id);
    expect(status.phase).toBe('Successful');
    expect(errorsOf(status)).toMatchObject({
      latest: { verdict: 'fail' },
      override: { by: 'tester', reason: 'not ours' },
    });
  }),
);

test.concurrent(
  "a gate does not act during a person's pause, and acts after it",
  onStage({ nodes: 2 }, async (stage) => {
    const id = await gated(stage, { steps: SOAKING, onGateFailure: 'Abort' });
    await waitsFor(stage, id, 'canary-soak');
    await stage.noderoll.pause(id);
    stage.cluster.metrics.errors = 2;
    expect((await waitsFor(stage, id, 'gate-failing')).gateFailure).toBeUndefined();
    await stage.noderoll.resume(id);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', gateFailure: { gate: 'errors', action: 'Abort' } });
    expect(stage.cluster).toMatchObject({ desired: 2, claimed: false });
    expect(started(stage)).toBe(1);
  }),
);

test.concurrent(
  'the gates are read once more after the last node, however long the interval',
  onStage({}, async (stage) => {
    const release = stage.calls.hold('terminateInstance');
    const id = await gated(stage, { gateInterval: '1h', onGateFailure: 'Abort' });
    await stage.calls.first('terminateInstance');
    stage.cluster.metrics.errors = 2;
    release();
    expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', progress: { done: 1 } });
  }),
);

test.concurrent(
  'no node starts on an old pass from a watch that has gone silent',
  onStage({ nodes: 2 }, async (stage) => {
    stage.calls.hold('watchHealthGates');
    const id = await gated(stage, { canary: 1, onGateFailure: 'Abort' });
    const { at } = errorsOf(await waitsFor(stage, id, 'canary-approval')).latest;
    await stage.until('the reading is old', () => Date.now() > Date.parse(at) + 3000);
    stage.cluster.metrics.errors = 2;
    await stage.noderoll.resume(id);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Failed' });
    expect(started(stage)).toBe(1);
  }),
);

test.concurrent(
  'a reading that comes while a node is being chosen keeps it from starting',
  onStage({}, async (stage) => {
    const release = stage.calls.hold('askForRoom');
    const id = await gated(stage, { clusterBudget: 5 });
    await stage.calls.first('askForRoom');
    delete stage.cluster.metrics.errors;
    await waitsFor(stage, id, 'gate-cannot-tell');
    release();
    await stage.until('the cycle has its answer', () => stage.calls.of('askForRoom')[0].outcome);
    await readings(stage, 3);
    expect((await stage.noderoll.status(id)).nodes).toMatchObject([{ phase: 'Pending' }]);
  }),
);

test.concurrent.each(['Surge', 'TerminateFirst'])(
  'under %s, a canary whose new node goes NotReady stops by itself',
  (strategy) =>
    onStage({ nodes: 2, settings: { historyLimit: 100 } }, async (stage) => {
      const id = await stage.cycle({ strategy, canary: 1, soak: '1h', gateInterval: '1s' });
      await waitsFor(stage, id, 'canary-soak');
      stage.cluster.nodes.at(-1).ready = false;
      expect(await stage.paused(id)).toMatchObject({
        gateFailure: { gate: 'new-nodes', detail: 'node-3 is no longer Ready' },
      });
    })(),
);
