import { DEFAULT_DRAIN } from '../../../model/cycle/request';
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { holdAt, pointsOf } from '../../support/points';
import { useRig } from '../../support/rig';

const rig = useRig();
const points = pointsOf(rig).filter(({ name }) => !['pre-raise', 'delete', 'pre-end'].includes(name));

/** Long enough for a cycle that ignored its pause to have moved on. */
const A_WHILE_MS = 1500;

const retirementOf = (stage) => `node/sandbox/${stage.nodes[0].instanceId}`;

test.concurrent.each(points)('pauses and resumes in $phase ($name)', async (point) => {
  const { stage, hold, audit, id } = await holdAt(rig, point, 'pause');

  await rig.noderoll.pause(id);
  await hold.release();
  if (!point.late) {
    await stage.statusWhen(id, ({ paused }) => paused);
    const disturbances = () =>
      stage.cordons().length + stage.evictions().length + stage.awsCalls('TerminateInstanceInAutoScalingGroup').length;
    const before = disturbances();
    await sleep(A_WHILE_MS);
    expect(disturbances()).toBe(before);
  } else {
    await stage.until('the terminating node finishes', () => !stage.node(stage.nodes[0]));
  }
  await rig.noderoll.resume(id);

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent.each(points)('aborts and heals in $phase ($name)', async (point) => {
  const { stage, hold, audit, id } = await holdAt(rig, point, 'abort');

  await rig.noderoll.abort(id);
  if (point.name === 'evict' || point.name === 'cordon')
    await stage.statusWhen(retirementOf(stage), ({ message }) => /Restoring/.test(message));
  await hold.release();

  expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', notes: [], progress: { done: point.late ? 1 : 0 } });
  await audit.assert();
  expect(stage.isRunning(stage.nodes[0])).toBe(!point.late);
});

test.concurrent('healing can be neither paused nor cancelled, and cancelling acts as abort', async () => {
  const stage = await rig.stage('cancel', { nodes: 1 });
  await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const uncordon = rig.sandbox.proxy.faults.hold(stage.nodeCall('PATCH', '"unschedulable":false'), 'before');
  const id = await stage.start();
  const handle = rig.temporal.workflow.getHandle(id);
  await stage.blocked(id);

  await handle.cancel();
  await uncordon.reached;
  for (const signal of ['pause', 'resume', 'abort', 'pause']) await handle.signal(signal);
  expect(await rig.noderoll.status(id)).toMatchObject({ phase: 'Healing', paused: false });
  uncordon.release();

  expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', message: 'Aborted: cancelled in Temporal' });
  await audit.assert();
});

test.concurrent("a pause from Temporal's own CLI stops the timeout's clock", async () => {
  const stage = await rig.stage('clock', { nodes: 1 });
  const unblock = await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const id = await stage.start();
  const timeoutOf = ({ nodes }) => Date.parse(nodes[0].timesOutAt);
  const before = timeoutOf(await stage.blocked(id));

  const { programs, env, dir } = rig.sandbox;
  await promisify(execFile)(programs.temporal, ['workflow', 'signal', '--workflow-id', id, '--name', 'pause'], {
    env: { ...env, HOME: dir },
  });
  expect((await stage.statusWhen(id, ({ paused }) => paused)).nodes[0].timesOutAt).toBeUndefined();
  await unblock();
  await sleep(A_WHILE_MS);
  expect(stage.evictions().filter(({ status }) => status < 300)).toEqual([]);
  const eviction = rig.sandbox.proxy.faults.hold(stage.isEviction, 'before');
  await rig.noderoll.resume(id);

  expect(timeoutOf(await stage.statusWhen(id, timeoutOf)) - before).toBeGreaterThanOrEqual(A_WHILE_MS);
  eviction.release();
  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent('skip restores a node and goes on, and the cycle does not end Successful', async () => {
  const stage = await rig.stage('skip', { zones: ['us-east-1a'] });
  const [stuck] = stage.nodes;
  await stage.block(stuck);
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);

  await rig.noderoll.skip(id, stuck.name, { reason: 'later' });
  const result = await stage.result(id);

  expect(result).toMatchObject({ phase: 'Failed', message: `Replaced 1 of 2 nodes, but not ${stuck.name}` });
  expect(result.nodes[0]).toMatchObject({ phase: 'Skipped', waitingFor: ['Skipped by tester: later'] });
  await audit.assert();
});

test.concurrent('force deletes a blocked pod as late as its grace period allows', async () => {
  const stage = await rig.stage('force', { nodes: 1 });
  await stage.block(stage.nodes[0], 'held', { graceSeconds: 2 });
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);

  const asked = Date.now();
  await rig.noderoll.force(id, stage.nodes[0].name, { reason: 'agreed with the owner', within: '5s' });

  expect((await stage.result(id)).phase).toBe('Successful');
  const [deletion] = rig.sandbox.proxy.calls.filter(
    ({ method, path }) => method === 'DELETE' && path.includes('/force/pods/'),
  );
  expect(Date.parse(deletion.time) - asked).toBeGreaterThanOrEqual(3000);
  expect([1, 2]).toContain(deletion.body.gracePeriodSeconds);
  await audit.assert({ budgetsBroken: ['force/held'] });
});

test.concurrent('concurrency can be raised while a slow node holds up only its own slot', async () => {
  const stage = await rig.stage('widen', { nodes: 3, zones: ['us-east-1a'] });
  const unblock = await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);

  await rig.noderoll.set(id, { concurrency: '67%' });
  expect(await stage.statusWhen(id, ({ progress }) => progress.done === 2)).toMatchObject({ concurrency: 2 });
  await unblock();

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent('malformed signals change nothing and stall nothing', async () => {
  const stage = await rig.stage('garbage', { nodes: 1 });
  const unblock = await stage.block(stage.nodes[0]);
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.blocked(id);

  for (const target of [id, retirementOf(stage)]) {
    for (const args of [[], [null], ['text'], [{ concurrency: -1, timeout: 5, node: {} }]]) {
      for (const name of target === id ? ['set', 'skip', 'force', 'resume'] : ['set', 'resume']) {
        await rig.temporal.workflow.getHandle(target).signal(name, ...args);
      }
    }
  }
  await unblock();

  expect(await stage.result(id)).toMatchObject({ phase: 'Successful', concurrency: 1 });
  await audit.assert();
});

test.concurrent('a late word from the drain does not keep a drained node from its release', async () => {
  const stage = await rig.stage('late-word', { nodes: 1 });
  const audit = await stage.audit();
  const end = rig.sandbox.aws.faults.hold(stage.awsCall('TerminateInstanceInAutoScalingGroup'), 'before');
  const id = await stage.start();
  await end.reached;

  const late = { activity: 'drainNode', step: 'Draining', waitingFor: ['a pod'], blocked: true };
  await rig.temporal.workflow.getHandle(retirementOf(stage)).signal('progress', late);
  expect(await rig.noderoll.status(retirementOf(stage))).toMatchObject({ phase: 'Drained' });
  end.release();

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert();
});

test.concurrent("a policy that denies the cycle's marks fails it, rather than hanging it", async () => {
  const stage = await rig.stage('policed', { nodes: 1 });
  const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: stage.name } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['nodes'] }];
  const expression =
    "!has(object.metadata.annotations) || !('noderoll.dev/selected-by' in object.metadata.annotations)";
  const matchConstraints = { resourceRules, objectSelector: { matchLabels: { role: stage.name } } };
  const create = (plural, kind, spec) =>
    rig.sandbox.kube.create(`/apis/${admission.apiVersion}/${plural}`, { ...admission, kind, spec });
  await create('validatingadmissionpolicies', 'ValidatingAdmissionPolicy', {
    matchConstraints,
    validations: [{ expression, message: 'Not here' }],
  });
  await create('validatingadmissionpolicybindings', 'ValidatingAdmissionPolicyBinding', {
    policyName: stage.name,
    validationActions: ['Deny'],
  });
  const probe = { metadata: { annotations: { 'noderoll.dev/selected-by': 'probe' } } };
  const isDenied = () =>
    rig.sandbox.kube.patch(`/api/v1/nodes/${stage.nodes[0].name}?dryRun=All`, probe).then(
      () => false,
      () => true,
    );
  await stage.until('the policy holds', isDenied);
  const audit = await stage.audit();

  expect(await stage.cycle()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('Not here') });

  await audit.assert();
});

