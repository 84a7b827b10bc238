import { RefusedError } from '../../../client';
import { ROLLOUT_QUEUE } from '../../../model/rollout/rollout';
import { clustersOf, hasBegun, phasesOf, useFleet } from './fleet';

const onFleet = useFleet();
const reason = 'as agreed';

/** Waits until the cluster's gate has been read so many more times. */
async function readings(stage, amount) {
  const goal = stage.cluster.queries + amount;
  await stage.until(`${amount} more readings`, () => stage.cluster.queries >= goal);
}

test.concurrent(
  'stages go in order: a soak, an approval, and then one cluster at a time',
  onFleet(3, async (fleet, staging, eu, us) => {
    eu.cluster.nodes[0].blocked = true;
    await fleet.start([
      { clusters: [staging], soak: '2s' },
      { clusters: [eu, us], approve: true },
    ]);
    await fleet.waitsFor('approval');
    const { stages } = await fleet.rollouts.status(fleet.name);
    const [{ cycles, launches }] = stages[0].clusters;
    expect(launches).toEqual({ workers: 'workers version 1' });
    expect(Date.parse(stages[0].endedAt) - Date.parse(cycles[0].endedAt)).toBeGreaterThanOrEqual(2000);
    expect([staging, eu, us].map(hasBegun)).toEqual([true, false, false]);
    expect((await fleet.run('list')).stdout).toMatch(new RegExp(`${fleet.id} +Awaiting approval .* 1/3`));

    expect((await fleet.run('resume', fleet.name, '--reason', reason)).stdout).toContain('Approved stage stage-2');
    const wait = await fleet.waitsFor('cycle', ({ blocked }) => blocked);
    expect(wait.message).toContain('budget shop/web allows no eviction');
    expect(hasBegun(us)).toBe(false);
    eu.cluster.nodes[0].blocked = false;

    const status = await fleet.ended();
    expect(status).toMatchObject({ phase: 'Successful', message: 'Rolled out to 3 clusters' });
    expect([staging, eu, us].map(({ cluster }) => cluster.nodes[0].gone)).toEqual([true, true, true]);
    const { raw, runId } = await fleet.temporal.workflow.getHandle(fleet.id).describe();
    expect(raw.workflowExecutionInfo.firstRunId).not.toBe(runId);

    const { stdout } = await fleet.run('report', fleet.id, '--format', 'markdown');
    expect(stdout).toMatch(/resume stage stage-2 by .*: as agreed/);
    expect(stdout.match(/^# cycle\//gm)).toHaveLength(3);
    const events = ['rollout-started', 'rollout-awaiting-approval', 'rollout-finished'];
    expect([staging.notices.map(({ event }) => event), eu.notices]).toEqual([events, []]);
  }),
);

test.concurrent(
  'a gate that fails in a soak stops what has not started, and a retry soaks again without cycling again',
  onFleet(2, async (fleet, staging, eu) => {
    await fleet.start([{ clusters: [staging], soak: '1h' }, { clusters: [eu] }]);
    await fleet.waitsFor('soak', ({ until }) => until);
    delete staging.cluster.metrics.errors;
    await fleet.waitsFor('gate');
    const { leftMs } = await fleet.waitsFor('soak', ({ until }) => !until);
    await readings(staging, 2);
    expect((await fleet.waitsFor('soak')).leftMs).toBe(leftMs);

    staging.cluster.metrics.errors = 5;
    expect((await fleet.waitsFor('failed')).why).toBe('Gate errors failed in the soak: 5 is above the maximum of 1');
    await expect(fleet.rollouts.resume(fleet.id)).rejects.toThrow(/not paused.*has failed/);
    await expect(fleet.rollouts.retry(fleet.id, eu.name, { reason })).rejects.toThrow(/has not failed/);
    await staging.until('people are told', () => staging.notices.some(({ text }) => text.includes('noderoll retry')));

    staging.cluster.metrics.errors = 0;
    const retriedAt = Date.now();
    expect(await fleet.run('retry', fleet.id, staging.name, '--reason', reason)).toMatchObject({ code: 0 });
    const soak = await fleet.waitsFor('soak', ({ until }) => until);
    expect(Date.parse(soak.until)).toBeGreaterThanOrEqual(retriedAt + 3_600_000);
    expect([staging.calls.of('survey').length, hasBegun(eu)]).toEqual([1, false]);

    expect(await fleet.run('skip', fleet.id, staging.name)).toMatchObject({ code: 2 });
    expect(await fleet.run('skip', fleet.id, staging.name, '--reason', reason)).toMatchObject({ code: 0 });
    expect((await fleet.ended()).message).toBe(`Rolled out to 1 cluster. Skipped ${staging.name}`);
  }),
);

test.concurrent(
  "a cycle that fails is not excused by an earlier rollout's success, and a retry gets a cycle of its own",
  onFleet(2, async (fleet, eu, us) => {
    await fleet.start([{ clusters: [eu] }]);
    const [earlier] = clustersOf(await fleet.ended())[0].cycles;

    eu.calls.refuseOnce('survey');
    await fleet.start([{ clusters: [eu, us] }]);
    await fleet.phasesAre('Failed', 'Pending');
    expect(hasBegun(us)).toBe(false);
    await fleet.rollouts.retry(fleet.id, eu.name, { reason });
    const { cycles } = clustersOf(await fleet.ended())[0];
    expect(cycles.map(({ phase }) => phase)).toEqual(['Failed', 'Successful']);
    expect(new Set([earlier, ...cycles].map(({ id }) => id)).size).toBe(3);
  }),
);

test.concurrent(
  'a later cycle of the same id is not taken for its own',
  onFleet(1, async (fleet, eu) => {
    eu.calls.hold('lookAtCluster', { instanceId: 'runId' });
    eu.calls.refuseOnce('survey');
    await fleet.start([{ clusters: [eu] }]);
    const [{ id }] = clustersOf(await fleet.phasesAre('Cycling'))[0].cycles;
    await eu.ended(id);
    expect(await eu.ended(await eu.cycle({ name: id.split('/')[2] }))).toMatchObject({ id, phase: 'Successful' });
    eu.calls.clearRules();
    expect((await fleet.waitsFor('failed')).why).toContain('survey was refused');
  }),
);

test.concurrent(
  'a change of what a later cluster launches holds the rollout until it is put back',
  onFleet(2, async (fleet, staging, eu) => {
    await fleet.start([{ clusters: [staging] }, { clusters: [eu], approve: true }]);
    await fleet.waitsFor('approval');
    eu.cluster.template = 'workers version 2';
    const status = await fleet.when('it is held', ({ phase }) => phase === 'Held');
    expect(status.message).toContain(
      'workers now launches workers version 2, and the rollout began with workers version 1',
    );
    await expect(fleet.rollouts.resume(fleet.id)).rejects.toThrow(RefusedError);
    await staging.signal(fleet.id, 'resume');
    await fleet.when('that is ignored', ({ interventions }) => interventions[0]?.ignored);

    eu.cluster.template = 'workers version 1';
    await fleet.when('it awaits approval again', ({ phase }) => phase === 'AwaitingApproval');
    expect(hasBegun(eu)).toBe(false);
    await fleet.rollouts.resume(fleet.id);
    expect(await fleet.ended()).toMatchObject({ phase: 'Successful' });
    const { interventions } = await fleet.rollouts.report(fleet.id);
    expect(interventions.map(({ by }) => by)).toEqual([fleet.temporal.options.identity, 'tester']);
    expect(eu.calls.of('survey')[0].args[2]).toEqual({ workers: 'workers version 1' });
  }),
);

test.concurrent(
  "a change in mid-cycle is not accepted by the cycle's own resume",
  onFleet(1, async (fleet, eu) => {
    const [node] = eu.cluster.nodes;
    node.blocked = true;
    await fleet.start([{ clusters: [eu] }]);
    const { cycle } = await fleet.waitsFor('cycle', ({ blocked }) => blocked);
    const holdsAre = (...owners) =>
      eu.statusWhen(
        cycle,
        `${owners} hold it`,
        ({ holds, paused }) => paused && holds.toSorted().join() === owners.join(),
      );
    eu.cluster.template = 'workers version 2';
    await holdsAre('gate', 'rollout');
    await eu.noderoll.resume(cycle);
    await holdsAre('rollout');
    await expect(eu.noderoll.resume(cycle)).rejects.toThrow(/held by its rollout/);

    eu.cluster.template = 'workers version 1';
    await holdsAre('gate');
    node.blocked = false;
    await eu.noderoll.resume(cycle);
    expect(await fleet.ended()).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent(
  "a pause holds each cycle, and a resume approves none of a cycle's own steps",
  onFleet(1, async (fleet, eu) => {
    eu.cluster.resize(1);
    await fleet.start([{ clusters: [eu] }], { canary: { nodes: 1 } });
    const { cycle } = await fleet.waitsFor('cycle', ({ message }) => message.includes('waits for approval'));
    expect(await fleet.run('pause', fleet.id, '--reason', 'an incident')).toMatchObject({ code: 0 });
    expect((await eu.noderoll.status(cycle)).holds).toEqual(['gate', 'rollout']);

    await fleet.rollouts.resume(fleet.id);
    const status = await eu.statusWhen(cycle, 'the hold is lifted', ({ holds }) => !holds.includes('rollout'));
    expect(status).toMatchObject({ awaitingApproval: true, progress: { done: 1 } });
    await eu.noderoll.resume(cycle);
    expect(await fleet.ended()).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent.each([
  ['an abort', (fleet) => fleet.rollouts.abort(fleet.id, { reason })],
  ['a cancellation in Temporal', (fleet) => fleet.temporal.workflow.getHandle(fleet.id).cancel()],
])('%s heals every cycle under way before the rollout ends', (_, stop) =>
  onFleet(3, async (fleet, eu, us, ap) => {
    for (const { cluster } of [eu, us]) cluster.nodes[0].blocked = true;
    await fleet.start([{ clusters: [eu, us, ap], concurrency: 2 }]);
    await fleet.when('both are blocked', ({ waits }) => waits.filter(({ blocked }) => blocked).length === 2);
    await stop(fleet);
    const status = await fleet.ended();
    expect([status.phase, ...phasesOf(status)]).toEqual(['Aborted', 'Aborted', 'Aborted', 'Pending']);
    for (const { cluster } of [eu, us]) {
      expect([cluster.nodes[0].cordoned, cluster.desired, cluster.claimed]).toEqual([false, 1, false]);
    }
    expect(hasBegun(ap)).toBe(false);
    await expect(fleet.rollouts.pause(fleet.id)).rejects.toThrow(/already ended: Aborted/);
  })(),
);

test.concurrent(
  'a cluster that is skipped in mid-cycle heals before the next takes its place',
  onFleet(2, async (fleet, eu, us) => {
    eu.cluster.nodes[0].blocked = true;
    await fleet.start([{ clusters: [eu, us] }]);
    await fleet.waitsFor('cycle', ({ blocked }) => blocked);
    await fleet.rollouts.skip(fleet.id, eu.name, { reason });
    expect(phasesOf(await fleet.ended())).toEqual(['Skipped', 'Done']);
    expect([eu.cluster.nodes[0].cordoned, eu.cluster.desired]).toEqual([false, 1]);
    expect(eu.calls.of('releaseGroup')[0].at).toBeLessThan(us.calls.of('survey')[0].at);
  }),
);

test.concurrent(
  'an instance of another version that came while the cycle ran fails its cluster',
  onFleet(1, async (fleet, eu) => {
    const { fleet: aws } = eu.cluster.clients;
    const { machine } = aws;
    // The scripted instances name no launch configuration, so each differs from the group's.
    aws.machine = async (id) => ({
      ...(await machine(id)),
      launchedAt: id === eu.cluster.nodes[0].instanceId ? 0 : Date.now(),
    });
    await fleet.start([{ clusters: [eu] }]);
    expect((await fleet.waitsFor('failed')).why).toContain(`left 1 new instance (${eu.cluster.nodes[1].instanceId})`);
  }),
);

test.concurrent(
  'a rollout that is terminated leaves its cycle to finish',
  onFleet(1, async (fleet, eu) => {
    eu.cluster.nodes[0].blocked = true;
    await fleet.start([{ clusters: [eu] }]);
    const { cycle } = await fleet.waitsFor('cycle', ({ blocked }) => blocked);
    await fleet.temporal.workflow.getHandle(fleet.id).terminate('by mistake');
    expect(await fleet.ended()).toMatchObject({ phase: 'Failed', message: 'Stopped in Temporal (by mistake)' });
    eu.cluster.nodes[0].blocked = false;
    expect(await eu.ended(cycle)).toMatchObject({ phase: 'Successful' });
  }),
);

test.concurrent(
  'a cluster with no worker is named and awaited, and the others go on',
  onFleet(2, async (fleet, eu, us) => {
    await fleet.start([{ clusters: [eu, us], approve: true }]);
    await fleet.waitsFor('approval');
    await eu.stopWorker();
    await fleet.rollouts.resume(fleet.id);
    const status = await fleet.phasesAre('Pending', 'Done');
    expect(status.message).toBe(`No worker answers for cluster ${eu.name}. It goes on when one is back`);
    await eu.startWorker();
    expect(phasesOf(await fleet.ended())).toEqual(['Done', 'Done']);
  }),
);

test.concurrent(
  'a soak stands still while its cluster has no worker',
  onFleet(2, async (fleet, staging, eu) => {
    await fleet.start([{ clusters: [staging], soak: '1h' }, { clusters: [eu] }]);
    await fleet.waitsFor('soak', ({ until }) => until);
    await staging.stopWorker();
    await fleet.waitsFor('no-worker');
    const stopped = await fleet.waitsFor('soak');
    expect(stopped.until).toBeUndefined();
    const backAt = Date.now();
    await staging.startWorker();
    const { until } = await fleet.waitsFor('soak', (wait) => wait.until);
    expect(Date.parse(until)).toBeGreaterThanOrEqual(backAt + stopped.leftMs);
  }),
);

test.concurrent(
  'a bad manifest or id from the Temporal UI fails the rollout, and says why',
  onFleet(1, async (fleet, eu) => {
    await fleet.start([{ clusters: [eu], soak: '5' }]);
    expect(await fleet.ended()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('5 has no unit') });
    const spec = { request: { nodeGroupName: 'workers' }, stages: [{ name: 'all', clusters: [eu.name] }] };
    const args = [{ apiVersion: 'noderoll.dev/v1', kind: 'Rollout', metadata: { name: 'june' }, spec }];
    const started = fleet.temporal.workflow.execute('rollOut', { workflowId: 'x', taskQueue: ROLLOUT_QUEUE, args });
    await expect(started).rejects.toMatchObject({ cause: { message: expect.stringContaining('id rollout/june') } });
    expect(hasBegun(eu)).toBe(false);
  }),
);
