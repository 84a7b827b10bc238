import { BAD_IMAGE } from '../../../sandbox';
import { noderoll } from './support';

const ONE_ZONE = { zones: ['us-east-1a'] };

export function repairCases(rig) {
  const terminate = (id) => rig.temporal.workflow.getHandle(id).terminate('by hand');
  const retirementOf = ({ instanceId }) => `node/sandbox/${instanceId}`;
  const targetsOf = ({ name }) => rig.sandbox.aws.targets().filter(({ balancer }) => balancer === name);

  /** A cycle of a stage's one node, which a budget holds in mid-drain. */
  async function blockedCycle(name, options = {}, prepare = async () => undefined) {
    const stage = await rig.stage(name, { nodes: 1, ...ONE_ZONE });
    const unblock = await stage.block(stage.nodes[0]);
    await prepare(stage);
    const audit = await stage.audit();
    const id = await stage.start(options);
    await stage.blocked(id);
    return { stage, audit, id, unblock };
  }

  /** Each is killed at another point, and returns what the audit is to allow. One repair serves them all. */
  const wrecks = {
    async 'a cycle, whose retirement lives on'() {
      const wreck = await blockedCycle('orphaned');
      await terminate(wreck.id);
      return wreck;
    },
    async 'a cycle and its retirement, as when the database is lost'() {
      const wreck = await blockedCycle('lost', {}, ({ name }) => rig.sandbox.addTargetGroup({ name, attachTo: name }));
      const isOld = ({ id }) => id === wreck.stage.nodes[0].instanceId;
      await wreck.stage.until('it has left its target group', () => !targetsOf(wreck.stage).some(isOld));
      await Promise.all([wreck.id, retirementOf(wreck.stage.nodes[0])].map(terminate));
      return wreck;
    },
    async 'a cycle that has detached an instance'() {
      const wreck = await blockedCycle('detached', { strategy: 'Detach' });
      await terminate(wreck.id);
      return wreck;
    },
    async 'a cycle whose raise went through unheard, on an image that never joins'() {
      const stage = await rig.stage('unheard', { nodes: 1, ...ONE_ZONE });
      await rig.sandbox.publishImage(stage.name, BAD_IMAGE);
      const audit = await stage.audit();
      const hold = rig.sandbox.aws.faults.hold(stage.awsCall('SetDesiredCapacity'), 'after');
      const id = await stage.start();
      await hold.reached;
      await terminate(id);
      hold.release();
      return { stage, audit, id };
    },
    async 'a cycle that has suspended Terminate for a launch'() {
      const stage = await rig.stage('suspended', { nodes: 3 });
      const audit = await stage.audit();
      const isSuspended = () => rig.sandbox.aws.group(stage.name).suspendedProcesses.includes('Terminate');
      rig.sandbox.aws.faults.inject('server-error', (call) => stage.awsCall('LaunchInstances')(call) && isSuspended());
      const id = await stage.start();
      await stage.until('Terminate is suspended', isSuspended);
      await terminate(id);
      return { stage, audit, id };
    },
    async 'a cycle whose group cannot launch'() {
      const stage = await rig.stage('starved', { nodes: 1, ...ONE_ZONE });
      const audit = await stage.audit();
      rig.sandbox.aws.noCapacity(stage.name);
      const id = await stage.start();
      await stage.statusWhen(id, ({ message }) => /capacity/.test(message) && /Waiting/.test(message));
      await terminate(id);
      return { stage, audit, id };
    },
    async 'a cycle that has given its surplus back, with its tag not saying so yet'() {
      const stage = await rig.stage('lagging', { nodes: 2, ...ONE_ZONE });
      const audit = await stage.audit();
      const hold = rig.sandbox.aws.faults.hold(stage.awsCall('TerminateInstanceInAutoScalingGroup'), 'after');
      const id = await stage.start({ nodes: [stage.nodes[0].name] });
      await hold.reached;
      await terminate(id);
      hold.release();
      expect(JSON.parse(rig.sandbox.aws.group(stage.name).tags['noderoll.dev/ledger'])).toMatchObject({ surplus: 1 });
      return { stage, audit, id };
    },
  };

  test.concurrent('repair undoes what terminated workflows left, and nothing of a running one', async () => {
    const [alive, ...dead] = await Promise.all([blockedCycle('alive'), ...Object.values(wrecks).map((each) => each())]);
    const [orphaned] = dead;
    const marksOf = ({ stage }) => {
      const { desired, max, tags, suspendedProcesses } = rig.sandbox.aws.group(stage.name);
      const nodes = rig.sandbox.nodesOf(stage.name).map(stage.node);
      return {
        desired,
        max,
        tags,
        suspendedProcesses,
        nodes: nodes.map(({ metadata, spec }) => [metadata.annotations, spec]),
      };
    };
    const before = [alive, orphaned].map(marksOf);

    expect((await rig.noderoll.status(orphaned.id)).notes.join()).toContain('noderoll repair');
    const [shown, plan, again, doctor] = await Promise.all([
      noderoll(rig, ['repair']),
      rig.noderoll.plan({ groups: ['orphaned'] }),
      orphaned.stage.cycle({ name: 'orphaned-again' }),
      rig.noderoll.doctor(),
    ]);
    const refusal = 'cycle/sandbox/orphaned ended without cleaning up orphaned. Run noderoll repair first';
    expect(plan.findings).toContainEqual({ severity: 'blocker', kind: 'dead-cycle', message: refusal });
    expect(again).toMatchObject({ phase: 'Failed', message: refusal });
    expect(doctor).toContainEqual(expect.objectContaining({ result: 'fault', mend: 'Run noderoll repair' }));
    expect(shown.stdout).toMatch(/orphaned has 1 instance too many[^]*noderoll repair --cluster sandbox --yes/);
    expect(shown.stdout).toContain('suspended has Terminate suspended');
    expect(shown.stdout).not.toMatch(/alive|lagging has 1 instance too many/);
    expect([alive, orphaned].map(marksOf)).toEqual(before);

    const { code, stdout } = await noderoll(rig, ['repair', '--yes', '--json']);
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, complete: true, remaining: [], notes: [] });
    expect(marksOf(alive)).toEqual(before[0]);
    expect(dead.filter(({ stage }) => !stage.isRunning(stage.nodes.at(-1)))).toEqual([]);
    expect(targetsOf({ name: 'lost' })).toMatchObject([{ state: 'serving' }]);
    await Promise.all(dead.map(({ audit }) => audit.assert()));

    const { stage, id } = alive;
    await rig.noderoll.pause(id, { reason: 'lunch \x1b[31m' });
    await stage.statusWhen(id, ({ paused }) => paused);
    await rig.temporal.workflow.getHandle(id).signal('resume');
    await alive.unblock();
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await alive.audit.assert();

    const report = await rig.noderoll.report(id);
    expect(report).toMatchObject({
      phase: 'Successful',
      nodes: [{ name: stage.nodes[0].name, outcome: 'done' }],
      timeByUse: expect.arrayContaining(
        ['Blocked', 'Paused', 'Terminating'].map((use) => ({ use, ms: expect.any(Number) })),
      ),
      budgets: [{ budget: 'alive/held', nodes: [stage.nodes[0].name] }],
      interventions: [
        { action: 'pause', by: 'tester', reason: 'lunch \x1b[31m' },
        { action: 'resume', by: rig.temporal.options.identity },
      ],
    });
    const { events } = await rig.temporal.workflow.getHandle(id).fetchHistory();
    expect(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).toBeTruthy();
    expect(report.phases[0].phase).toBe('Pending');
    const [ofNode, ofWreck] = await Promise.all(
      [stage.nodes[0].name, 'orphaned'].map((each) => noderoll(rig, ['report', each])),
    );
    expect(ofNode.stdout).toMatch(/ip-[\d-]+ +c*.*!{5}[^]*alive\/held/);
    expect(ofWreck.stdout).toMatch(
      /Terminated in Temporal[^]*unfinished[^]*terminate by .*: by hand[^]*noderoll repair/,
    );
  });
}
