import { isHealthy } from '../../../sandbox';
import { addVolume, startControlPlane } from './real-etcd';

/** A cluster has one control plane, so these take turns with it. */
export function controlPlaneCases(rig, etcd) {
  let plane;
  let stage;
  const audit = () => rig.sandbox.audit({ groups: plane.groups, namespaces: ['kube-system'] });
  const oneDownEach = () => ({ capacityDip: Object.fromEntries(plane.groups.map((group) => [group, 1])) });
  const waitingFor = (id, text) =>
    stage.statusWhen(id, ({ nodes }) => nodes.some((node) => node.waitingFor.join().includes(text)));
  const changesSince = (from) => rig.sandbox.proxy.calls.slice(from).filter(({ method }) => method === 'PATCH');
  const apiServersAreUp = () =>
    stage.until('the API servers are up', () => rig.sandbox.podsOf('kube-system').filter(isHealthy).length === 3);

  beforeAll(async () => {
    await addVolume(rig.sandbox, 'us-east-1a', 'main', 'a/a', 'another-cluster');
    [plane, stage] = await Promise.all([startControlPlane(rig.sandbox, etcd.port), rig.stage('apps', { nodes: 1 })]);
    await apiServersAreUp();
  });
  afterAll(() => plane?.close());

  test('refuses a request that mixes the control plane with other groups', async () => {
    await expect(rig.noderoll.plan({ groups: [plane.groups[0], 'apps'] })).rejects.toThrow(
      'The request mixes the control plane (control-a) with apps',
    );
  });

  test('touches nothing while one member of etcd is down', async () => {
    const [down] = plane.members;
    const [checked, from] = [await audit(), rig.sandbox.proxy.calls.length];
    await plane.stop(down);

    const { id, plan } = await rig.noderoll.cycle({ groups: plane.groups });
    const result = await stage.result(id);

    const why = `etcd main: ${plane.nodeOf(down).name} does not answer: the connection was refused`;
    expect(plan.findings[0]).toMatchObject({ severity: 'blocker', message: expect.stringContaining(why) });
    expect(result).toMatchObject({ phase: 'Failed', message: expect.stringContaining(why) });
    expect(changesSince(from)).toEqual([]);
    expect((await checked.assert()).replaced).toEqual([]);
    await plane.start(down);
  });

  test('does not touch the next node while two of three are up, even at a deadline', async () => {
    const [sick, next] = plane.members.map(plane.nodeOf);
    const [checked, from] = [await audit(), rig.sandbox.proxy.calls.length];
    await rig.sandbox.kubelets.freeze(sick.name);

    const { id } = await rig.noderoll.retire(next.name);
    await waitingFor(id, `the control plane: ${sick.name} is not Ready`);
    await rig.noderoll.force(id, next.name, { reason: 'impatient', within: '1ms' });

    expect(await stage.result(id)).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/not touched.* is not Ready/),
    });
    expect(changesSince(from)).toEqual([]);
    await rig.sandbox.kubelets.thaw(sick.name);
    await apiServersAreUp();
    expect((await checked.assert(oneDownEach())).replaced).toEqual([]);
  });

  test('cycles three nodes under a writer without losing quorum or a write, however wide the window', async () => {
    const { aws, proxy } = rig.sandbox;
    const [checked, leader] = [await audit(), await plane.leader()];
    const old = plane.members.map(plane.nodeOf);
    const last = plane.nodeOf(leader).name;
    // The first machine takes the worker's API server down with it, for a while.
    let outage;
    aws.events.once('stopping', () => {
      outage = proxy.faults.inject('unreachable', () => true);
      proxy.dropWatches();
    });
    const finish = plane.keepWriting();

    const { id, plan } = await rig.noderoll.cycle({ groups: plane.groups, concurrency: 3 });
    await rig.noderoll.set(id, { concurrency: 3 });
    await stage.until('the worker has met the outage', () => outage?.hits >= 10);
    outage.remove();
    const result = await stage.result(id);
    const { acknowledged, missing } = await finish();

    expect(plan).toMatchObject({ strategy: 'TerminateFirst', concurrency: 1, peakExtraInstances: 0 });
    expect(plan.nodes.at(-1).name).toBe(last);
    expect(plan.findings.map(({ message }) => message)).toContain(
      `etcd main: 3 of its 3 members, one node at a time, the leader ${last} last`,
    );
    expect(result).toMatchObject({ phase: 'Successful', concurrency: 3, progress: { done: 3 } });
    expect(old.filter(stage.isRunning)).toEqual([]);
    expect(plane.departures.map(({ healthy }) => healthy)).toEqual([2, 2, 2]);
    expect(plane.departures.at(-1).name).toBe(leader.name);
    expect(acknowledged.map(({ without }) => without)).toEqual(expect.arrayContaining(['a', 'b', 'c']));
    expect(missing).toEqual([]);
    await checked.assert(oneDownEach());
  });

  test('waits for an instance that is slow to terminate, for its volume and for its member', async () => {
    const leader = await plane.leader();
    const [slow, other] = plane.members.filter((member) => member !== leader);
    const [node, next] = [slow, other].map(plane.nodeOf);
    const hook = await rig.sandbox.addHook(slow.group, { name: 'somebody-elses' });
    const checked = await audit();
    slow.mayAttach = false;

    const first = await rig.noderoll.retire(node.name);
    await waitingFor(first.id, 'held by a lifecycle hook');
    const second = await rig.noderoll.retire(next.name);
    await waitingFor(second.id, `volume ${slow.volume} is still attached to ${node.instanceId}`);

    await rig.sandbox.aws.call('autoscaling', 'CompleteLifecycleAction', {
      ...{ AutoScalingGroupName: slow.group, LifecycleHookName: hook },
      ...{ InstanceId: node.instanceId, LifecycleActionResult: 'CONTINUE' },
    });
    await waitingFor(first.id, `volume ${slow.volume} is not attached`);
    expect(stage.isCordoned(next)).toBe(false);
    await rig.noderoll.abort(second.id);
    await stage.result(second.id);
    slow.mayAttach = true;

    expect((await stage.result(first.id)).phase).toBe('Successful');
    expect((await plane.leader()).name).toBe(leader.name);
    expect((await checked.assert(oneDownEach())).replaced).toEqual([node.name]);
  });

  test('does not terminate a node if another member dies during its drain', async () => {
    const leader = await plane.leader();
    const [leaving, dying] = plane.members.filter((member) => member !== leader);
    const node = plane.nodeOf(leaving);
    const checked = await audit();
    const isCordon = ({ method, path }) => method === 'PATCH' && path.endsWith(`/nodes/${node.name}`);
    const cordon = rig.sandbox.proxy.faults.hold(isCordon, 'after');

    const { id } = await rig.noderoll.retire(node.name);
    await cordon.reached;
    await plane.stop(dying);
    cordon.release();
    await waitingFor(id, `${plane.nodeOf(dying).name} does not answer`);
    await rig.noderoll.abort(id);
    await stage.result(id);

    await plane.start(dying);
    expect((await checked.assert(oneDownEach())).replaced).toEqual([]);
  });

  test('needs consent when a tagged volume shows an etcd whose health cannot be read', async () => {
    for (const { name, zone, host } of plane.members) {
      const VolumeId = await addVolume(rig.sandbox, zone, 'events', `${name}/a,b,c`);
      await rig.sandbox.aws.call('ec2', 'AttachVolume', { VolumeId, InstanceId: host.id, Device: '/dev/xvdv' });
    }
    const checked = await audit();
    const blockers = async (options) =>
      (await rig.noderoll.plan({ groups: plane.groups, ...options })).findings.filter((f) => f.severity === 'blocker');
    const why = "the health of etcd events cannot be read: the worker's --etcd-endpoints has no entry for events";

    expect(await blockers({})).toMatchObject([{ message: expect.stringContaining(why) }]);
    expect(await blockers({ acceptEtcdRisk: true })).toEqual([]);
    const { id } = await rig.noderoll.retire(plane.nodeOf(plane.members[0]).name);
    expect(await stage.result(id)).toMatchObject({ phase: 'Failed', message: expect.stringContaining(why) });
    expect((await checked.assert()).replaced).toEqual([]);
  });
}
