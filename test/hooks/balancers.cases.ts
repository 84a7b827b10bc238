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
