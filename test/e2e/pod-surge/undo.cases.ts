import { isHealthy } from '../../../sandbox';
import { isReleased, surgeStage, waitingFor } from './support';

export function undoCases(rig) {
  /** A drain whose one pod is released, and whose successor does not start until `mend` is called. */
  async function inMidSurge(name, behaviour = { startMs: Infinity }) {
    const stage = await surgeStage(rig, name);
    const old = await stage.addSolo('web');
    const audit = await stage.audit();
    const mend = stage.successors(behaviour);
    const { id } = await rig.noderoll.drain(stage.node.name);
    await stage.untilReleased();
    return { stage, old, audit, mend, id };
  }

  test.concurrent(
    'a successor that crashes is named, the drain goes idle, and a pause and an abort undo it',
    async () => {
      const { stage, old, audit, id } = await inMidSurge('crashing', { state: 'crashing' });
      expect(waitingFor(await stage.blocked(id))).toMatch(/still serving.*web-\S+ is not Ready: CrashLoopBackOff/);
      await stage.until(
        'the drain is idle',
        async () => (await stage.historyOf(id)).filter((each) => each === 'drainNode').length > 1,
      );

      await rig.noderoll.pause(id);
      await stage.untilOnly(old);
      await rig.noderoll.resume(id);
      await stage.untilReleased();
      await rig.noderoll.abort(id);

      expect((await stage.result(id)).phase).toBe('Aborted');
      await audit.assert(stage.restored);
      await stage.untilOnly(old);
      expect(stage.pods()[0].metadata.labels).toEqual(old.metadata.labels);
    },
  );

  test.concurrent('a full quota is foretold, and at the timeout the surge is undone', async () => {
    const { kube } = rig.sandbox;
    const stage = await surgeStage(rig, 'quota');
    const old = await stage.addSolo('web', { budget: false });
    const quotas = '/api/v1/namespaces/quota/resourcequotas';
    await kube.create(quotas, { metadata: { name: 'team' }, spec: { hard: { pods: '1' } } });
    await stage.until(
      'the quota has counted',
      async () => (await kube.get(`${quotas}/team`)).status.used?.pods === '1',
    );
    const audit = await stage.audit();
    expect((await rig.noderoll.planDrain(stage.node.name)).findings).toMatchObject([
      { severity: 'blocker', message: expect.stringContaining('quota quota/team has no room under pods') },
    ]);
    const { id } = await rig.noderoll.drain(stage.node.name);
    await stage.blocked(id);

    await rig.noderoll.set(id, { timeout: '1s' });

    expect(await stage.result(id)).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/timed out.*exceeded quota/),
    });
    await audit.assert(stage.restored);
    await stage.untilOnly(old);
  });

  test.concurrent("a rollout that begins in mid-surge ends with none but the new template's pod", async () => {
    const { stage, audit, mend, id } = await inMidSurge('rolled');
    const template = { metadata: { labels: { version: '2' } } };
    await rig.sandbox.kube.patch(stage.pathOf('web'), { spec: { template, revisionHistoryLimit: 0 } });
    await stage.until('the rollout has begun', () => stage.pods().length === 3);
    mend();

    expect((await stage.result(id)).phase).toBe('Successful');
    await stage.until(
      'one new pod is left',
      () =>
        stage
          .pods()
          .map(({ metadata }) => metadata.labels.version)
          .join() === '2',
    );
    await audit.assert(stage.drained);
  });

  test.concurrent('a Deployment that is deleted in mid-surge takes its released pod with it', async () => {
    const { stage, audit, id } = await inMidSurge('deleted');
    // With no drain to look after the pod, it is the garbage collector's doing.
    await rig.temporal.workflow.getHandle(id).terminate('by hand');

    await rig.sandbox.kube.delete(stage.pathOf('web'));

    await stage.until('no pod is left', () => stage.pods().length === 0);
    expect((await audit.finish()).leftovers.filter((each) => each.includes('web-'))).toEqual([]);
  });

  test.concurrent('repair gives back the pod that a terminated workflow left', async () => {
    const { stage, old, audit, id } = await inMidSurge('terminated');
    await rig.temporal.workflow.getHandle(id).terminate('by hand');
    const subject = `terminated/${old.metadata.name}`;
    expect((await audit.finish()).leftovers).toContain(`${subject} is left outside its ReplicaSet`);
    // As after a person has tidied the Node: the pod's own mark has to be enough.
    await stage.patchNode(stage.node, {
      metadata: { annotations: { 'noderoll.dev/retirement': null } },
      spec: { unschedulable: false, taints: [] },
    });
    expect(stage.pods().filter((pod) => isReleased(pod) && isHealthy(pod))).toHaveLength(1);

    const { found, remaining } = await rig.noderoll.repair();

    expect(found).toContainEqual(expect.objectContaining({ owner: id, subject }));
    expect(remaining.filter(({ owner }) => owner === id)).toEqual([]);
    await stage.untilOnly(old);
    await audit.assert(stage.restored);
  });
}
