// Run by `npm run check:upgrade`. The tests are the steps of one upgrade, in order.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { hookStage, isBlocked } from '../e2e/intake/stage';
import { checkWith, installNodeGroups, nodeGroup } from '../e2e/schedule/support';
import { useRig } from '../support/rig';
import { CLI } from '../support/workers';

const RELEASED_CLI = join(process.env.RELEASE_DIR, 'dist', 'cli', 'main.js');

// Every worker has only the release's permissions, as it has where nobody updates them.
const rig = useRig({}, { cli: RELEASED_CLI, permissions: 'released' });

/** Runs a command, which has to succeed, and gives the last document that it prints. */
async function run(cli, line) {
  const env = { PATH: process.env.PATH, ...rig.sandbox.env };
  const { stdout } = await promisify(execFile)(process.execPath, [cli, ...line.split(' '), '--json'], { env });
  return JSON.parse(stdout.trimEnd().split('\n').at(-1));
}
const released = (line) => run(RELEASED_CLI, line);
const today = (line) => run(CLI, line);

const cycleOf = ({ name }) => `cycle/sandbox/${name}`;
const survivorsOf = (stage) => stage.nodes.filter(stage.isRunning);
const isPaused = ({ paused }) => paused;

let blocked, paused, hooked, scheduled, later, audit;
const lift = {};

test('the release starts a blocked cycle, a paused one, a hook, a schedule and a freeze', async () => {
  [blocked, paused, hooked, scheduled, later] = await Promise.all([
    ...['blocked', 'paused'].map((name) => rig.stage(name)),
    hookStage(rig, 'hooked'),
    ...['scheduled', 'later'].map((name) => rig.stage(name, { nodes: 1 })),
  ]);
  await installNodeGroups(rig);
  await Promise.all([blocked, paused, hooked].map((stage) => stage.addApp('web')));
  for (const stage of [blocked, paused, hooked]) lift[stage.name] = await stage.block(stage.nodes[0]);
  await rig.sandbox.kube.apply(nodeGroup('scheduled', {}, { fleet: 'main' }));
  audit = await rig.sandbox.audit();

  await released('schedule create main -l fleet=main --every 5s --budget 100%');
  for (const stage of [blocked, paused]) {
    await released(`cycle ${stage.name} --name ${stage.name} --concurrency 1 --no-follow`);
  }
  await hooked.fire(hooked.nodes[0]);
  await Promise.all([blocked, paused].map((stage) => stage.blocked(cycleOf(stage))));
  await hooked.statusOf(hooked.nodes[0], isBlocked);
  await checkWith(rig, 'main', { scheduled: 'current' });

  expect(await released('pause paused --reason upgrade')).toMatchObject({ paused: true });
  await released('freeze --reason upgrade');
  await blocked.statusWhen(cycleOf(blocked), isPaused);
  expect(blocked.isCordoned(blocked.nodes[0])).toBe(true);
});

test("today's command line works against the released worker", async () => {
  expect(await today('status paused')).toMatchObject({ paused: true });
  expect(await today('groups later')).toMatchObject([{ instances: [{ node: later.nodes[0].name }] }]);
  expect((await today('list --running --kind cycle')).map(({ id }) => id).sort()).toEqual(
    [blocked, paused].map(cycleOf),
  );
});

test("today's worker takes over, and the hook finishes while the freeze holds", async () => {
  const old = rig.worker;
  rig.cli = CLI;
  await rig.startWorker();
  expect(await old.kill('SIGTERM')).toBe(0);

  await Promise.all(Object.values(lift).map((each) => each()));
  expect(await hooked.retired(hooked.nodes[0])).toMatchObject({ phase: 'Successful' });
  expect(hooked.completions()).toEqual(['noderoll-terminate CONTINUE']);

  for (const stage of [blocked, paused]) {
    expect(await released(`status ${stage.name}`)).toMatchObject({ paused: true });
    expect(stage.pods('held').map(({ spec }) => spec.nodeName)).toEqual([stage.nodes[0].name]);
  }
});

test('the blocked cycle finishes after the freeze, and the paused one only once it is resumed', async () => {
  expect(await released('unfreeze')).toMatchObject({ before: { reason: 'upgrade' } });
  expect(await blocked.result(cycleOf(blocked))).toMatchObject({ phase: 'Successful' });
  expect(await released('status paused')).toMatchObject({ paused: true });
  expect(paused.isRunning(paused.nodes[0])).toBe(true);

  await released('resume paused');
  expect(await released('status paused --follow')).toMatchObject({ phase: 'Successful' });
  expect([blocked, paused].flatMap(survivorsOf)).toEqual([]);
});

test("the release's schedule replaces a stale node", async () => {
  await rig.sandbox.publishImage('scheduled');
  await scheduled.until('its stale node is gone', () => survivorsOf(scheduled).length === 0);
  await checkWith(rig, 'main', { scheduled: 'current' });

  expect(await released('schedule list')).toMatchObject([{ name: 'main' }]);
  await released('schedule delete main');
});

test("the released command line works against today's worker", async () => {
  expect(await released('plan later')).toMatchObject({ nodes: [{ name: later.nodes[0].name }] });
  expect(await released('cycle later')).toMatchObject({ phase: 'Successful' });
  expect((await released('groups')).map(({ name }) => name)).toContain('later');
  expect(await released('list --running')).toEqual([]);
  expect(await released('repair')).toEqual({ found: [] });
  // It exits with 1 if a check fails.
  expect(await released('doctor')).not.toEqual([]);
  for (const cli of [released, today]) {
    expect((await cli('report blocked')).nodes).toHaveLength(2);
    expect(await cli('status blocked')).toMatchObject({ phase: 'Successful' });
  }
});

test('no history failed to replay, and the audit passes', async () => {
  const failures = [];
  for await (const { workflowId, runId } of rig.temporal.workflow.list()) {
    const { events } = await rig.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    const messages = events.flatMap((event) => event.workflowTaskFailedEventAttributes?.failure?.message ?? []);
    // Temporal also fails a task that ended its workflow just as a signal came, and runs it again.
    failures.push(...messages.filter((text) => !/UnhandledCommand/.test(text)).map((text) => `${workflowId}: ${text}`));
  }
  expect(failures).toEqual([]);
  await audit.assert({ desired: { hooked: 1 } });
});
