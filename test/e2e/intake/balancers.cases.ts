import { hookStage } from './stage';

export function balancerCases(rig) {
  const targetsOf = ({ instanceId }) => rig.sandbox.aws.targets().filter(({ id }) => id === instanceId);

  test.concurrent('the hook waits until every port and classic load balancer has drained', async () => {
    const stage = await hookStage(rig, 'ports');
    const [node, other] = stage.nodes;
    const balancer = { nodes: stage.nodes, drainSeconds: 4 };
    await rig.sandbox.addTargetGroup({ ...balancer, name: 'ports', ports: [30080, 30443] });
    await rig.sandbox.addClassicBalancer({ ...balancer, name: 'ports-classic' });
    await stage.addApp('web', { on: node.name, replicas: 1 });
    const audit = await stage.audit();
    const removal = rig.sandbox.aws.faults.hold(stage.awsCall('DeregisterTargets'), 'before');

    await stage.fire(node);
    await removal.reached;
    expect(stage.node(node).metadata.labels).toMatchObject({
      'node.kubernetes.io/exclude-from-external-load-balancers': 'true',
      'alpha.service-controller.kubernetes.io/exclude-balancer': 'true',
    });
    removal.release();

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    expect(stage.awsCalls('DeregisterTargets').map(({ params }) => params.Targets.length)).toEqual([2]);
    expect(targetsOf(other).map(({ state }) => state)).toEqual(['serving', 'serving', 'serving']);
    await stage.announced(node, 'TargetDeregisterSucceeded', 'InstanceDeregisterSucceeded');
    await audit.assert({ desired: { ports: 1 } });
  });

  test.concurrent('no node is cordoned until its replacement is healthy in its target group', async () => {
    const stage = await hookStage(rig, 'serving', { nodes: 1, hook: null });
    const [old] = stage.nodes;
    await rig.sandbox.addTargetGroup({ name: 'serving', controllerFor: 'serving' });
    await stage.until('it serves', () => targetsOf(old)[0]?.health === 'healthy');
    const mend = rig.sandbox.aws.setBackends((id) => (id === old.instanceId ? 'ready' : 'down'), 'serving');
    const audit = await stage.audit();
    expect((await rig.noderoll.plan({ groups: ['serving'] })).estimate.assumptions).toContain(
      'a node leaves its load balancers in 2s, during its drain',
    );

    const id = await stage.start();
    await stage.statusWhen(id, (status) => JSON.stringify(status).includes('unhealthy in target group serving:30080'));
    expect(stage.cordons()).toEqual([]);
    mend();

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await audit.assert();
  });

  test.concurrent('no request is dropped by a node that serves only its own pods, with a delay of 0', async () => {
    const stage = await hookStage(rig, 'local', { hook: null });
    const [node] = stage.nodes;
    await stage.addApp('web', { on: node.name, replicas: 1 });
    const local = { namespace: 'local', app: 'web' };
    await rig.sandbox.addTargetGroup({ name: 'local', controllerFor: 'local', drainSeconds: 0, local });
    await stage.until('it serves', () => targetsOf(node)[0]?.health === 'healthy');
    rig.sandbox.aws.setTimings({ nlbDeregisterMs: 1500 }, 'local');
    const audit = await stage.audit();

    const { id } = await rig.noderoll.retire(node.name, { shrink: true });

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    expect((await audit.assert({ desired: { local: 1 } })).droppedRequests).toEqual({});
  });

  test.concurrent('a node that cannot be cordoned still leaves its load balancers before its deadline', async () => {
    const stage = await hookStage(rig, 'stubborn', { hook: null });
    const [node] = stage.nodes;
    await rig.sandbox.addTargetGroup({ name: 'stubborn', nodes: [node] });
    const audit = await stage.audit();
    const refusals = rig.sandbox.proxy.faults.inject('server-error', stage.nodeCall('PATCH'));

    rig.sandbox.aws.spotInterruption(node.instanceId, { queue: stage.queue });

    await stage.until('it has drained', () => targetsOf(node).length === 0);
    expect(stage.isCordoned(node)).toBe(false);
    refusals.remove();
    await stage.scaleIn(node.instanceId);
    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    await audit.assert({ desired: { stubborn: 1 } });
  });

  test.concurrent("a group's last node outlives the lag of a load balancer that no longer lists it", async () => {
    const [stage, other] = await Promise.all(
      ['last', 'last-other'].map((name) => hookStage(rig, name, { nodes: 1, hook: null })),
    );
    rig.sandbox.aws.setTimings({ nlbDeregisterMs: 2000 }, 'last');
    await rig.sandbox.addTargetGroup({ name: 'last', controllerFor: 'last', nodes: other.nodes, drainSeconds: 0 });
    const audit = await stage.audit();

    const { id } = await rig.noderoll.retire(stage.nodes[0].name, { shrink: true });

    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await audit.assert({ desired: { last: 0 }, capacityDip: { last: 1 } });
  });

  test.concurrent("an abort registers the targets again; a group's own are left to its health checks", async () => {
    const stage = await hookStage(rig, 'undo', { nodes: 1, hook: null });
    const [node] = stage.nodes;
    await rig.sandbox.addTargetGroup({ name: 'undo-own', attachTo: 'undo' });
    await stage.autoscaling('UpdateAutoScalingGroup', { HealthCheckType: 'ELB' });
    await rig.sandbox.addTargetGroup({ name: 'undo-service', nodes: [node] });
    await rig.sandbox.addClassicBalancer({ name: 'undo-classic', nodes: [node] });
    await stage.block(node);
    const audit = await stage.audit();

    const { id } = await rig.noderoll.retire(node.name);
    await stage.until('it has left both', () => targetsOf(node).length === 1);
    expect(targetsOf(node)).toMatchObject([{ balancer: 'undo-own', state: 'serving' }]);
    await rig.noderoll.abort(id);

    expect(await stage.result(id)).toMatchObject({ phase: 'Aborted' });
    expect(targetsOf(node).map(({ state }) => state)).toEqual(['serving', 'serving', 'serving']);
    await audit.assert({ capacityDip: { undo: 1 } });
  });
}
