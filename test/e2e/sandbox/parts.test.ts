import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ModuleKind, transpileModule } from 'typescript';
import { claimDirectory } from '../../../sandbox/directory';
import { readUserData, writeUserData } from '../../../sandbox/kubelets/user-data';
import { Informer } from '../../../sandbox/kubernetes/informer';
import { freePort } from '../../../sandbox/processes/ports';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { loadScenario } from '../../../sandbox/scenario';
import { until } from '../../../sandbox/until';

let dir;
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'noderoll-parts-'));
});
afterEach(() => rmSync(dir, { recursive: true }));

function file(name, contents) {
  writeFileSync(join(dir, name), contents);
  return join(dir, name);
}

describe('the supervisor', () => {
  const isListening = (port) =>
    new Promise((resolve) => {
      const socket = connect(port, '127.0.0.1').on('error', () => resolve(false));
      socket.on('connect', () => resolve(socket.destroy().destroyed));
    });

  test('a program that exits while starting is reported with the end of its log', async () => {
    const supervisor = new Supervisor(dir);
    const args = ['-c', 'echo no such flag; exit 1'];
    const server = supervisor.server({ name: 'broken', program: '/bin/sh', args, isReady: async () => false });

    await expect(server.start()).rejects.toThrow(/broken .* exited while starting.*\nno such flag/);
    await supervisor.close();
  });

  test('children end when their parent is killed outright', async () => {
    const compile = (source, name) => {
      const text = readFileSync(join(__dirname, '../../../sandbox', source), 'utf8').replace('../until', './until');
      file(name, transpileModule(text, { compilerOptions: { module: ModuleKind.CommonJS } }).outputText);
    };
    compile('until.ts', 'until.js');
    compile('processes/supervisor.ts', 'supervisor.js');
    const port = await freePort();
    const listener = file('child.js', `require('net').createServer().listen(${port}, '127.0.0.1')`);
    const spec = JSON.stringify({ name: 'child', program: process.execPath, args: [listener] });
    const main = file('parent.js', `new (require('./supervisor').Supervisor)(__dirname).server(${spec}).start()`);
    const parent = spawn(process.execPath, [main], { stdio: 'ignore' });
    await until('the child listens', () => isListening(port));

    parent.kill('SIGKILL');
    await once(parent, 'exit');

    await expect(until('the child has gone', async () => !(await isListening(port)))).resolves.toBe(true);
  });
});

describe('the directory', () => {
  test('is refused while in use, and cleared of the last run alone afterwards', async () => {
    file('notes', 'mine');
    const first = await claimDirectory(dir);
    await first.writeEnv({ PLAIN: 'http://127.0.0.1:1/a', ODD: "it's here" });
    expect(readFileSync(join(dir, 'env'), 'utf8')).toBe(
      `export PLAIN=http://127.0.0.1:1/a\nexport ODD='it'\\''s here'\n`,
    );
    await expect(claimDirectory(dir)).rejects.toThrow(`in use by the sandbox in process ${process.pid}`);

    await first.release();
    await claimDirectory(dir);

    expect(existsSync(join(dir, 'env'))).toBe(false);
    expect(readFileSync(join(dir, 'notes'), 'utf8')).toBe('mine');
  });
});

describe('a scenario', () => {
  test.each([
    ['groups: [{name: web, nodes: 2, size: 3}]', /Unrecognized key: "size"/],
    ['groups: [{name: web, nodes: 2, max: 1}]', /nodes must be between min and max/],
    ['groups: [{name: web, nodes: 1}, {name: web, nodes: 1}]', /two groups have the same name/],
    ['groups: [{name: web, nodes: 1, taints: [gpu]}]', /key\[=value\]:Effect[^]*groups\[0\]\.taints\[0\]/],
    ['manifests: [{kind: Pod, metadata: {name: a}}]', /manifests\[0\]\.apiVersion/],
    ['groups: [', /cannot be read/],
  ])('is refused for %s', async (yaml, reason) => {
    await expect(loadScenario(file('scenario.yaml', yaml))).rejects.toThrow(reason);
  });

  test('in the manual is valid', async () => {
    const [, yaml] = /```yaml\n([^]*?)```/.exec(readFileSync(join(__dirname, '../../../docs/sandbox.md'), 'utf8'));

    expect((await loadScenario(file('scenario.yaml', yaml))).groups).toHaveLength(2);
  });
});

test('user data reads back as it was written', () => {
  const bootstrap = {
    labels: { role: 'web', 'example.com/empty': '' },
    taints: ['cni=absent:NoSchedule'],
    nodeName: 'web-{id}',
    registerMs: Infinity,
    untaintMs: 0,
  };

  expect(readUserData(writeUserData(bootstrap))).toEqual(bootstrap);
});

test('a watch whose version has expired lists again, and reports what it missed', async () => {
  const object = (name, uid, resourceVersion) => ({ metadata: { name, uid, resourceVersion } });
  const lists = [
    { metadata: { resourceVersion: '3' }, items: [object('same', 'a', '1'), object('reborn', 'b', '2')] },
    { metadata: { resourceVersion: '9' }, items: [object('same', 'a', '1'), object('reborn', 'c', '8')] },
  ];
  const informer = new Informer({
    list: async () => lists.shift(),
    async *events(version) {
      if (version === '3') yield { type: 'ERROR' };
    },
  });
  await informer.start();
  const changes = [];
  informer.onChange(({ object, gone }) => changes.push([object.metadata.uid, gone]));

  await until('it has listed again', () => changes.length > 0);
  informer.stop();

  expect(changes).toEqual([
    ['b', true],
    ['c', false],
  ]);
});

test('a wait that runs out names what it waited for, and the last error', async () => {
  const waiting = until('pigs fly', () => Promise.reject(new Error('no wings')), { timeoutMs: 50 });

  await expect(waiting).rejects.toThrow('Gave up after 0.05s waiting until pigs fly: no wings');
});
