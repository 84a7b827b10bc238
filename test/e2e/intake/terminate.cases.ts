import { paths } from '../../../sandbox';
import { hookStage, isBlocked, noticeOf, only } from './stage';

export function terminateCases(rig) {
  test.concurrent('a blocked drain keeps its hook for three timeouts, and holds up no other node', async () => {
    const stage = await hookStage(rig, 'long', { nodes: 3, hook: { heartbeatSeconds: 4 }, nodeName: 'custom-{id}' });
    const [slow, quick] = stage.nodes;
    const [lift] = await Promise.all([stage.block(slow), stage.addApp('web', { on: quick.name })]);
    const audit = await stage.audit();

    await stage.fire(slow);
    await stage.fire(quick);
    expect(await stage.retired(quick)).toMatchObject({ phase: 'Successful', nodes: [{ name: quick.name }] });
    await stage.heartbeats(slow, 12);
    expect(await stage.statusOf(slow, isBlocked)).toMatchObject({ causes: ['lifecycle hook noderoll-terminate'] });
    await lift();

    expect(await stage.retired(slow)).toMatchObject({ phase: 'Successful', notes: [] });
    expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE', 'noderoll-terminate CONTINUE']);
    // Once for the notice, and once more if the sweep came first. Many sweeps have passed.
    expect(only('join', await stage.historyOf(stage.idOf(slow))).length).toBeLessThanOrEqual(2);
    const reasons = ['LifecycleHookReceived', 'NodeDrainSucceeded', 'LifecycleHookProcessed', 'NodeDeleteSucceeded'];
    await stage.announced(slow, ...reasons);
    expect((await audit.assert({ desired: { long: 1 } })).deletions).toEqual({});
  });

  test.concurrent('waits for a node that has yet to register, and drains it', async () => {
    const stage = await hookStage(rig, 'young', { nodes: 0, max: 1, registerMs: Infinity });
    const audit = await stage.audit();
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });
    const { id } = await stage.until('a launch', () => stage.newcomers().find((i) => i.lifecycleState === 'InService'));
    const node = { instanceId: id };

    await stage.fire(node);
    await stage.statusOf(node, ({ nodes }) => nodes[0].waitingFor.join().includes('may yet register'));
    await rig.sandbox.kubelets.register(id);

    const { phase, nodes } = await stage.retired(node);
    expect(phase).toBe('Successful');
    await stage.announced(nodes[0], 'NodeDrainSucceeded');
    await audit.assert();
  });

  test.concurrent('completes the hook of an instance that never joined, or whose Node is deleted', async () => {
    const stage = await hookStage(rig, 'absent', { nodes: 1, max: 2 });
    rig.sandbox.kubelets.delayRegistration('absent', Infinity);
    await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    const { id } = await stage.until('a launch', () => stage.newcomers().find((i) => i.lifecycleState === 'InService'));
    await rig.sandbox.kube.delete(paths.node(stage.nodes[0].name));
    const audit = await stage.audit();

    const nodes = [stage.nodes[0], { instanceId: id }];
    for (const node of nodes) await stage.fire(node);

    for (const node of nodes) expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE', 'noderoll-terminate CONTINUE']);
    await audit.assert({ desired: { absent: 0 } });
  });

  test.concurrent("deletes a pod past its budget when its grace just fits before the hook's global limit", async () => {
    const stage = await hookStage(rig, 'limit', { hook: { name: 'named', queueUrl: undefined, heartbeatSeconds: 30 } });
    const [node] = stage.nodes;
    await stage.block(node, 'held', { graceSeconds: 3 });
    const audit = await stage.audit();

    // The limit is 3,000 s, of which the last 30 are kept in hand.
    const deadline = Date.now() + 9000;
    await stage.send(noticeOf(await stage.fire(node), { Time: new Date(deadline - 2970_000) }));

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    const [deletion] = rig.sandbox.proxy.calls.filter((c) => c.method === 'DELETE' && c.path.includes('/limit/pods/'));
    expect(Date.parse(deletion.time)).toBeGreaterThanOrEqual(deadline - 3000);
    expect(deletion.body.gracePeriodSeconds).toBeGreaterThan(0);
    expect(stage.completions()).toEqual(['named CONTINUE']);
    await audit.assert({ desired: { limit: 1 }, budgetsBroken: ['held'] });
  });

  test.concurrent('does not wait out the grace periods on an unreachable node', async () => {
    const stage = await hookStage(rig, 'deaf');
    const [node] = stage.nodes;
    await stage.addApp('web', { on: node.name, replicas: 1, budget: null, graceSeconds: 3600 });
    await rig.sandbox.kubelets.freeze(node.name);
    const audit = await stage.audit();

    await stage.fire(node);

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful', notes: [expect.any(String)] });
    expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE']);
    await audit.assert({ desired: { deaf: 1 }, undrained: [node.name] });
  });

  test.concurrent("the sweep adopts a hook with no notice, also anew, and leaves other software's alone", async () => {
    const stage = await hookStage(rig, 'swept', { ours: false, joins: true, hook: null });
    await stage.addHook({ name: 'named', queueUrl: undefined });
    await stage.addHook({ name: 'theirs', queueUrl: undefined });
    const [node] = stage.nodes;
    const lift = await stage.block(node);
    const audit = await stage.audit();

    await stage.fire(node);
    await stage.send(noticeOf(stage.waiting(node).find(({ hook }) => hook === 'theirs')));
    await stage.statusOf(node, isBlocked);
    await rig.temporal.workflow.getHandle(stage.idOf(node)).terminate();
    await stage.until('a new run', async () => (await stage.describe(stage.idOf(node))).status.name === 'RUNNING');
    await lift();

    await stage.statusOf(node, ({ nodes }) => nodes[0].waitingFor.join().includes('held by a lifecycle hook'));
    expect(stage.waiting(node)).toMatchObject([{ hook: 'theirs', heartbeats: 0 }]);
    const theirs = { LifecycleHookName: 'theirs', InstanceId: node.instanceId, LifecycleActionResult: 'CONTINUE' };
    await stage.autoscaling('CompleteLifecycleAction', theirs);
    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    expect(stage.completions()).toEqual(['named CONTINUE']);
    await stage.consumed(node.instanceId);
    await audit.assert({ desired: { swept: 1 } });
  });

  test.concurrent('a node whose root volume is replaced is drained, and is put back in service', async () => {
    const stage = await hookStage(rig, 'root');
    await stage.addHook({ transition: 'launch' });
    const [node] = stage.nodes;
    await rig.sandbox.addTargetGroup({ name: 'root', nodes: [node], protocol: 'HTTP' });
    await stage.addApp('web', { on: node.name, replicas: 1 });
    const audit = await stage.audit();
    const { uid } = stage.node(node).metadata;

    rig.sandbox.aws.replaceRootVolume(node.instanceId);

    const status = await stage.statusOf(node, ({ endedAt }) => endedAt);
    expect(status).toMatchObject({ phase: 'Successful', message: `${node.name} is back in service` });
    await stage.until(
      'it is in service',
      () => rig.sandbox.aws.instance(node.instanceId).lifecycleState === 'InService',
    );
    expect(stage.completions()).toEqual(['noderoll-terminate CONTINUE', 'noderoll-launch CONTINUE']);
    expect(stage.node(node).metadata.uid).toBe(uid);
    expect(Object.values((await audit.assert({ capacityDip: { root: 1 } })).evictions)).toEqual([1]);
  });

  test.concurrent('an instance goes to the warm pool, comes back uncordoned, and is drained again', async () => {
    const stage = await hookStage(rig, 'warm', { nodes: 1 });
    await stage.addHook({ transition: 'launch' });
    await stage.autoscaling('PutWarmPool', { InstanceReusePolicy: { ReuseOnScaleIn: true } });
    const [node] = stage.nodes;
    const audit = await stage.audit();
    const state = () => rig.sandbox.aws.instance(node.instanceId).lifecycleState;

    for (const round of [1, 2]) {
      await rig.sandbox.addPod({ ...stage.here, name: `job-${round}`, on: node.name });
      await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 0 });
      await stage.until('it rests in the pool', () => state() === 'Warmed:Stopped');
      expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
      expect(stage.node(node)).toBeUndefined();
      await stage.autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });
      await stage.until('it is back', () => state() === 'InService');
      expect(stage.isCordoned(node)).toBe(false);
    }

    const round = ['noderoll-terminate CONTINUE', 'noderoll-launch CONTINUE'];
    expect(stage.completions()).toEqual([...round, ...round]);
    const { evictions } = await audit.assert({ capacityDip: { warm: 1 } });
    expect(evictions).toEqual({ 'warm/job-1': 1, 'warm/job-2': 1 });
  });
}
