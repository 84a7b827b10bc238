import { CHECK, useTemporal } from '../harness';

const SIGNAL_LIMIT = 200;
const onStage = useTemporal({ 'history.maximumSignalsPerExecution': SIGNAL_LIMIT });
const settings = { historyLimit: 100 };

/** A signal that changes nothing, like the reports by which a held retirement learns that its cycle still runs. */
const idleSignal = (stage, id) => stage.signal(id, 'progress', { activity: 'none', waitingFor: [], blocked: false });

/** Fills the workflow's history until it has continued as new, twice so that one run is spent wholly in this state. */
async function outliveHistory(stage, id) {
  const runs = new Set();
  for (let signals = 0; runs.size < 3; signals++) {
    if (signals === SIGNAL_LIMIT - 50) throw new Error(`${id} does not continue as new`);
    await idleSignal(stage, id);
    // The answer comes after the signal's workflow task, so each signal adds several events.
    await stage.noderoll.status(id);
    runs.add((await stage.temporal.workflow.getHandle(id).describe()).runId);
  }
}

const lasting = ({ paused, message, startedAt, interventions, causes, progress }) =>
  JSON.parse(JSON.stringify({ paused, message, startedAt, interventions, causes, progress }));

const HOLDS = {
  paused: { begin: (stage, id) => stage.noderoll.pause(id), end: (stage, id) => stage.noderoll.resume(id) },
  frozen: { begin: (stage) => stage.noderoll.freeze(), end: (stage) => stage.noderoll.unfreeze() },
};

describe.each(Object.entries(HOLDS))('it continues as new, and loses nothing, while %s:', (_, hold) => {
  async function holdForLong(stage, id, beforeItEnds) {
    await hold.begin(stage, id);
    const before = await stage.paused(id);
    await outliveHistory(stage, id);
    expect(await stage.paused(id)).toMatchObject(lasting(before));

    beforeItEnds();
    await hold.end(stage, id);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
    expect(stage.cluster).toMatchObject({ desired: 1, claimed: false, live: [{ name: 'node-2' }] });
  }

  test.concurrent(
    'a cycle in mid-drain',
    onStage({ settings }, async (stage) => {
      const [node] = stage.cluster.nodes;
      node.blocked = true;
      const id = await stage.cycle();
      await stage.blocked(id);
      await holdForLong(stage, id, () => (node.blocked = false));
    }),
  );

  test.concurrent(
    'a cycle before its first node',
    onStage({ settings }, async (stage) => {
      const release = stage.calls.hold('survey');
      const id = await stage.cycle();
      await stage.calls.first('survey');
      await holdForLong(stage, id, release);
    }),
  );

  test.concurrent(
    'a retirement',
    onStage({ settings }, async (stage) => {
      const [node] = stage.cluster.nodes;
      node.blocked = true;
      const { id } = await stage.noderoll.retire(node.name);
      await stage.blocked(id);
      await holdForLong(stage, id, () => (node.blocked = false));
    }),
  );
});

test.concurrent(
  'a blocked retirement that has continued as new keeps its timeout, sends no trigger again, and undoes everything',
  onStage({ settings }, async (stage) => {
    const [node] = stage.cluster.nodes;
    node.blocked = true;
    const cycle = await stage.cycle({}, { preTerminationChecks: [CHECK] });
    const id = stage.idOf(node);
    const before = await stage.blocked(id);
    await outliveHistory(stage, id);
    expect((await stage.blocked(id)).nodes[0].timesOutAt).toBe(before.nodes[0].timesOutAt);
    await stage.noderoll.abort(cycle);

    expect(await stage.ended(cycle)).toMatchObject({ phase: 'Aborted', notes: [expect.stringMatching(/trigger/)] });
    expect(node).toMatchObject({ gone: false, cordoned: false, balancer: 'serving' });
    expect(stage.calls.of('sendTrigger')).toHaveLength(1);
  }),
);

test.concurrent(
  'a retirement does not take a cycle that Temporal lets have no more signals for dead',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    node.blocked = true;
    const cycle = await stage.cycle();
    const id = stage.idOf(node);
    await stage.blocked(cycle);
    await Promise.allSettled(Array.from({ length: SIGNAL_LIMIT }, () => idleSignal(stage, cycle)));
    await stage.until('the cycle takes no more', () =>
      idleSignal(stage, cycle).then(
        () => false,
        () => true,
      ),
    );
    node.blocked = false;

    await stage.until('a report has failed', async () =>
      (await stage.eventsOf(id)).some((event) => event.signalExternalWorkflowExecutionFailedEventAttributes),
    );
    const status = await stage.statusWhen(
      id,
      'it is drained, or has ended',
      (each) => each.phase === 'Drained' || each.endedAt,
    );
    expect([status.phase, node.cordoned]).toEqual(['Drained', true]);
  }),
);
