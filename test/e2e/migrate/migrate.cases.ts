import { cli } from '../schedule/support';

const ONE_ZONE = ['us-east-1a'];

export function migrateCases(rig) {
  /** A stage, and a second group whose nodes take the same pods. */
  async function twoGroups(name, from, to = {}) {
    const stage = await rig.stage(name, { max: 9, ...from });
    const destination = `${name}-to`;
    const labels = { role: name };
    await rig.sandbox.addGroup({ name: destination, nodes: 0, max: 9, zones: from.zones, labels, ...to });
    const groups = [name, destination];
    const { aws } = rig.sandbox;
    const instancesOf = (group) =>
      aws.group(group).instances.filter(({ lifecycleState }) => lifecycleState === 'InService');
    return {
      ...stage,
      to: destination,
      instancesOf,
      zonesOf: (group) =>
        instancesOf(group)
          .map(({ zone }) => zone)
          .sort(),
      migrate: async (options = {}) =>
        (await rig.noderoll.migrate(name, destination, { name, concurrency: 1, ...options })).id,
      audit: (ratio?) =>
        rig.sandbox.audit({ groups, namespaces: [name], migration: { from: name, to: destination, ratio } }),
      sizes: (...sizes) => Object.fromEntries(groups.map((group, at) => [group, sizes[at]])),
      grow: (group) =>
        aws.call('autoscaling', 'SetDesiredCapacity', {
          AutoScalingGroupName: group,
          DesiredCapacity: aws.group(group).desired + 1,
        }),
    };
  }

  /** Waits until this node is the one that is blocked. */
  const blockedAt = (stage, id, { name }) =>
    stage.statusWhen(id, ({ nodes }) => nodes.some((node) => node.name === name && node.blocked));

  test.concurrent('a migration passes the audit with the autoscaler acting on both groups', async () => {
    const stage = await twoGroups('move', { nodes: 3, min: 2 });
    await stage.addApp('web', { replicas: 3 });
    await rig.sandbox.addTargetGroup({ name: 'move', controllerFor: 'move' });
    const { nodes } = await rig.noderoll.plan({ groups: ['move'], migrateTo: stage.to });
    const unblock = await stage.block(nodes[0]);
    const audit = await stage.audit();
    const id = await stage.migrate();
    await blockedAt(stage, id, nodes[0]);

    await Promise.all([stage.grow('move'), stage.grow(stage.to)]);
    await stage.until(
      'both have grown',
      () => stage.instancesOf('move').length + stage.instancesOf(stage.to).length === 6,
    );
    await rig.sandbox.addHook('move', { queueUrl: rig.sandbox.env.NODEROLL_QUEUE_URL, heartbeatSeconds: 60 });
    await stage.scaleIn(nodes[2].instanceId);
    await unblock();

    expect(await stage.result(id)).toMatchObject({
      phase: 'Successful',
      message: 'Moved 2 nodes to move-to. 1 node left the group before the cycle came to it',
      notes: ['The minimum of move is now 0. It was 2', expect.stringContaining('move has gained 1 instance')],
    });
    await audit.assert({ desired: stage.sizes(1, 3), min: { move: 0 } });
  });

  test.concurrent('so does its abort, which keeps what has moved', async () => {
    const stage = await twoGroups('move-abort', { nodes: 2, min: 2, zones: ONE_ZONE });
    const { nodes } = await rig.noderoll.plan({ groups: [stage.name], migrateTo: stage.to });
    await stage.block(nodes[1]);
    const audit = await stage.audit();
    const id = await stage.migrate();
    await blockedAt(stage, id, nodes[1]);
    await Promise.all([stage.grow(stage.name), stage.grow(stage.to)]);

    await rig.noderoll.abort(id);

    expect(await stage.result(id)).toMatchObject({ phase: 'Aborted', progress: { done: 1 }, notes: [] });
    await audit.assert({ desired: stage.sizes(2, 2) });
  });

  test.concurrent('steps and their gates apply', async () => {
    const stage = await twoGroups('move-steps', { nodes: 2, zones: ONE_ZONE });
    const audit = await stage.audit();
    const id = await stage.migrate({ canary: 1, concurrency: 2, gateInterval: '1s' });

    const { progress, gates } = await stage.statusWhen(id, ({ awaitingApproval }) => awaitingApproval);
    expect([progress.done, stage.instancesOf(stage.to).length, gates[0].latest.verdict]).toEqual([1, 1, 'pass']);
    await rig.noderoll.resume(id);

    expect((await stage.result(id)).phase).toBe('Successful');
    await audit.assert({ desired: stage.sizes(0, 2) });
  });

  test.concurrent('a second run goes on from the first, and the other way round goes back', async () => {
    const stage = await twoGroups('move-twice', { nodes: 2, min: 2, zones: ONE_ZONE });
    const audit = await stage.audit();
    const sizes = () => [stage.name, stage.to].map((group) => stage.instancesOf(group).length);
    const migrate = async (line) => [(await cli(rig, `migrate ${line}`)).code, sizes()];

    expect(await migrate(`move-twice ${stage.to} --nodes ${stage.nodes[0].name}`)).toEqual([0, [1, 1]]);
    expect(await migrate(`move-twice ${stage.to}`)).toEqual([0, [0, 2]]);
    expect(await migrate(`${stage.to} move-twice --concurrency 2`)).toEqual([0, [2, 0]]);

    await audit.assert({ min: { 'move-twice': 0 } });
  });

  test.concurrent('a drained node waits for an instance that the autoscaler took to come again', async () => {
    const stage = await twoGroups('move-lost', { nodes: 1, zones: ONE_ZONE });
    const unblock = await stage.block(stage.nodes[0]);
    const id = await stage.migrate({ ratio: 2 });
    await stage.blocked(id);
    const restock = rig.sandbox.aws.noCapacity(stage.to);
    await stage.scaleIn(stage.instancesOf(stage.to)[0].id);

    await unblock();
    await stage.statusWhen(
      id,
      ({ nodes, replacements }) => nodes[0].phase === 'Drained' && /Insufficient/.test(replacements[0]?.waitingFor),
    );
    expect(stage.isRunning(stage.nodes[0])).toBe(true);
    restock();

    expect((await stage.result(id)).phase).toBe('Successful');
    expect(stage.instancesOf(stage.to)).toHaveLength(2);
  });

  test.concurrent.each([true, false])(
    'zonal volumes keep a node in their zones; LaunchInstances: %s',
    async (mayLaunch) => {
      const stage = await twoGroups(
        `move-volumes-${mayLaunch}`,
        { nodes: 2, zones: ['us-east-1b', 'us-east-1c'] },
        { zones: undefined },
      );
      const isLaunch = ({ action, params }) => action === 'LaunchInstances' && params.AutoScalingGroupName === stage.to;
      if (!mayLaunch) rig.sandbox.aws.faults.inject('denied', isLaunch);
      await rig.sandbox.addStatefulSet({ ...stage.here, name: 'db', replicas: 2, volumes: true });
      await rig.sandbox.addBudget({ namespace: stage.name, name: 'db', maxUnavailable: 1 });
      const audit = await stage.audit(0.5);

      expect((await stage.result(await stage.migrate({ ratio: 0.5 }))).phase).toBe('Successful');

      expect(stage.zonesOf(stage.to)).toEqual(expect.arrayContaining(['us-east-1b', 'us-east-1c']));
      await audit.assert({ desired: stage.sizes(0, stage.instancesOf(stage.to).length) });
    },
  );

  test.concurrent(
    'a pod that cannot run in the destination stops it before any cordon, and is in the plan',
    async () => {
      const stage = await twoGroups('move-picky', { nodes: 1, zones: ONE_ZONE }, { labels: {} });
      await stage.addApp('web', { budget: null });
      const audit = await stage.audit();
      const plan = (line = '') => cli(rig, `migrate ${stage.name} ${stage.to} --dry${line}`);
      expect(await plan()).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/which select by role, is not known/),
      });

      expect(await stage.result(await stage.migrate())).toMatchObject({
        phase: 'Failed',
        message: expect.stringMatching(/^move-picky\/web-.* selects nodes with role=move-picky, so it cannot run in/),
      });
      expect(stage.cordons()).toEqual([]);
      await audit.assert();

      await stage.grow(stage.to);
      await stage.until('it has a node', () => rig.sandbox.nodesOf(stage.to).length === 1);
      const { code, stdout } = await plan(' --ratio 10 --json');
      const blockers = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'blocker');
      expect([code, blockers.map(({ kind }) => kind)]).toEqual([
        1,
        ['destination-maximum', 'cannot-run-in-destination'],
      ]);
    },
  );

  test.concurrent('repair keeps what a terminated migration had moved', async () => {
    const stage = await twoGroups('move-dead', { nodes: 2, min: 2, zones: ONE_ZONE });
    const { nodes } = await rig.noderoll.plan({ groups: [stage.name], migrateTo: stage.to });
    await stage.block(nodes[1]);
    const audit = await stage.audit();
    const id = await stage.migrate();
    await blockedAt(stage, id, nodes[1]);

    await rig.temporal.workflow.getHandle(id).terminate();

    expect(await rig.noderoll.repair()).toMatchObject({ complete: true });
    await audit.assert({ desired: stage.sizes(1, 1), min: { [stage.name]: 1 } });
  });
}
