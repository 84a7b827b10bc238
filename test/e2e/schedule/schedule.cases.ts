import { stringify } from 'yaml';
import { BAD_IMAGE } from '../../../sandbox';
import { checkWith, cli, nodeGroup, spanOf, windowBetween } from './support';

const HOUR = 3_600_000;
/** The tests beside these have nodes out too. */
const QUICKLY = { every: '2s', budget: '100%' };

export function scheduleCases(rig) {
  test.concurrent(
    'a new template version replaces exactly the stale nodes, by priority, and then nothing',
    async () => {
      const stages = await Promise.all([
        rig.stage('second', { nodes: 1 }),
        rig.stage('urgent', { zones: ['us-east-1a'] }),
        rig.stage('settled'),
      ]);
      const [second, urgent, settled] = stages;
      const resources = [
        nodeGroup('urgent', { priority: -1, cycleSettings: { concurrency: 2 } }, { fleet: 'main' }),
        nodeGroup('second', {}, { fleet: 'main' }),
        nodeGroup('settled', { priority: 1 }, { fleet: 'main' }),
      ];
      await Promise.all([...resources.map((each) => rig.sandbox.kube.apply(each)), urgent.addApp('web')]);
      const names = stages.map(({ name }) => name);
      const audit = await rig.sandbox.audit({ groups: names, namespaces: names });
      const current = { urgent: 'current', second: 'current', settled: 'current' };
      expect(await cli(rig, 'schedule create main -l fleet=main --every 2s --budget 100%')).toMatchObject({ code: 0 });
      await checkWith(rig, 'main', current);

      await rig.sandbox.publishImage('urgent');
      await rig.sandbox.publishImage('second');
      await settled.patchNode(settled.nodes[1], { metadata: { annotations: { 'kops.k8s.io/needs-update': '' } } });
      await settled.until('its stale node is gone', () => !settled.isRunning(settled.nodes[1]));
      await checkWith(rig, 'main', current);
      await checkWith(rig, 'main', current);
      await rig.noderoll.schedules.delete('main');

      expect(stages.flatMap((stage) => stage.nodes.filter(stage.isRunning))).toEqual([settled.nodes[0]]);
      const terminations = (stage) => stage.awsCalls('TerminateInstanceInAutoScalingGroup');
      expect(stages.map((stage) => terminations(stage).length)).toEqual([1, 2, 1]);
      expect([spanOf(urgent).to < spanOf(second).from, spanOf(second).to < spanOf(settled).from]).toEqual([true, true]);
      // Failures are counted in the memo, which has to outlast continue-as-new.
      const { memo, runId, raw } = await rig.temporal.workflow.getHandle('cycle/sandbox/scheduled-urgent').describe();
      expect([memo.attempt.failures, raw.workflowExecutionInfo.firstRunId === runId]).toEqual([0, false]);
      // The canary went alone, although two may go at once.
      expect(urgent.awsCalls('SetDesiredCapacity').map(({ params }) => params.DesiredCapacity)).toEqual([3, 3]);
      await audit.assert();
    },
  );

  test.concurrent('with a bad image a schedule stops after the allowed failures, until there is another', async () => {
    const [bad, behind] = await Promise.all([
      rig.stage('bad', { nodes: 1, zones: ['us-east-1a'] }),
      rig.stage('behind', { nodes: 1 }),
    ]);
    await Promise.all([rig.sandbox.publishImage('bad', BAD_IMAGE), rig.sandbox.publishImage('behind')]);
    const audit = await rig.sandbox.audit({ groups: ['bad', 'behind'], namespaces: [] });
    const manifests = [
      nodeGroup('bad', { maxFailedCycleNodeRequests: 1, cycleSettings: { scaleUpTimeout: '1s' } }),
      nodeGroup('behind', { priority: 1 }),
    ];
    await rig.noderoll.schedules.create({ name: 'doomed', manifests, ...QUICKLY });

    await checkWith(rig, 'doomed', { bad: 'halted', behind: 'waiting' });
    const { verdicts } = await checkWith(rig, 'doomed', { bad: 'halted', behind: 'waiting' });
    await rig.noderoll.schedules.delete('doomed');

    expect(verdicts.map(({ message }) => message)).toEqual([
      expect.stringMatching(/2 failed cycles/),
      'bad goes first',
    ]);
    expect(bad.awsCalls('SetDesiredCapacity').filter(({ params }) => params.DesiredCapacity === 2)).toHaveLength(2);
    expect([bad.cordons(), spanOf(behind).from]).toEqual([[], undefined]);
    await rig.sandbox.publishImage('bad');
    const mended = await rig.noderoll.schedules.preview({ name: 'doomed', manifests, ...QUICKLY });
    expect(mended.verdicts[0].state).toBe('would-start');
    await audit.assert();
  });

  test.concurrent('once the window has closed, the node under way finishes and no further one is started', async () => {
    const stage = await rig.stage('closing');
    const lifts = await Promise.all(stage.nodes.map((node, at) => stage.block(node, `held-${at}`)));
    const audit = await stage.audit();
    const id = await stage.start({ windows: [windowBetween(Date.now() - HOUR, Date.now() + 12_000)] });

    const closed = await stage.statusWhen(id, ({ hold }) => /maintenance window/.test(hold));
    // One, unless the machine was so slow that the window closed first.
    const begun = closed.nodes.filter(({ phase }) => phase !== 'Pending').length;
    await Promise.all(lifts.map((lift) => lift()));
    const rest = await stage.statusWhen(id, ({ nodes }) => nodes.every(({ phase }) => /Pending|Done/.test(phase)));

    expect(rest).toMatchObject({
      progress: { done: begun },
      message: expect.stringMatching(/next maintenance window/),
    });
    await rig.noderoll.abort(id);
    await stage.result(id);
    expect(stage.nodes.filter(stage.isRunning)).toHaveLength(2 - begun);
    await audit.assert();
  });

  test.concurrent('a dry schedule from a file only reports, and can be listed, paused and deleted', async () => {
    const stage = await rig.stage('dry', { nodes: 1 });
    await rig.sandbox.publishImage('dry');
    const audit = await stage.audit();
    const closed = { maintenanceWindows: [windowBetween(Date.now() + HOUR, Date.now() + 2 * HOUR)] };
    const stdin = [
      nodeGroup('dry'),
      nodeGroup('later', { nodeGroupName: 'dry', cycleSettings: closed }),
      nodeGroup('lost'),
      nodeGroup('parked', { nodeGroupName: 'dry', cycleSettings: { concurrency: 0 } }),
    ].map((each) => stringify(each));
    const create = () =>
      cli(rig, 'schedule create trial -f - --dry --every 2s --budget 100% --window', {
        more: ['* * * * * for 1h in Asia/Kolkata'],
        stdin: stdin.join('---\n'),
      });

    expect(await create()).toMatchObject({ code: 0, stdout: expect.stringContaining('dry: Would replace 1 node') });
    expect(await create()).toMatchObject({ code: 2, stderr: expect.stringContaining('exists already') });
    await checkWith(rig, 'trial', { dry: 'would-start', later: 'waiting', lost: 'skipped', parked: 'skipped' });
    expect(await cli(rig, 'schedule pause trial --reason holiday')).toMatchObject({ code: 0 });
    await stage.until('it is listed', async () => /trial ·/.test((await cli(rig, 'schedule list')).stdout));
    expect((await cli(rig, 'schedule list trial')).stdout).toMatch(/Paused by .*: holiday[^]*no Auto Scaling group/);
    await cli(rig, 'schedule resume trial');
    expect(await rig.noderoll.schedules.get('trial')).toMatchObject({ paused: false, dry: true, every: '2s' });
    expect(await cli(rig, 'schedule delete trial')).toMatchObject({ code: 0 });
    expect(await cli(rig, 'schedule pause trial')).toMatchObject({ code: 2 });
    expect(spanOf(stage).from).toBeUndefined();
    await audit.assert();
  });
}
