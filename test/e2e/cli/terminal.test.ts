import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { useRig } from '../../support/rig';
import { CLI } from '../../support/workers';
import { invoke } from '../../unit/cli/fixtures';

const rig = useRig();

/** Starts the built executable with its output piped. */
function start(line: string, nodeFlags: string[] = []) {
  const child = spawn(process.execPath, [...nodeFlags, CLI, ...line.split(' ')], { env: rig.sandbox.env });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (output.stdout += data));
  child.stderr.on('data', (data) => (output.stderr += data));
  const done = once(child, 'close').then(([code]) => ({ code, ...output }));
  const prints = (pattern: RegExp) => rig.sandbox.until(`it prints ${pattern}`, () => pattern.exec(output.stdout));
  return { child, done, prints };
}

const noderoll = (line: string) => start(line).done;

async function json(line: string, code = 0) {
  const result = await noderoll(`${line} --json`);
  expect(result).toMatchObject({ code });
  return JSON.parse(result.stdout);
}

test.concurrent('a blocked cycle is foreseen, and the command that it prints unsticks it', async () => {
  const stage = await rig.stage('stuck', { nodes: 1 });
  const [node] = stage.nodes;
  await stage.block(node);
  const audit = await stage.audit();

  expect(await noderoll('plan stuck')).toMatchObject({ code: 1, stdout: expect.stringMatching(/Blocker: .*held/) });
  expect(await noderoll('cycle stuck --strict')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Not started/),
  });
  const cycle = start('cycle stuck');
  const [, force] = await cycle.prints(/noderoll (force \S+ \S+ --reason WHY)/);
  expect(await noderoll(`${force} --within 1s`)).toMatchObject({ code: 0 });

  const { code, stdout } = await cycle.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/force .* by .+@.+: WHY/);
  expect(stdout).toMatch(/Successful, 1\/1 node.*\n$/);
  expect(stdout).not.toContain('\x1b');
  expect(await json('list --kind cycle --group stuck')).toHaveLength(1);
  await audit.assert({ budgetsBroken: ['held'] });
});

test.concurrent('Ctrl-C leaves a cycle running, to be paused, changed, resumed and aborted by name', async () => {
  const stage = await rig.stage('steered', { nodes: 1 });
  await stage.block(stage.nodes[0]);
  const audit = await stage.audit();

  const cycle = start('cycle steered --name roll');
  await cycle.prints(/Draining/);
  cycle.child.kill('SIGINT');
  const comeBack = expect.stringContaining('noderoll status cycle/sandbox/roll --follow');
  expect(await cycle.done).toMatchObject({ code: 130, stdout: comeBack });

  expect(await json('pause roll --reason lunch')).toMatchObject({ paused: true });
  expect(await noderoll('skip roll nobody')).toMatchObject({ code: 2, stderr: expect.stringContaining('no node') });
  await json('set roll --timeout 5h');
  await json('resume roll');
  expect(await json('abort roll')).toMatchObject({
    phase: 'Aborted',
    interventions: [{ action: 'pause', reason: 'lunch' }, { action: 'set' }, { action: 'resume' }, { action: 'abort' }],
  });
  expect(await noderoll('status roll --follow')).toMatchObject({ code: 1 });
  await audit.assert();
});

test.concurrent('a node is drained only on a yes, retired, and then found by its name', async () => {
  const stage = await rig.stage('single');
  const [node] = stage.nodes;
  await stage.addApp('web', { on: node.name });
  const audit = await stage.audit();

  const declined = await invoke(['drain', node.name], { env: rig.sandbox.env, answer: false });
  expect(declined).toMatchObject({ code: 1, questions: [expect.stringMatching(/1 node .* in cluster sandbox/)] });
  expect(await noderoll(`status ${node.instanceId}`)).toMatchObject({ code: 2 });
  expect(await noderoll('drain nobody')).toMatchObject({ code: 2, stderr: expect.stringContaining('nobody') });

  expect(await json(`drain ${node.name}`)).toMatchObject({ phase: 'Successful' });
  await stage.until('it is cordoned', () => stage.isCordoned(node));
  const { id } = await json(`retire ${node.instanceId} --shrink --no-follow`);
  await stage.result(id);
  expect(await json(`status ${node.name}`)).toMatchObject({ id, phase: 'Successful' });
  await audit.assert({ desired: { single: 1 } });
});

test.concurrent.each(['--help', 'list'])('%s loads no worker, Kubernetes client or sandbox', async (line) => {
  const tell = 'process.on("exit", () => console.error(Object.keys(require.cache).join()))';
  const { code, stderr } = await start(line, ['-e', `${tell}; require(process.argv[1])`]).done;
  expect(code).toBe(0);
  expect(stderr).toContain('commander');
  expect(stderr).not.toMatch(/@temporalio\/worker|@kubernetes|@aws-sdk|dist\/(worker|sandbox)\//);
});
