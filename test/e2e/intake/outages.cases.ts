import { createServer } from 'node:http';
import { once } from 'node:events';
import { hookStage, isBlocked, noticeOf } from './stage';

/** These run one after the other, and each leaves a worker for the next. */
export function outageCases(rig) {
  test('kill -9 between receive and delete, in mid-drain and just before completion loses nothing', async () => {
    const { aws, proxy } = rig.sandbox;
    const stages = await Promise.all(['received', 'deleting', 'draining', 'done'].map((name) => hookStage(rig, name)));
    const [received, , draining, done] = stages;
    await Promise.all(stages.map((stage) => stage.addApp('web', { on: stage.nodes[0].name })));
    const audits = await Promise.all(stages.map((stage) => stage.audit()));
    const fireAndHold = (stage, hold) => stage.fire(stage.nodes[0]).then(() => hold.reached);

    await Promise.all([
      fireAndHold(draining, proxy.faults.hold(draining.isEviction, 'after')),
      fireAndHold(done, aws.faults.hold(done.awsCall('CompleteLifecycleAction'), 'before')),
    ]);
    await fireAndHold(received, aws.faults.hold(received.awsCall('RecordLifecycleActionHeartbeat'), 'before'));
    await fireAndHold(
      stages[1],
      aws.faults.hold(({ action }) => action === 'DeleteMessageBatch', 'before'),
    );
    await rig.worker.kill();
    aws.faults.clear();
    proxy.faults.clear();
    expect(stages.slice(0, 2).map((stage) => stage.messagesAbout(stage.nodes[0].instanceId).length)).toEqual([1, 1]);
    await rig.startWorker();

    for (const [at, stage] of stages.entries()) {
      expect(await stage.retired(stage.nodes[0])).toMatchObject({ phase: 'Successful' });
      expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE']);
      await stage.consumed(stage.nodes[0].instanceId);
      await audits[at].assert({ desired: { [stage.name]: 1 } });
    }
  });

  test('no hook expires while Temporal, and the API server, are away for three timeouts', async () => {
    const { aws, proxy, temporal } = rig.sandbox;
    const queue = await rig.sandbox.addQueue('guarded', {
      deadLetter: { queueUrl: await rig.sandbox.addQueue('dead'), maxReceives: 2 },
    });
    const [stage, untagged] = await Promise.all([
      hookStage(rig, 'outage', { nodes: 4, hook: { heartbeatSeconds: 4 } }),
      hookStage(rig, 'untagged', { ours: false, joins: true, hook: { heartbeatSeconds: 4 } }),
    ]);
    const [before, during, spot] = stage.nodes;
    const [unknown] = untagged.nodes;
    const [lift] = await Promise.all([
      stage.block(before),
      stage.addApp('web', { on: during.name }),
      untagged.addApp('web', { on: unknown.name }),
    ]);
    const audits = await Promise.all([stage.audit(), untagged.audit()]);
    await stage.fire(before);
    await stage.statusOf(before, isBlocked);

    await temporal.stop();
    const first = rig.worker;
    const second = rig.spawnWorker({ NODEROLL_QUEUE_NAME: 'guarded' });
    await stage.until('a new worker keeps the hook', () =>
      stage.awsCalls('RecordLifecycleActionHeartbeat').some(({ accessKeyId }) => accessKeyId === second.name),
    );
    await first.kill();
    await stage.send('nonsense', queue);
    aws.spotInterruption(spot.instanceId, { queue });
    await stage.fire(during);
    await stage.until('the spot node is cordoned', () => stage.isCordoned(spot));

    const outage = proxy.faults.inject('unreachable', () => true);
    proxy.dropWatches();
    await stage.until('the worker has noticed', () => outage.hits > 2);
    await untagged.fire(unknown);
    await untagged.heartbeats(unknown, 1);
    const since = Date.now();
    await stage.until('two timeouts pass', () => Date.now() > since + 8000);
    expect(second.logged('Temporal is away')).toBe(true);
    expect(stage.messagesAbout(spot.instanceId, queue)).toMatchObject([{ receiveCount: 1 }]);
    expect(aws.messages('dead')).toMatchObject([{ body: 'nonsense' }]);
    await temporal.start();
    await stage.statusOf(during, ({ nodes }) => nodes[0]?.waitingFor.join().includes('retrying'));
    await stage.until('a third timeout passes', () => Date.now() > since + 12_000);
    expect([...stage.completions(), ...untagged.completions()]).toEqual([]);
    outage.remove();
    await lift();

    await stage.statusOf(spot, ({ phase }) => phase === 'Terminating');
    await stage.scaleIn(spot.instanceId);
    for (const node of [before, during, spot, unknown]) {
      expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    }
    await audits[0].assert({ desired: { outage: 1 } });
    await audits[1].assert({ desired: { untagged: 1 } });
  });

  describe('with two workers of other settings', () => {
    const checks = {
      passing: false,
      server: createServer((_, reply) => reply.writeHead(checks.passing ? 200 : 503).end()),
    };
    beforeAll(async () => {
      await once(checks.server.listen(0, '127.0.0.1'), 'listening');
      await rig.worker.kill();
      const env = {
        NODEROLL_DELETE_BEFORE_DEADLINE: 'false',
        NODEROLL_DEREGISTER: 'before',
        NODEROLL_ON_REBALANCE: 'cordon',
        NODEROLL_LAUNCH_TIMEOUT: '5m',
        NODEROLL_ALLOWED_HOSTS: '127.0.0.1',
        NODEROLL_LAUNCH_CHECKS: `http://127.0.0.1:${checks.server.address().port}/{{ .NodeIP }}`,
        NODEROLL_GROUPS: 'slots,failing,checked,before',
      };
      const flags = ['--max-drain-concurrency', '1', '--drain-retries', '3'];
      await Promise.all([rig.startWorker(env, flags), rig.startWorker(env, flags)]);
    });
    afterAll(() => {
      checks.server.close();
      checks.server.closeAllConnections();
    });

    test.concurrent('one drain slot holds across both, and a queued node is cordoned', async () => {
      const stage = await hookStage(rig, 'slots', { nodes: 3 });
      const [first, second] = stage.nodes;
      const [lift] = await Promise.all([stage.block(first), stage.addApp('web', { on: second.name, replicas: 1 })]);
      const audit = await stage.audit();

      await stage.fire(first);
      await stage.statusOf(first, isBlocked);
      await stage.fire(second);
      await stage.statusOf(second, ({ phase }) => phase === 'Queued');
      expect(stage.isCordoned(second)).toBe(true);
      expect(stage.evictions()).toEqual([]);
      await lift();

      for (const node of [first, second]) expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
      await audit.assert({ desired: { slots: 1 } });
    });

    test.concurrent('a failed drain is abandoned at the deadline, deregistered, and heartbeats stop', async () => {
      const hook = { name: 'named', queueUrl: undefined, heartbeatSeconds: 4 };
      const stage = await hookStage(rig, 'failing', { hook });
      const [node] = stage.nodes;
      await Promise.all([stage.block(node), rig.sandbox.addTargetGroup({ name: 'failing', nodes: [node] })]);
      const audit = await stage.audit();

      // The limit is 400 s, of which the last 30 are kept in hand.
      await stage.send(noticeOf(await stage.fire(node), { Time: new Date(Date.now() + 5000 - 370_000) }));

      expect(await stage.retired(node)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('held') });
      expect(stage.completions()).toEqual(['named ABANDON']);
      await stage.announced(node, 'NodeDrainFailed', 'LifecycleHookFailed', 'TargetDeregisterSucceeded');
      const heartbeats = () => stage.awsCalls('RecordLifecycleActionHeartbeat');
      const quietFor = () => Date.now() - Date.parse(heartbeats().at(-1).time);
      await stage.until('the heartbeats have stopped', () => quietFor() > 2000);
      await audit.assert({ desired: { failing: 1 }, undrained: [node.name], budgetsBroken: ['held'] });
    });

    test.concurrent('deregistration can come before the drain', async () => {
      const stage = await hookStage(rig, 'before', { hook: null });
      const [node] = stage.nodes;
      await stage.addApp('web', { on: node.name, replicas: 1 });
      await rig.sandbox.addTargetGroup({ name: 'before', nodes: [node], drainSeconds: 2 });
      const audit = await stage.audit();
      const eviction = rig.sandbox.proxy.faults.hold(stage.isEviction, 'before');

      await rig.noderoll.retire(node.name, { shrink: true });

      await eviction.reached;
      expect(rig.sandbox.aws.targets().filter(({ id }) => id === node.instanceId)).toEqual([]);
      eviction.release();
      expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
      await audit.assert({ desired: { before: 1 } });
    });

    test.concurrent('an observer says what it would do, receives nothing and changes nothing', async () => {
      const queueUrl = await rig.sandbox.addQueue('watched');
      const stage = await hookStage(rig, 'watched', { hook: { queueUrl } });
      const [node] = stage.nodes;
      await rig.sandbox.addPod({ ...stage.here, name: 'job', on: node.name });
      const audit = await stage.audit();
      const { hook } = await stage.fire(node);

      const observer = rig.spawnWorker({ NODEROLL_QUEUE_URL: queueUrl }, ['--observe']);
      await stage.until('it has seen the hook', () => observer.logged('Would drain 1 pod (watched/job)'));

      expect(await observer.kill('SIGTERM')).toBe(0);
      const { aws, proxy } = rig.sandbox;
      const calls = aws.calls.filter(({ accessKeyId }) => accessKeyId === observer.name);
      expect(calls.filter(({ action }) => !action.startsWith('Describe'))).toEqual([]);
      expect(proxy.calls.filter(({ client, method }) => client === observer.name && method !== 'GET')).toEqual([]);
      expect(await stage.describe(stage.idOf(node))).toBeUndefined();
      await stage.autoscaling('DeleteLifecycleHook', { LifecycleHookName: hook });
      await audit.assert({ desired: { watched: 1 }, undrained: [node.name], orphaned: [node.name] });
    });

    test.concurrent('a launch waits for its checks; a policy cordons; an unlisted group is left alone', async () => {
      const [stage, unlisted] = await Promise.all([
        hookStage(rig, 'checked', { nodes: 1, max: 2, hook: { transition: 'launch' } }),
        hookStage(rig, 'unlisted', { nodes: 1, hook: null }),
      ]);
      const audits = await Promise.all([stage.audit(), unlisted.audit()]);
      const [node] = stage.nodes;

      await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
      for (let probes = 0; probes < 3; probes++) await once(checks.server, 'request');
      expect(stage.completions()).toEqual([]);
      checks.passing = true;
      await stage.until('it is let in', () => stage.completions().includes('noderoll-launch CONTINUE'));

      for (const { instanceId } of [node, unlisted.nodes[0]]) {
        rig.sandbox.aws.rebalanceRecommendation(instanceId, { queue: stage.queue });
        await stage.consumed(instanceId);
      }
      expect(await stage.retired(node)).toMatchObject({ message: `${node.name} is cordoned` });
      await audits[0].assert({ desired: { checked: 2 }, cordoned: [node.name] });
      await audits[1].assert();
    });
  });
}
