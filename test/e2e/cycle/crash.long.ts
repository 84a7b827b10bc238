import { DEFAULT_DRAIN } from '../../../model/cycle/request';
import { BAD_IMAGE } from '../../../sandbox';
import { holdAt, pointsOf } from '../../support/points';
import { useRig } from '../../support/rig';

// The history limit is low, so that these cycles also continue as new with nodes in flight.
const rig = useRig({ NODEROLL_HISTORY_LIMIT: '100' });

/** A cycle that has been aborted, and is held in its healing. */
async function holdHealing(name, strategy, arm) {
  const stage = await rig.stage(name, { nodes: 1 });
  await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const id = await stage.start({ strategy });
  await stage.blocked(id);
  const hold = arm(stage);
  await rig.noderoll.abort(id);
  await hold.reached;
  return { stage, hold, audit, id, ends: 'Aborted' };
}

async function holdStrategy(name, strategy, action, allowances = {}) {
  const stage = await rig.stage(name, { nodes: 2, zones: ['us-east-1a'] });
  await stage.addApp('web');
  const audit = await stage.audit();
  const hold = rig.sandbox.aws.faults.hold(stage.awsCall(action), 'after');
  const id = await stage.start({ strategy });
  await hold.reached;
  return { stage, hold, audit, id, allowances };
}

test('kill -9 of the worker, in every phase and under every strategy, loses nothing and applies nothing twice', async () => {
  const afterAws = (action) => (stage) => rig.sandbox.aws.faults.hold(stage.awsCall(action), 'after');
  const cases = await Promise.all([
    ...pointsOf(rig).map((point) => holdAt(rig, point, 'kill')),
    holdHealing('kill-heal', 'Surge', afterAws('TerminateInstanceInAutoScalingGroup')),
    holdHealing('kill-attach', 'Detach', afterAws('AttachInstances')),
    holdStrategy('kill-detach', 'Detach', 'DetachInstances'),
    holdStrategy('kill-first', 'TerminateFirst', 'TerminateInstanceInAutoScalingGroup', {
      capacityDip: { 'kill-first': 1 },
    }),
  ]);

  await rig.worker.kill('SIGKILL');
  await Promise.all(cases.map(({ hold }) => hold.release()));
  await rig.startWorker();

  for (const { stage, id, audit, ends = 'Successful', allowances } of cases) {
    expect(await stage.result(id)).toMatchObject({ id, phase: ends, notes: [] });
    await audit.assert(allowances);
    const terminated = stage.awsCalls('TerminateInstanceInAutoScalingGroup').map(({ params }) => params.InstanceId);
    expect(terminated).toEqual([...new Set(terminated)]);
    expect(stage.awsCalls('SetDesiredCapacity').length).toBeLessThanOrEqual(1);
  }
});

test('a cycle and a healing go on after Temporal has restarted', async () => {
  const [good, bad] = await Promise.all([rig.stage('restart', { nodes: 3 }), rig.stage('restart-bad', { nodes: 1 })]);
  await Promise.all([good.addApp('web', { replicas: 4 }), rig.sandbox.publishImage(bad.name, BAD_IMAGE)]);
  const audits = await Promise.all([good.audit(), bad.audit()]);
  const eviction = rig.sandbox.proxy.faults.hold(good.isEviction, 'after');
  const ids = await Promise.all([good.start(), bad.start({ scaleUpTimeout: '5s' })]);
  await eviction.reached;

  await rig.sandbox.temporal.stop();
  eviction.release();
  await rig.sandbox.temporal.start();

  expect((await rig.noderoll.result(ids[0])).phase).toBe('Successful');
  expect((await rig.noderoll.result(ids[1])).phase).toBe('Failed');
  await Promise.all(audits.map((audit) => audit.assert()));
  const { raw } = await rig.temporal.workflow.getHandle(ids[0]).describe();
  expect(raw.workflowExecutionInfo.firstRunId).not.toBe(raw.workflowExecutionInfo.execution.runId);
});

test('a leave to terminate and an abort that reach a busy worker together spare the node', async () => {
  const stage = await rig.stage('together', { nodes: 1 });
  const [{ instanceId, name: nodeName }] = stage.nodes;
  const audit = await stage.audit();
  // The test plays the cycle. This workflow, which no worker runs, only takes the reports.
  const cycle = await rig.temporal.workflow.start('listener', { workflowId: 'together', taskQueue: 'nobody' });
  const cause = cycle.workflowId;
  const retirement = await rig.temporal.workflow.signalWithStart('retireNode', {
    workflowId: `node/sandbox/${instanceId}`,
    taskQueue: 'noderoll/sandbox',
    args: [{ instanceId, nodeName, group: stage.name }],
    signal: 'join',
    signalArgs: [{ kind: 'cycle', id: cause, drain: DEFAULT_DRAIN, checks: [], timeoutMs: 600_000 }],
  });
  await stage.statusWhen(retirement.workflowId, ({ phase }) => phase === 'Drained');

  await rig.worker.kill();
  await retirement.signal('progress', { activity: 'none', waitingFor: [], blocked: false });
  await retirement.signal('release', { cause, serial: 1, shrink: false });
  await retirement.signal('amend', { cause, withdrawn: true });
  await rig.startWorker();

  expect(await retirement.result()).toMatchObject({ phase: 'Aborted' });
  await cycle.terminate();
  expect(stage.awsCalls('TerminateInstanceInAutoScalingGroup')).toEqual([]);
  await audit.assert({ capacityDip: { together: 1 } });
});

test('a worker that is evicted by its own drain hands over, and dead workflows are made good', async () => {
  const [own, silent, held] = await Promise.all(['own', 'silent', 'held'].map((name) => rig.stage(name, { nodes: 1 })));
  await own.addApp('noderoll', {
    replicas: 1,
    budget: false,
    stopMs: 1000,
    labels: { 'app.kubernetes.io/name': 'noderoll' },
  });
  await own.addApp('web');
  const unblock = await silent.block(silent.nodes[0]);
  const audits = await Promise.all([own.audit(), silent.audit(), held.audit()]);
  const first = rig.worker;
  rig.spawnWorker();

  // A retirement that is terminated outright is started again by its cycle.
  const silentId = await silent.start();
  await silent.blocked(silentId);
  await rig.temporal.workflow.getHandle(`node/sandbox/${silent.nodes[0].instanceId}`).terminate();
  await unblock();

  // The lock of a holder that is no longer running is taken back.
  await rig.temporal.workflow
    .getHandle('coordinator/sandbox')
    .executeUpdate('lock', { args: [{ holder: 'cycle/sandbox/dead', keys: ['group/held'] }] });
  const heldId = await held.start();

  const ownId = await own.start();
  await own.until("the worker's pod is told to stop", () =>
    own.evictions().some(({ path }) => path.includes('/noderoll-')),
  );
  expect(await first.kill('SIGTERM')).toBe(0);

  expect((await own.result(ownId)).phase).toBe('Successful');
  expect(own.evictions().at(-1).path).toContain('/noderoll-');
  expect(await silent.result(silentId)).toMatchObject({
    phase: 'Successful',
    notes: [expect.stringContaining('started again')],
  });
  expect((await held.result(heldId)).phase).toBe('Successful');
  await Promise.all(audits.map((audit) => audit.assert()));
});
