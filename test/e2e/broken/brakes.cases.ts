import { cli, nodeGroup } from '../schedule/support';
import { changesTo, checkFinds, onlyBroken, watchOver } from './support';

export function outageCases(rig, webhook) {
  test('with a zone cut off nothing is replaced, people are told once, and the pace holds afterwards', async () => {
    const { kubelets } = rig.sandbox;
    const [east, west, stale] = await Promise.all([
      rig.stage('east', { zones: ['us-east-1a', 'us-east-1b'] }),
      rig.stage('west', { zones: ['us-east-1a', 'us-east-1b'] }),
      rig.stage('stale', { nodes: 1, zones: ['us-east-1c'] }),
    ]);
    const cutOff = [east, west].map(({ nodes }) => nodes.find(({ zone }) => zone === 'us-east-1a'));
    const names = cutOff.map(({ name }) => name).sort();
    await Promise.all([...names.map((name) => kubelets.freeze(name)), rig.sandbox.publishImage('stale')]);
    const audit = await rig.sandbox.audit({ groups: ['east', 'west', 'stale'], namespaces: [] });
    const manifests = ['east', 'west'].map((name) => nodeGroup(name, { unhealthy: { pace: '1h' } }));
    await rig.noderoll.schedules.create({
      name: 'zone',
      manifests,
      every: '1s',
      replaceUnhealthy: true,
      unhealthyAfter: '0s',
    });
    await rig.noderoll.schedules.create({ name: 'updates', manifests: [nodeGroup('stale')], every: '1s' });

    await checkFinds(rig, 'zone', 'stopped', 'stopped');
    const [byHand, groups] = await Promise.all([
      cli(rig, 'cycle east --unhealthy --unhealthy-after 0s --yes'),
      cli(rig, 'groups east --unhealthy-after 0s'),
      east.until('both have told', () => ['zone', 'updates'].every((each) => webhook.stallsOf(each).length > 0)),
    ]);
    await rig.noderoll.schedules.delete('updates');
    await checkFinds(rig, 'zone', 'stopped', 'stopped');

    const why = /2 of the 2 nodes in zone us-east-1a look broken/;
    expect(byHand).toMatchObject({ code: 1, stderr: expect.stringMatching(/zone us-east-1a[^]*--ignore-brakes/) });
    expect(groups.stdout).toMatch(/is broken: Ready=Unknown for[^]*zone us-east-1a[^]*1 broken/);
    expect(webhook.stallsOf('zone')).toEqual([
      expect.objectContaining({ text: expect.stringMatching(why), nodes: names }),
    ]);
    // A schedule that has not opted in names the nodes that use up its budget.
    expect(webhook.stallsOf('updates').map(({ nodes }) => nodes.sort())).toEqual([names]);
    expect([east, west, stale].flatMap(changesTo)).toEqual([]);

    // The zone comes back. Its last node is now under every limit, and still gets time to follow.
    await kubelets.thaw(cutOff[1].name);
    await checkFinds(rig, 'zone', 'running', 'current');
    await east.statusWhen('unhealthy-east', ({ nodes }) => nodes[0]?.reasons?.[0]?.kind === 'pace');
    await rig.noderoll.schedules.delete('zone');
    await kubelets.thaw(cutOff[0].name);
    expect(await east.result('cycle/sandbox/unhealthy-east')).toMatchObject({
      phase: 'Successful',
      message: expect.stringContaining(`Spared ${cutOff[0].name}`),
    });
    expect([east.cordons(), (await audit.assert()).replaced]).toEqual([[], []]);
  });
}

