import { paths } from '../../../sandbox';
import { cli, windowBetween } from '../schedule/support';
import { checkFinds, onlyBroken, watchOver } from './support';

const HOUR = 3_600_000;

export function replacingCases(rig) {
  const oneZone = { zones: ['us-east-1a'] };
  const stateOf = ({ instanceId }) => rig.sandbox.aws.instance(instanceId).state;

  /** Freezes the first node under a StatefulSet whose budget allows no disruption. Its machine takes long to go off. */
  async function underDatabase(name, group = {}) {
    const stage = await rig.stage(name, group);
    const [dead] = stage.nodes;
    const [before] = await rig.sandbox.addStatefulSet({ namespace: name, name: 'db', on: dead.name, volumes: true });
    await rig.sandbox.addBudget({ namespace: name, name: 'db', minAvailable: 1 });
    rig.sandbox.aws.setTimings({ shutdownMs: 3000 }, name);
    const volumeOn = (node) =>
      rig.sandbox.cluster.attachments.all().find(({ spec }) => spec.nodeName === node)?.spec.source;
    const volume = await stage.until('its volume is attached', () => volumeOn(dead.name));
    await rig.sandbox.kubelets.freeze(dead.name);
    await stage.until(
      'its pod is not Ready',
      () => rig.sandbox.cluster.budgets.get(`${name}/db`).status.currentHealthy === 0,
    );
    const untilMoved = () =>
      stage.until('the pod runs elsewhere, with its volume', () => {
        const [pod] = stage.pods('db');
        const hasMoved = pod?.metadata.uid !== before.metadata.uid && pod?.status.phase === 'Running';
        return hasMoved && volumeOn(pod.spec.nodeName)?.persistentVolumeName === volume.persistentVolumeName;
      });
    return { stage, dead, untilMoved, audit: await stage.audit() };
  }

  test.concurrent(
    'a schedule replaces a frozen kubelet outside its window, and the StatefulSet moves once it is off',
    async () => {
      const { stage, dead, untilMoved, audit } = await underDatabase('frozen');
      await watchOver(rig, stage, {}, { windows: [windowBetween(Date.now() + HOUR, Date.now() + 2 * HOUR)] });

      await untilMoved();
      await checkFinds(rig, 'frozen', 'current');
      await rig.noderoll.schedules.delete('frozen');

      expect(await rig.noderoll.status('unhealthy-frozen')).toMatchObject({ phase: 'Successful', notes: [] });
      const [launch] = stage.awsCalls('LaunchInstances');
      expect([launch.time < stage.cordons()[0].time, stage.evictions()]).toEqual([true, []]);
      expect((await audit.assert({ dead: [dead.name] })).replaced).toEqual([dead.name]);
    },
  );

  test.concurrent('a dead node is retired although another cycle has its group', async () => {
    const { stage, dead, untilMoved, audit } = await underDatabase('taken', oneZone);
    const lift = await stage.block(stage.nodes[1]);
    const other = await stage.start({ nodes: [stage.nodes[1].name] });
    await stage.blocked(other);
    await watchOver(rig, stage);

    await untilMoved();
    await rig.noderoll.schedules.delete('taken');
    await lift();
    expect((await stage.result(other)).phase).toBe('Successful');
    expect((await stage.result(`node/sandbox/${dead.instanceId}`)).causes).toEqual(['a schedule, since it is broken']);
    await audit.assert({ dead: [dead.name] });
  });

  test.concurrent('a dead node goes without a replacement once its group has long been unable to launch', async () => {
    const { stage, dead, untilMoved, audit } = await underDatabase('full', oneZone);
    const restore = rig.sandbox.aws.noCapacity('full');
    const id = await stage.startWith(onlyBroken({}, { scaleUpTimeout: '16s' }));

    await untilMoved();
    expect((await stage.result(id)).phase).toBe('Successful');
    restore();
    await audit.assert({ dead: [dead.name] });
  });

  test.concurrent('a dead instance that is kept is stopped, so that its StatefulSet can move', async () => {
    const { stage, dead, untilMoved, audit } = await underDatabase('autopsy', oneZone);
    const id = await stage.startWith(onlyBroken({}, { keepInstanceFor: '1h' }));

    await untilMoved();
    expect((await stage.result(id)).notes).toEqual([expect.stringMatching(/is kept for inspection, stopped, until/)]);
    expect((await cli(rig, 'groups autopsy')).stdout).toContain(`${dead.instanceId} is kept for inspection: stopped`);
    const marks = ['noderoll.dev/kept-until', 'noderoll.dev/kept-from', 'node.kubernetes.io/out-of-service'];
    const exclusion = Object.keys(stage.node(dead).metadata.labels).filter((key) => key.includes('exclude'));
    await audit.assert({
      dead: [dead.name],
      cordoned: [dead.name],
      changed: { [dead.name]: [...marks, ...exclusion] },
    });
  });

  test.concurrent('a drained instance that is kept runs on outside its group until its time is up', async () => {
    const stage = await rig.stage('inspected', { nodes: 1 });
    const [node] = stage.nodes;
    await stage.addApp('web');
    const audit = await stage.audit();
    expect(await cli(rig, 'cycle inspected --keep-for 4s --yes')).toMatchObject({ code: 0 });

    await rig.temporal.workflow.result(`kept/sandbox/${node.instanceId}`);
    const [[detach], [end]] = ['DetachInstances', 'TerminateInstances'].map(stage.awsCalls);
    const until = rig.sandbox.aws.instance(node.instanceId).tags['noderoll.dev/kept-until'];
    expect([detach.params.ShouldDecrementDesiredCapacity, end.time >= until]).toEqual([true, true]);
    expect(stage.awsCalls('StopInstances')).toEqual([]);
    expect((await audit.assert()).replaced).toEqual([node.name]);
  });

  test.concurrent('an instance whose Node is gone is replaced, and a node that has opted out is not', async () => {
    const stage = await rig.stage('orphan', { nodes: 3, ...oneZone });
    const [gone, optedOut] = stage.nodes;
    await stage.patchNode(optedOut, { metadata: { annotations: { 'noderoll.dev/do-not-replace-unhealthy': 'true' } } });
    await rig.sandbox.kubelets.setCondition(optedOut.name, 'KernelReady', 'False');
    await rig.sandbox.kube.delete(paths.node(gone.name));
    const limits = { joinTimeout: '1ms', maxInGroup: '100%' };
    const audit = await stage.audit();
    const id = await stage.startWith(onlyBroken(limits));

    expect(await stage.result(id)).toMatchObject({
      phase: 'Successful',
      nodes: [{ name: gone.instanceId, symptom: expect.stringMatching(/^no Node/) }],
      notes: [expect.stringMatching(/is broken, but it is marked/)],
    });
    await audit.assert();
    expect([gone, optedOut].map(stateOf)).toEqual(['terminated', 'running']);
  });
}
