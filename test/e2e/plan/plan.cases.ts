import { checkWith, cli, nodeGroup } from '../schedule/support';
import { addAnyBudget, jobManifest } from './draw';

const ONE_ZONE = { zones: ['us-east-1a'] };
const ofApp = (app) => ({ name: app, selector: { matchLabels: { app } } });

/** A StatefulSet of one pod, whose volume is on the node's own disk. */
async function addLocalData({ sandbox }, stage, node) {
  const claim = { storageClassName: stage.name, accessModes: ['ReadWriteOnce'] };
  const here = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node.name] }] };
  await sandbox.kube.create('/api/v1/persistentvolumes', {
    metadata: { name: `${stage.name}-nvme` },
    spec: {
      ...{ ...claim, capacity: { storage: '1Gi' }, local: { path: '/mnt/nvme' } },
      nodeAffinity: { required: { nodeSelectorTerms: [here] } },
    },
  });
  await sandbox.kube.create(`/api/v1/namespaces/${stage.name}/persistentvolumeclaims`, {
    metadata: { name: 'data' },
    spec: { ...claim, resources: { requests: { storage: '1Gi' } } },
  });
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  await sandbox.addStatefulSet({ ...stage.here, name: 'log', spec: { volumes } });
}

export function planCases(rig) {
  const planOf = async (stage, options = {}) =>
    (await rig.noderoll.plan({ groups: [stage.name], ...options })).findings;

  test.concurrent("plan: a volume on the node's disk stops a cycle until its loss is accepted", async () => {
    const stage = await rig.stage('disks', { nodes: 1 });
    await addLocalData(rig, stage, stage.nodes[0]);
    const named = expect.stringMatching(/disks-nvme \(claim disks\/data\).*--accept-data-loss/);

    expect((await planOf(stage))[0]).toEqual({ severity: 'blocker', kind: 'local-volume', message: named });
    expect(await stage.cycle()).toMatchObject({ phase: 'Failed', message: named });
    await rig.noderoll.schedules.create({
      name: stage.name,
      manifests: [nodeGroup(stage.name)],
      every: '2s',
      maxAge: '1s',
    });
    expect((await checkWith(rig, stage.name, { disks: 'skipped' })).verdicts).toMatchObject([{ message: named }]);
    await rig.noderoll.schedules.delete(stage.name);
    expect([stage.cordons(), stage.newcomers()]).toEqual([[], []]);

    expect((await planOf(stage, { acceptDataLoss: true })).map(({ severity }) => severity)).not.toContain('blocker');
    expect((await stage.cycle({ acceptDataLoss: true })).phase).toBe('Successful');
  });

  test.concurrent('plan: such a node may be drained but not retired, and unattended work leaves it out', async () => {
    const stage = await rig.stage('idle-disk', ONE_ZONE);
    const [node, other] = stage.nodes;
    await addLocalData(rig, stage, node);

    expect((await stage.result((await rig.noderoll.drain(node.name)).id)).phase).toBe('Successful');
    await expect(rig.noderoll.retire(node.name)).rejects.toThrow('idle-disk-nvme');
    const result = await stage.cycle({ stale: true, maxAge: '1s' });

    expect(result).toMatchObject({ phase: 'Successful', nodes: [{ name: other.name }] });
    expect(result.notes).toEqual([expect.stringMatching(/idle-disk-nvme.*left out/)]);
    expect(stage.isRunning(node)).toBe(true);
  });

  test.concurrent('plan: a Job that would fail is named, and so is a budget that cannot be computed', async () => {
    const stage = await rig.stage('batch', { nodes: 1 });
    const rules = [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }];
    await rig.sandbox.kube.apply(jobManifest(stage, 'export', { backoffLimit: 0 }));
    await rig.sandbox.kube.apply(jobManifest(stage, 'patient', { backoffLimit: 0, podFailurePolicy: { rules } }));
    await stage.until(
      'the Jobs run',
      () => stage.pods().filter(({ status }) => status.phase === 'Running').length === 2,
    );
    await addAnyBudget(rig.sandbox, stage, { ...ofApp('export'), maxUnavailable: 1 });
    const why = /cannot compute budget batch\/export.*scale subresource/;

    const { code, stdout } = await cli(rig, `retire ${stage.nodes[0].name} --dry --json`);

    expect({ code, findings: JSON.parse(stdout).findings }).toMatchObject({
      code: 1,
      findings: [
        { severity: 'blocker', message: expect.stringMatching(why) },
        { kind: 'no-room' },
        { kind: 'job-fails', message: expect.stringMatching(/Job batch\/export would fail for good.*--method Wait/) },
      ],
    });
    expect(stage.cordons()).toEqual([]);
    const started = await cli(rig, `drain ${stage.nodes[0].name} --no-follow --yes`);
    expect(started.stdout).toMatch(/Warning: .*Job batch\/export would fail/);
    expect((await stage.blocked(stage.nodes[0].instanceId)).nodes[0].waitingFor.join()).toMatch(why);
    await rig.noderoll.abort(stage.nodes[0].instanceId);
  });

  test.concurrent("plan: an operator's budget is a warning that names its owner", async () => {
    const stage = await rig.stage('postgres', { nodes: 1 });
    await stage.addApp('primary', { replicas: 1, budget: false });
    const ownerReferences = [{ apiVersion: 'postgresql.cnpg.io/v1', kind: 'Cluster', name: 'orders', uid: 'c1' }];
    await addAnyBudget(rig.sandbox, stage, { ...ofApp('primary'), minAvailable: 1, ownerReferences });

    expect(await planOf(stage)).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('Cluster orders') },
    ]);
  });

  test.concurrent(
    'plan: a pod that had no room before the cycle is not awaited, though it ran on a spare',
    async () => {
      const stage = await rig.stage('no-third', ONE_ZONE);
      const apart = { labelSelector: { matchLabels: { app: 'web' } }, topologyKey: 'kubernetes.io/hostname' };
      const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
      await rig.sandbox.addDeployment({ ...stage.here, name: 'web', replicas: 2, spec: { affinity } });
      await rig.sandbox.kube.patch(`/apis/apps/v1/namespaces/${stage.name}/deployments/web`, { spec: { replicas: 3 } });
      await stage.until('the third has no room', () =>
        stage.pods().some(({ status }) => status.conditions?.some(({ reason }) => reason === 'Unschedulable')),
      );
      expect(await planOf(stage)).not.toContainEqual(expect.objectContaining({ severity: 'blocker' }));

      const { id } = await rig.noderoll.cycle({ groups: [stage.name], concurrency: 1 });

      expect(await stage.statusWhen(id, ({ endedAt }) => endedAt)).toMatchObject({ phase: 'Successful' });
    },
  );

  test.concurrent('plan: in a full cluster, the plan and the status say that there is no room', async () => {
    const stage = await rig.stage('full', ONE_ZONE);
    const containers = [{ name: 'main', image: 'web', resources: { requests: { cpu: '8' } } }];
    await stage.addApp('web', { replicas: 4, spec: { containers } });
    const [node] = stage.nodes;
    const noRoom = { severity: 'blocker', message: expect.stringContaining('has no room') };
    expect((await rig.noderoll.planDrain(node.name)).findings[0]).toMatchObject(noRoom);

    const { id } = await rig.noderoll.drain(node.name);
    await stage.statusWhen(id, ({ nodes }) => nodes[0]?.blocked && /Insufficient cpu/.test(nodes[0].waitingFor.join()));

    const { stdout } = await cli(rig, `status ${id}`);
    expect(stdout).toContain('The cluster has no room');
    expect(stdout).not.toContain('noderoll force');
    expect(await planOf(stage, { strategy: 'TerminateFirst' })).toEqual(
      expect.arrayContaining([expect.objectContaining(noRoom), expect.objectContaining({ kind: 'pending' })]),
    );
    await rig.noderoll.abort(id);
  });

  test.concurrent('plan: to come after a cycle that neither exists nor is planned with it is bad input', async () => {
    await Promise.all(['earlier', 'later'].map((name) => rig.stage(name, { nodes: 1 })));
    const manifest = (name, after?) =>
      JSON.stringify({
        apiVersion: 'noderoll.dev/v1',
        kind: 'CycleNodeRequest',
        metadata: { name },
        spec: { nodeGroupName: name, after },
      });
    const stdin = `${manifest('earlier')}\n---\n${manifest('later', 'earlier')}`;

    expect(await cli(rig, 'plan later --after earlier')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no cycle/sandbox/earlier'),
    });
    expect(await cli(rig, 'plan -f -', { stdin })).toMatchObject({ code: 0 });
  });
}