export function brakeCases(rig, webhook) {
  const oneZone = { zones: ['us-east-1a'] };
  const deadlock = ({ name }, status = 'True') => rig.sandbox.kubelets.setCondition(name, 'KernelDeadlock', status);

  test.concurrent('with half of a group broken nothing is replaced, unless a person overrides that', async () => {
    const stage = await rig.stage('half', { nodes: 4, ...oneZone });
    const [first, second] = stage.nodes;
    await Promise.all([deadlock(first), deadlock(second)]);
    const audit = await stage.audit();
    await watchOver(rig, stage);

    await checkFinds(rig, 'half', 'stopped');
    await stage.until('people are told', () => webhook.stallsOf('half').length > 0);
    await checkFinds(rig, 'half', 'stopped');
    await rig.noderoll.schedules.delete('half');
    expect(webhook.stallsOf('half').map(({ text }) => text)).toEqual([
      expect.stringContaining('2 of the 4 nodes in group half'),
    ]);
    expect(changesTo(stage)).toEqual([]);

    const told = await cli(
      rig,
      `cycle half --unhealthy --unhealthy-after 0s --ignore-brakes --nodes ${first.name} --yes`,
    );
    expect(told).toMatchObject({ code: 0, stdout: expect.stringContaining('overrides this brake') });
    expect((await audit.assert()).replaced).toEqual([first.name]);
  });

  test.concurrent('an outage that begins in mid-drain keeps the node from being terminated', async () => {
    const stage = await rig.stage('midway', { nodes: 3, ...oneZone });
    const [sick, other] = stage.nodes;
    const lift = await stage.block(sick);
    await deadlock(sick);
    const audit = await stage.audit();
    const id = await stage.startWith(onlyBroken());

    // Its running pod keeps its budget.
    expect((await stage.blocked(id)).nodes[0]).toMatchObject({
      symptom: expect.stringMatching(/^KernelDeadlock=True/),
      reasons: [{ kind: 'budget' }],
    });
    await deadlock(other);
    await lift();
    await stage.statusWhen(id, ({ nodes }) => nodes[0]?.reasons?.some(({ kind }) => kind === 'brake'));
    expect(stage.isRunning(sick)).toBe(true);

    await deadlock(other, 'False');
    expect((await stage.result(id)).phase).toBe('Successful');
    expect((await audit.assert()).replaced).toEqual([sick.name]);
  });

  test.concurrent('with an image whose nodes all break after joining, it stops after two', async () => {
    const stage = await rig.stage('relapse', { nodes: 1, ...oneZone });
    const audit = await stage.audit();
    await watchOver(rig, stage);
    const onlyNode = (not) =>
      stage.until('it is replaced', () => {
        const nodes = rig.sandbox.nodesOf('relapse');
        return nodes.length === 1 && nodes[0].instanceId !== not?.instanceId && nodes[0];
      });

    let node;
    for (let round = 0; round < 3; round++) await deadlock((node = await onlyNode(node)));
    const [{ message }] = await checkFinds(rig, 'relapse', 'stopped');
    await stage.until('people are told', () => webhook.stallsOf('relapse').length > 0);
    await rig.noderoll.schedules.delete('relapse');

    expect(message).toMatch(/its replacements break too/);
    expect([stage.awsCalls('TerminateInstanceInAutoScalingGroup').length, stage.isRunning(node)]).toEqual([2, true]);
    await stage.result('cycle/sandbox/unhealthy-relapse');
    await audit.assert();
    await rig.sandbox.publishImage('relapse');
    const mended = await rig.noderoll.plan(nodeGroup('relapse', onlyBroken({}, { concurrency: 1 })));
    expect([mended.nodes.length, mended.findings]).toEqual([1, []]);
  });

  test.concurrent('a replacement that is broken from the start is given back, and the old node stays', async () => {
    const stage = await rig.stage('faulty', { nodes: 1, ...oneZone });
    await deadlock(stage.nodes[0]);
    const audit = await stage.audit();
    await rig.sandbox.addDaemonSet({ ...stage.here, name: 'agent' });
    // The replacement does not count until its agent has started, which leaves time to break it.
    const start = rig.sandbox.kubelets.when(
      ({ metadata }, node) => metadata.namespace === 'faulty' && node.metadata.name !== stage.nodes[0].name,
      { startMs: Infinity },
    );
    const id = await stage.startWith(onlyBroken());
    await deadlock(await stage.until('it has joined', () => rig.sandbox.nodesOf('faulty')[1]));
    start();

    expect(await stage.result(id)).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/is broken too/) });
    expect([stage.cordons(), (await audit.assert()).replaced]).toEqual([[], []]);
  });
}
