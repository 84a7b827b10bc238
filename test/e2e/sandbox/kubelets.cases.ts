import { BAD_IMAGE, CRASHING_IMAGE, isReady, paths, until, type Sandbox } from '../../../sandbox';
import { stage } from './stage';

export function kubeletCases(current: () => Sandbox) {
  const it = (name, body: (sandbox: Sandbox) => Promise<void>) => test.concurrent(name, () => body(current()));
  const attachedTo = (sandbox, node) =>
    sandbox.cluster.attachments.all().filter(({ spec }) => spec.nodeName === node.name);

  it('an instance registers with its identity, and with the name, labels and taints in its user data', async (sandbox) => {
    const { name, node } = await stage(sandbox, {
      labels: { tier: 'a' },
      taints: ['cni:NoSchedule'],
      nodeName: 'n-{id}',
    });

    expect(await sandbox.kube.get(paths.node(`n-${node.instanceId}`))).toMatchObject({
      metadata: { labels: { role: name, tier: 'a', 'topology.kubernetes.io/zone': node.zone } },
      spec: { providerID: `aws:///${node.zone}/${node.instanceId}`, taints: [{ key: 'cni', effect: 'NoSchedule' }] },
      status: { addresses: expect.arrayContaining([{ type: 'InternalIP', address: node.address }]) },
    });
    await sandbox.kubelets.removeStartupTaints(node.name);
    expect((await sandbox.kube.get(paths.node(node.name))).spec.taints).toBeUndefined();
  });

  it('the bad image, a foreign group and a delayed kubelet do not join, though a later instance does', async (sandbox) => {
    const [bad, late, foreign] = await Promise.all([
      stage(sandbox, { nodes: 0, max: 1 }),
      stage(sandbox, { nodes: 0, max: 1 }),
      stage(sandbox, { ours: false }),
    ]);
    await sandbox.publishImage(bad.name, BAD_IMAGE);
    sandbox.kubelets.delayRegistration(late.name, Infinity);
    for (const { name, autoscaling } of [bad, late]) {
      await autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });
      await until('it has booted', () => sandbox.aws.group(name).instances[0]?.state === 'running');
    }

    expect((await stage(sandbox, { taints: ['cni:NoSchedule'], untaintMs: 100 })).nodes).toHaveLength(1);
    expect([bad, late, foreign].flatMap(({ name }) => sandbox.nodesOf(name))).toEqual([]);

    await sandbox.kubelets.register(sandbox.aws.group(late.name).instances[0].id);
    await until('the late one has joined', () => sandbox.nodesOf(late.name).length === 1);
  });

  it('the crashing image joins, and runs a pod for a moment', async (sandbox) => {
    const { here, pod } = await stage(sandbox, { image: CRASHING_IMAGE });
    const seen = [];
    sandbox.cluster.pods.onChange(
      ({ object }) => object.metadata.namespace === here.namespace && seen.push(isReady(object)),
    );

    await sandbox.addPod({ ...here, name: 'web' });

    await until('it crashes', () => pod('web').status.containerStatuses[0].restartCount > 0);
    expect([seen.includes(true), seen.at(-1)]).toEqual([true, false]);
  });

  it('pods placed on one node move when evicted, and a budget holds back the next', async (sandbox) => {
    const { name, nodes, node, here, cordon, evict } = await stage(sandbox, { nodes: 3 });
    const pods = await sandbox.addDeployment({ ...here, name: 'web', replicas: 4, on: node.name });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    expect(pods.map(({ spec }) => spec.nodeName)).toEqual(Array(4).fill(node.name));
    const isElsewhere = (pod) => nodes.slice(1).some((other) => other.name === pod.spec.nodeName);
    const undo = sandbox.kubelets.when(isElsewhere, { state: 'crashing' });

    await cordon(node);
    await evict(pods[0].metadata.name);
    await until('one crashes elsewhere', () => sandbox.podsOf(name).some((p) => isElsewhere(p) && p.status.startTime));
    await expect(evict(pods[1].metadata.name)).rejects.toMatchObject({ status: 429 });

    undo();
    await until('the budget allows the next', () => evict(pods[1].metadata.name));
  });

  it('a pod takes its time to start and stop, but no longer than its grace period', async (sandbox) => {
    const { here, pod, deletePod } = await stage(sandbox);
    const timed = async (work) => {
      const start = Date.now();
      await work();
      return Date.now() - start;
    };
    const stop = (name, options?) => deletePod(name, options).then(() => until(`${name} has gone`, () => !pod(name)));

    expect(await timed(() => sandbox.addPod({ ...here, name: 'slow', startMs: 400, stopMs: 400 }))).toBeGreaterThan(
      399,
    );
    expect(await timed(() => stop('slow'))).toBeGreaterThan(399);

    await sandbox.addPod({ ...here, name: 'stubborn', stopMs: Infinity, graceSeconds: 86_400 });
    await deletePod('stubborn');
    expect(await timed(() => stop('stubborn', { gracePeriodSeconds: 1 }))).toBeGreaterThan(999);
  });

  it('pods can complete, stay pending, or outlast their containers by a finalizer', async (sandbox) => {
    const { here, pod, deletePod } = await stage(sandbox);

    expect((await sandbox.addPod({ ...here, name: 'done', state: 'completed' })).status.phase).toBe('Succeeded');
    expect((await sandbox.addPod({ ...here, name: 'stuck', state: 'pending' })).status.phase).toBe('Pending');
    await sandbox.addPod({ ...here, name: 'kept', finalizers: ['example.com/keep'] });
    await deletePod('kept');
    await until('its containers have ended', () => pod('kept').metadata.deletionGracePeriodSeconds === 0);
    expect(pod('kept').status.phase).toBe('Failed');
  });

  it('a frozen kubelet finishes nothing until it thaws', async (sandbox) => {
    const { nodes, node, here, pod, deletePod } = await stage(sandbox, { nodes: 2 });
    await sandbox.addPod({ ...here, name: 'frozen', on: node.name });
    await sandbox.addPod({ ...here, name: 'bystander', on: node.name });
    await sandbox.addPod({ ...here, name: 'slower', on: nodes[1].name, stopMs: 500 });

    await sandbox.kubelets.freeze(node.name);
    await deletePod('frozen');
    await deletePod('slower');
    await until('the slower pod has gone', () => !pod('slower'));
    expect([sandbox.cluster.nodes.get(node.name), pod('frozen'), pod('bystander')].map(isReady)).toEqual([
      false,
      false,
      false,
    ]);

    await sandbox.kubelets.thaw(node.name);
    await until('it has caught up', () => !pod('frozen') && isReady(pod('bystander')));
  });

  it("a dead machine's Node goes NotReady, and its pods go once the Node is deleted", async (sandbox) => {
    const { node, here, pod, terminate } = await stage(sandbox);
    await sandbox.addPod({ ...here, name: 'left' });

    await terminate(node);
    await until('the node is NotReady', () => !isReady(sandbox.cluster.nodes.get(node.name)));
    expect(pod('left')).toBeDefined();

    await sandbox.kube.delete(paths.node(node.name));
    await until('the pod has gone', () => !pod('left'), { timeoutMs: 20_000 });
  });

  it('an instance that returns from the warm pool registers again', async (sandbox) => {
    const { name, node, autoscaling } = await stage(sandbox);
    await autoscaling('PutWarmPool', { MinSize: 0, InstanceReusePolicy: { ReuseOnScaleIn: true } });
    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 0 });
    await until('it is parked', () => sandbox.aws.instance(node.instanceId).lifecycleState === 'Warmed:Stopped');
    await sandbox.kube.delete(paths.node(node.name));
    await sandbox.cluster.nodes.catchUp();

    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });

    expect(await until('it is back', () => sandbox.nodesOf(name)[0])).toEqual(node);
  });

  it('a volume stays in its zone, and its pod starts elsewhere only after the detach', async (sandbox) => {
    const { nodes, node, here, pod, cordon, evict } = await stage(sandbox, {
      nodes: 4,
      zones: sandbox.aws.zones.slice(1),
    });
    const sibling = nodes.find((other) => other !== node && other.zone === node.zone);
    await sandbox.addStatefulSet({ ...here, name: 'db', on: node.name, volumes: true, detachMs: Infinity });

    await cordon(node);
    await evict('db-0');
    await until('it is bound to the other node in its zone', () => pod('db-0')?.spec.nodeName === sibling.name);
    await sandbox.addPod({ ...here, name: 'later', on: sibling.name, startMs: 300 });
    expect(pod('db-0').status.phase).toBe('Pending');

    await sandbox.kube.delete(`${paths.attachments}/${attachedTo(sandbox, node)[0].metadata.name}`);
    await until('it has its volume', () => isReady(pod('db-0')) && attachedTo(sandbox, sibling).length === 1);
  });

  it('a static pod is mirrored on present and future nodes', async (sandbox) => {
    const { name, autoscaling } = await stage(sandbox, { max: 2 });
    await sandbox.kubelets.addStaticPod(
      { name: 'etcd', namespace: name },
      (node) => node.metadata.labels.role === name,
    );

    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    await until('both run', () => sandbox.podsOf(name).filter(isReady).length === 2);

    expect(sandbox.podsOf(name).map(({ metadata }) => metadata.ownerReferences[0].kind)).toEqual(['Node', 'Node']);
  });
}