test.concurrent('a step that meets an outage while it is being cancelled does not fail its node', async () => {
  const stage = await rig.stage('mishap', { nodes: 1 });
  const audit = await stage.audit();
  const deletion = rig.sandbox.proxy.faults.hold(stage.nodeCall('DELETE'), 'after');
  const { id } = await rig.noderoll.retire(stage.nodes[0].name);
  await deletion.reached;

  // A new cause starts the steps over. The test reports the failure, as a worker would that had not heard of that yet.
  const retirement = rig.temporal.workflow.getHandle(id);
  await retirement.signal('join', {
    kind: 'retire',
    id: 'second',
    drain: DEFAULT_DRAIN,
    checks: [],
    timeoutMs: 600_000,
  });
  const { activityId } = await stage.until('the step is being cancelled', async () => {
    const { events } = await retirement.fetchHistory();
    const asked = events.find((event) => event.activityTaskCancelRequestedEventAttributes);
    return (
      asked &&
      events.findLast((event) => event.activityTaskScheduledEventAttributes).activityTaskScheduledEventAttributes
    );
  });
  await rig.temporal.activity.fail({ workflowId: id, activityId }, new Error('socket hang up'));
  deletion.release();

  expect((await stage.result(id)).phase).toBe('Successful');
  await audit.assert({ capacityDip: { mishap: 1 } });
});
