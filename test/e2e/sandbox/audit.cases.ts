import { paths, until, type Sandbox } from '../../../sandbox';
import { stage } from './stage';

export function auditCases(current: () => Sandbox) {
  const it = (name, body: (sandbox: Sandbox) => Promise<void>) => test.concurrent(name, () => body(current()));
  const messages = ({ violations }) => violations.map(({ check, message }) => `${check}: ${message}`);
  const removed = ({ name, node }) => ({ desired: { [name]: 0 }, orphaned: [node.name] });

  it('a careful replacement passes, and is reported', async (sandbox) => {
    const { name, node, here, audit, autoscaling, cordon, evict, terminate } = await stage(sandbox, { max: 2 });
    const web = await sandbox.addDeployment({ ...here, name: 'web', replicas: 2 });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    await sandbox.addStatefulSet({ ...here, name: 'db', volumes: true });
    await sandbox.addDaemonSet({ ...here, name: 'logs' });
    await sandbox.addPod({ ...here, name: 'done', state: 'completed' });
    await sandbox.addPod({ ...here, name: 'tolerant', spec: { tolerations: [{ operator: 'Exists' }] } });
    await sandbox.kubelets.addStaticPod({ name: 'proxy', namespace: name }, (n) => n.metadata.name === node.name);
    sandbox.aws.launchIn(name, node.zone);
    const watching = await audit();

    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 2 });
    const replacement = await until('the replacement has joined', () => sandbox.nodesOf(name)[1]);
    await cordon(node);
    const evicted = [...web.map(({ metadata }) => metadata.name), 'db-0'];
    for (const pod of evicted) await until(`${pod} is evicted`, () => evict(pod));
    const isLeft = ({ metadata, spec }) => spec.nodeName === node.name && evicted.includes(metadata.name);
    await until('the pods have gone', () => !sandbox.podsOf(name).some(isLeft));
    await until(
      'the volume has gone',
      () => !sandbox.cluster.attachments.all().some((a) => a.spec.nodeName === node.name),
    );
    await terminate(node);
    await sandbox.kube.delete(paths.node(node.name));

    expect(await watching.assert()).toMatchObject({
      replaced: [node.name],
      added: [replacement.name],
      budgets: [{ budget: `${name}/web`, lowest: 1, required: 1 }],
      capacity: { [name]: { start: 1, lowest: 1 } },
      evictions: Object.fromEntries(evicted.map((pod) => [`${name}/${pod}`, 1])),
      leftovers: [],
    });
  });

  it('it sees a budget broken for a moment', async (sandbox) => {
    const { name, here, audit, pod, deletePod } = await stage(sandbox);
    await sandbox.addStatefulSet({ ...here, name: 'db', replicas: 2 });
    await sandbox.addBudget({ namespace: name, name: 'db', minAvailable: '100%' });
    const { uid } = pod('db-0').metadata;
    const watching = await audit();

    await deletePod('db-0');
    await until('it is back', () => pod('db-0')?.metadata.uid !== uid && pod('db-0')?.status.phase === 'Running');

    await expect(watching.assert()).rejects.toThrow(`budget ${name}/db fell to 1 healthy pods of 2 required`);
    expect(await watching.assert({ budgetsBroken: ['db'] })).toMatchObject({ deletions: { [`${name}/db-0`]: 1 } });
  });

  it('it sees a machine go down with a pod still stopping and a volume attached', async (sandbox) => {
    const staged = await stage(sandbox);
    const { name, node, here, audit, evict, terminate } = staged;
    await sandbox.addStatefulSet({ ...here, name: 'db', volumes: true, stopMs: Infinity });
    const watching = await audit();

    await evict('db-0');
    await terminate(node);

    expect(messages(await watching.finish(removed(staged)))).toEqual([
      `undrained: ${node.name} went down (group-termination) with pod ${name}/db-0, volume ${name}-data-db-0`,
    ]);
    await watching.assert({ ...removed(staged), undrained: [node.instanceId] });
  });

  it('it sees a cordon that came before the replacement, though it was undone', async (sandbox) => {
    const { name, node, audit, cordon } = await stage(sandbox, { nodes: 2 });
    const watching = await audit();

    await cordon(node);
    await cordon(node, false);

    expect(messages(await watching.finish())).toEqual([
      `capacity: group ${name} fell to 1 Ready, uncordoned nodes of 2 required, losing ${node.name}`,
    ]);
    await watching.assert({ capacityDip: { [name]: 1 } });
  });

  it("it sees marks left on nodes and pods, and somebody else's taken away", async (sandbox) => {
    const { name, nodes, node, here, audit, cordon } = await stage(sandbox, { nodes: 2, labels: { team: 'a' } });
    const pod = await sandbox.addPod({ ...here, name: 'web' });
    await cordon(nodes[1]);
    const watching = await audit();

    const shield = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
    await cordon(nodes[1], false);
    await sandbox.kube.patch(paths.pod(pod), { metadata: { labels: { 'noderoll.dev/seen': 'yes' } } });
    await sandbox.kube.patch(paths.node(node.name), {
      metadata: { labels: { team: null }, annotations: { [shield]: 'true' } },
      spec: { unschedulable: true, taints: [{ key: 'noderoll.dev/soon', effect: 'PreferNoSchedule' }] },
    });

    expect((await watching.finish()).leftovers).toEqual([
      `${node.name} is left with taint noderoll.dev/soon:PreferNoSchedule`,
      `${node.name} is left with annotation ${shield}=true`,
      `${node.name} has lost label team=a`,
      `${node.name} is left cordoned`,
      `${nodes[1].name} has lost the cordon that it started with`,
      `${name}/web is left with label noderoll.dev/seen=yes`,
    ]);
    await watching.assert({
      cordoned: [node.name],
      changed: {
        [node.name]: ['noderoll.dev/soon', shield, 'team'],
        [nodes[1].name]: ['unschedulable'],
        [`${name}/web`]: ['noderoll.dev/seen'],
      },
    });
  });

  it('it sees what is left in AWS, on a new instance too', async (sandbox) => {
    const { name, node, audit, autoscaling } = await stage(sandbox, { max: 2 });
    const TargetGroupArn = await sandbox.addTargetGroup({ name, nodes: [node] });
    const watching = await audit();

    const tag = { Key: 'noderoll.dev/cycle', Value: 'a' };
    const onGroup = { ResourceId: name, ResourceType: 'auto-scaling-group', PropagateAtLaunch: false };
    await autoscaling('DetachInstances', { InstanceIds: [node.instanceId], ShouldDecrementDesiredCapacity: false });
    const added = await until('another has joined', () => sandbox.nodesOf(name).find((n) => n.name !== node.name));
    await autoscaling('SuspendProcesses', { ScalingProcesses: ['AZRebalance'] });
    await sandbox.aws.call('autoscaling', 'CreateOrUpdateTags', { Tags: [{ ...tag, ...onGroup }] });
    await sandbox.aws.call('ec2', 'CreateTags', { Resources: [added.instanceId], Tags: [tag] });
    await sandbox.aws.call('elbv2', 'DeregisterTargets', { TargetGroupArn, Targets: [{ Id: node.instanceId }] });

    expect((await watching.finish()).leftovers).toEqual([
      `${name} is left with tag noderoll.dev/cycle=a`,
      `${name} is left with suspended process AZRebalance`,
      `${node.name} is left running outside group ${name}`,
      `${node.name} is left out of ${name}`,
      `${added.name} is left with tag noderoll.dev/cycle=a`,
    ]);
    await watching.assert({
      changed: { [name]: [tag.Key, 'AZRebalance'], [added.instanceId]: [tag.Key] },
      detached: [node.name],
      deregistered: [node.name],
    });
  });

  it('it sees sizes that changed, and capacity that never launched', async (sandbox) => {
    const { name, audit, autoscaling } = await stage(sandbox);
    const watching = await audit();

    sandbox.aws.noCapacity(name);
    await autoscaling('UpdateAutoScalingGroup', { MinSize: 1, MaxSize: 3, DesiredCapacity: 2 });

    expect(messages(await watching.finish({ settleMs: 100 }))).toEqual([
      `size: group ${name} has minimum 1, not 0`,
      `size: group ${name} has maximum 3, not 1`,
      `size: group ${name} has desired capacity 2, not 1`,
      `size: group ${name} has live instances 1, not 2`,
    ]);
    await watching.assert({ min: { [name]: 1 }, max: { [name]: 3 }, desired: { [name]: 2 }, live: { [name]: 1 } });
  });

  it('it sees a hook expire, targets still serving, and a Node outlast its instance', async (sandbox) => {
    const staged = await stage(sandbox);
    const { name, node, audit, terminate } = staged;
    const queueUrl = await sandbox.addQueue(name);
    const hook = await sandbox.addHook(name, { queueUrl, heartbeatSeconds: 1 });
    await sandbox.addClassicBalancer({ name, nodes: [node] });
    const watching = await audit();

    await terminate(node);

    expect(messages(await watching.finish({ desired: { [name]: 0 } }))).toEqual([
      `leftover: ${node.name} is still a Node, though ${node.instanceId} has gone`,
      `hook-expired: ${node.name} reached the heartbeat timeout of hook ${hook}`,
      `still-serving: ${node.name} went down (group-termination) while serving in ${name}`,
    ]);
    expect(sandbox.aws.messages(queueUrl).at(-1).body).toContain(node.instanceId);
    await watching.assert({ ...removed(staged), hooksExpired: [node.name], stillServing: [node.name] });
  });

  it('it takes no notice of other groups and namespaces', async (sandbox) => {
    const [mine, theirs] = await Promise.all([stage(sandbox), stage(sandbox)]);
    await sandbox.addPod({ ...theirs.here, name: 'web' });
    await sandbox.addBudget({ namespace: theirs.name, name: 'web', minAvailable: 1 });
    const [ofMine, ofTheirs] = await Promise.all([mine.audit(), theirs.audit()]);

    sandbox.aws.crash(theirs.node.instanceId);

    const { violations } = await ofTheirs.finish();
    expect(violations.map(({ check }) => check)).toEqual(['budget', 'capacity', 'leftover', 'undrained']);
    expect(await ofMine.finish()).toMatchObject({ violations: [], budgets: [], replaced: [] });
  });
}
