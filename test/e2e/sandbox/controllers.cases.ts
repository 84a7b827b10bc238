import { instanceIdOf } from '../../../sandbox/kubernetes/objects';
import { paths, until, type Sandbox } from '../../../sandbox';
import { stage } from './stage';

export function controllerCases(current: () => Sandbox) {
  const it = (name, body: (sandbox: Sandbox) => Promise<void>) => test.concurrent(name, () => body(current()));
  const targetsIn = (sandbox, name) => sandbox.aws.targets().filter(({ balancer }) => balancer === name);

  it('the cloud controller deletes the Node of a terminated instance, and its name comes back', async (sandbox) => {
    const { name, node, audit, autoscaling, terminate } = await stage(sandbox);
    sandbox.aws.setTimings({ cloudControllerMs: 0, addressReuseMs: 0 }, name);
    const watching = await audit();

    await terminate(node);
    await until('the Node has gone', () => !sandbox.cluster.nodes.get(node.name));
    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });
    const successor = await until('the name is back', () => sandbox.cluster.nodes.get(node.name));

    expect(instanceIdOf(successor)).not.toBe(node.instanceId);
    const report = await watching.assert({ capacityDip: { [name]: 1 } });
    expect(report).toMatchObject({ replaced: [node.name], added: [node.name] });
  });

  it('a load balancer controller registers new Nodes, and obeys the exclusion label', async (sandbox) => {
    const { name, node, autoscaling } = await stage(sandbox, { max: 2 });
    await sandbox.addTargetGroup({ name, controllerFor: name, drainSeconds: 0 });
    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    await until('both are healthy', () => targetsIn(sandbox, name).filter((t) => t.health === 'healthy').length === 2);

    const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
    await sandbox.kube.patch(paths.node(node.name), { metadata: { labels } });
    await until('one is left', () => targetsIn(sandbox, name).length === 1);
    expect(targetsIn(sandbox, name)[0].id).not.toBe(node.instanceId);
  });

  it('the audit counts the requests sent to a node whose only local pod has gone', async (sandbox) => {
    const { name, nodes, node, here, audit, deletePod } = await stage(sandbox, { nodes: 2 });
    await sandbox.addPod({ ...here, name: 'web', on: node.name });
    await sandbox.addTargetGroup({ name, nodes, local: { namespace: name, app: 'web' } });
    expect(targetsIn(sandbox, name).map(({ health }) => health)).toEqual(['healthy', 'unhealthy']);
    sandbox.aws.setTimings({ targetHealthMs: 600_000 }, name);
    const watching = await audit();
    let dropped = false;
    sandbox.aws.events.on('request-dropped', ({ balancer }) => (dropped ||= balancer === name));

    await deletePod('web');
    await until('a request is dropped', () => dropped);

    const { violations, droppedRequests } = await watching.finish();
    expect(violations).toMatchObject([{ check: 'traffic', subject: node.name }]);
    expect(Object.keys(droppedRequests)).toEqual([node.name]);
  });
}
