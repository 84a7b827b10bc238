import { BAD_IMAGE } from '../../../sandbox';
import { hookStage } from '../intake/stage';
import { addStrayNode, cli, installNodeGroups, nodeGroup, spanOf } from './support';

export function clusterCases(rig) {
  const single = (name, group = {}) => rig.stage(name, { nodes: 1, ...group });
  const auditOf = (...stages) => {
    const names = stages.map(({ name }) => name);
    return rig.sandbox.audit({ groups: names, namespaces: names });
  };

  test('without the CRD, a schedule of resources is refused with the mend', async () => {
    expect(await cli(rig, 'schedule create none --all')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/give a file with -f\s+The cluster has no NodeGroup CRD/),
    });
    await installNodeGroups(rig);
  });

  test('cycle --all goes by role and then by priority, and stops at the first failure', async () => {
    const stages = await Promise.all([
      single('z-api', { tags: { 'k8s.io/role/apiserver': '1' } }),
      ...['m-broken', 'a-late', 'b-parked'].map((name) => single(name)),
    ]);
    const [api, broken, late, parked] = stages;
    const resources = [
      nodeGroup('m-broken', { priority: -1, cycleSettings: { scaleUpTimeout: '1s' } }),
      nodeGroup('a-late'),
      nodeGroup('b-parked', { priority: -5, cycleSettings: { concurrency: 0 } }),
    ];
    for (const resource of resources) await rig.sandbox.kube.apply(resource);
    await rig.sandbox.publishImage('m-broken', BAD_IMAGE);
    const audit = await auditOf(...stages);

    const { code, stdout, stderr } = await cli(rig, 'cycle --all --name all');

    expect([code, stderr]).toEqual([1, expect.stringMatching(/b-parked is parked/)]);
    expect(stdout).toContain('In this order: z-api, m-broken, a-late');
    const ends = await Promise.all(['z-api', 'm-broken', 'a-late'].map((name) => rig.noderoll.status(`all-${name}`)));
    expect(ends.map(({ phase }) => phase)).toEqual(['Successful', 'Failed', 'Aborted']);
    expect(ends[2].message).toMatch(/Not begun.*all-m-broken ended Failed/);
    expect(spanOf(api).to < spanOf(broken).from).toBe(true);
    expect([spanOf(late).from, spanOf(parked).from]).toEqual([undefined, undefined]);
    await audit.assert();
  });

  test('a freeze holds cycles and drains but not a hook, and its end leaves a pause in place', async () => {
    const stages = await Promise.all([single('iced'), hookStage(rig, 'chilled'), single('queued')]);
    const [iced, chilled, queued] = stages;
    const lifts = await Promise.all([iced.block(iced.nodes[0]), chilled.block(chilled.nodes[0])]);
    const audit = await auditOf(...stages);
    const [cycle, { id: drain }] = await Promise.all([iced.start(), rig.noderoll.drain(chilled.nodes[0].name)]);
    await Promise.all([iced.blocked(cycle), chilled.blocked(drain)]);

    expect((await cli(rig, 'freeze --reason incident')).stdout).toContain(`Holding ${cycle}`);
    const [held] = await Promise.all([cycle, drain].map((id) => iced.statusWhen(id, ({ paused }) => paused)));
    expect(held.message).toMatch(/The cluster is frozen by .*: incident/);
    await Promise.all(lifts.map((lift) => lift()));
    await expect(rig.noderoll.resume(cycle)).rejects.toThrow(/frozen/);
    await rig.temporal.workflow.getHandle(cycle).signal('resume');
    await expect(rig.noderoll.retire(queued.nodes[0].name)).rejects.toThrow(/frozen.*unfreeze/);
    const waiting = await queued.start();
    await queued.statusWhen(waiting, ({ paused }) => paused);
    await chilled.fire(chilled.nodes[1]);
    expect(await chilled.retired(chilled.nodes[1])).toMatchObject({ phase: 'Successful' });
    const evicted = (stage) => stage.evictions().filter(({ status }) => status < 300);
    expect([evicted(iced), evicted(chilled), spanOf(queued).from]).toEqual([[], [], undefined]);

    await rig.noderoll.pause(drain);
    expect((await rig.noderoll.unfreeze()).work.sort()).toEqual([cycle, waiting]);
    const ends = await Promise.all([iced.result(cycle), queued.result(waiting)]);
    expect(ends.map(({ phase }) => phase)).toEqual(['Successful', 'Successful']);
    expect([(await rig.noderoll.status(drain)).paused, evicted(chilled)]).toEqual([true, []]);
    await rig.noderoll.abort(drain);
    await chilled.result(drain);
    await audit.assert({ desired: { chilled: 1 }, capacityDip: { chilled: 1 } });
  });

  test('cycles share the cluster budget, of which a NotReady node takes its part', async () => {
    const stages = await Promise.all([single('left'), single('right')]);
    const lifts = await Promise.all(stages.map((stage) => stage.block(stage.nodes[0])));
    const removeSick = await addStrayNode(rig, 'sick');
    const audit = await auditOf(...stages);
    const cordoned = () => stages.filter((stage) => stage.cordons().length > 0);
    const lacksRoom = (at) => stages[at].statusWhen(stages[at].name, ({ message }) => /budget is 1 node/.test(message));

    await Promise.all(stages.map((stage) => stage.start({ clusterBudget: 1 })));
    await Promise.all([lacksRoom(0), lacksRoom(1)]);
    expect(cordoned()).toEqual([]);

    await removeSick();
    const first = await stages[0].until('one is cordoned', () => cordoned()[0]);
    await first.blocked(first.name);
    await lacksRoom(1 - stages.indexOf(first));
    expect(cordoned()).toEqual([first]);

    await Promise.all(lifts.map((lift) => lift()));
    const ends = await Promise.all(stages.map((stage) => stage.result(`cycle/sandbox/${stage.name}`)));
    expect(ends.map(({ phase }) => phase)).toEqual(['Successful', 'Successful']);
    await audit.assert();
  });

  test('groups finds them by each tag, and says what does not belong', async () => {
    const foreign = { ours: false, joins: true };
    const [kops, , untagged] = await Promise.all([
      single('kops', { ...foreign, tags: { KubernetesCluster: 'sandbox' } }),
      single('eks', { ...foreign, tags: { 'eks:cluster-name': 'sandbox', 'eks:nodegroup-name': 'blue' } }),
      single('untagged', foreign),
      single('theirs', { ours: false, tags: { KubernetesCluster: 'other' } }),
      single('mute', { joins: false }),
    ]);
    const removals = await Promise.all([
      addStrayNode(rig, 'elastic', { 'karpenter.sh/nodepool': 'default' }),
      addStrayNode(rig, 'ghost', { 'topology.kubernetes.io/zone': 'eu-west-1a' }, { providerID: 'aws:///z/i-0dead' }),
    ]);
    await rig.sandbox.publishImage('kops');
    const audit = await auditOf(kops);

    const { stdout, stderr } = await cli(rig, 'groups --json');
    const groups = Object.fromEntries(JSON.parse(stdout).map((group) => [group.name, group]));
    const [{ instanceId: id, name: node, zone }] = kops.nodes;
    const reasons = ['it has version 1 of launch template kops, not 2'];
    expect(groups.kops).toMatchObject({
      ...{ role: 'node', images: [{ name: 'ami-00000000000000001' }] },
      instances: [{ id, node, zone, type: 'm5.4xlarge', needsUpdate: true, reasons }],
    });
    expect(groups['z-api']).toMatchObject({ role: 'api-server', instances: [{ needsUpdate: false, reasons: [] }] });
    expect(groups.eks.warnings).toEqual([expect.stringMatching(/EKS manages eks as node group blue/)]);
    expect(groups.mute).toMatchObject({ instances: [{ node: null }], warnings: [expect.stringMatching(/No Node/)] });
    expect([groups.theirs, groups.untagged]).toEqual([undefined, undefined]);
    expect(stderr).toContain(`${untagged.nodes[0].name}: its group untagged lacks the tag`);
    expect(stderr).toMatch(/elastic: Karpenter manages it[^]*ghost: its instance no longer exists/);
    expect(stderr).toMatch(/Nodes in eu-west-1a, outside the worker's region us-east-1/);
    expect((await cli(rig, 'groups kops')).stdout).toMatch(new RegExp(`${id} +stale[^]*1 instance: 1 to update`));
    expect(await cli(rig, 'groups theirs')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/no group theirs/),
    });

    await expect(rig.noderoll.cycle({ nodes: ['elastic'] })).rejects.toThrow(/elastic.*Karpenter/);
    await expect(rig.noderoll.cycle({ selector: 'karpenter.sh/nodepool' })).rejects.toThrow(/elastic.*Karpenter/);
    expect((await rig.noderoll.plan({ groups: ['eks'] })).findings).toMatchObject([{ kind: 'eks-managed' }]);
    await Promise.all(removals.map((remove) => remove()));
    await audit.assert();
  });
}
