import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { findPrograms, MissingProgramsError } from '../../../sandbox/programs';
import { catalog } from '../../../sandbox/programs/catalog';
import { executablesIn } from '../../../sandbox/programs/search';

const platform = { os: process.platform, arch: process.arch === 'x64' ? 'amd64' : process.arch };
const files = new Map();
const mirror = createServer((request, response) => {
  response.statusCode = files.has(request.url) ? 200 : 404;
  response.end(files.get(request.url));
});
let dir;
let env;

beforeAll(() => once(mirror.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => {
  mirror.close();
  mirror.closeAllConnections();
});

beforeEach(() => {
  files.clear();
  dir = mkdtempSync(join(tmpdir(), 'noderoll-programs-'));
  mkdirSync(join(dir, 'path'));
  for (const tool of ['mkdir', 'chmod']) symlinkSync(executablesIn(process.env.PATH, tool)[0], join(dir, 'path', tool));
  env = {
    PATH: join(dir, 'path'),
    NODEROLL_SANDBOX_CACHE: join(dir, 'cache'),
    NODEROLL_SANDBOX_MIRROR: `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`,
  };
});
afterEach(() => rmSync(dir, { recursive: true }));

function script(path, body) {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return join(dir, path);
}

/** Notes its arguments, and installs an etcd in the prefix that they name. */
function fakeConda(name) {
  const body = `echo "$@" >> ${dir}/conda-calls
    while [ "$1" != --prefix ]; do shift; done
    mkdir -p "$2/bin" && echo 'echo installed' > "$2/bin/etcd" && chmod +x "$2/bin/etcd"`;
  script(`path/${name}`, body);
  return () => readFileSync(join(dir, 'conda-calls'), 'utf8').trim().split('\n');
}

function publish(name, contents, digest = createHash('sha256').update(contents).digest('hex')) {
  const { url, checksums, member } = catalog[name].release(platform);
  const list = member ? `${'0'.repeat(64)}  another.tar.gz\n${digest}  ${basename(url)}\n` : digest;
  files.set(url.replace('https:/', ''), contents);
  files.set(checksums.replace('https:/', ''), list);
}

test('the folder in the setting comes before PATH, whatever its version', async () => {
  script('path/etcd', 'echo "etcd Version: 3.5.0"');
  const chosen = script('mine/etcd', 'echo "etcd Version: 9.0.0"');

  const found = await findPrograms(['etcd'], { env: { ...env, NODEROLL_SANDBOX_BIN: join(dir, 'mine') } });

  expect(found).toEqual({ etcd: chosen });
});

test('copies on PATH that are old, broken or dispatchers are passed over', async () => {
  const copies = [
    script('a/kubectl', 'echo "Client Version: v1.29.0"'),
    script('b/kubectl', 'echo "Client Version: v1.34.12-dispatcher"'),
    script('c/kubectl', 'exit 1'),
    script('d/kubectl', 'echo "Client Version: v1.34.1"'),
  ];

  const found = await findPrograms(['kubectl'], { env: { ...env, PATH: copies.map(dirname).join(delimiter) } });

  expect(found.kubectl).toBe(copies[3]);
});

test.each(['micromamba', 'mamba', 'conda'])('%s installs the pinned version once, and says so', async (conda) => {
  const calls = fakeConda(conda);
  const onProgress = jest.fn();

  const first = await findPrograms(['etcd'], { env, onProgress });
  const second = await findPrograms(['etcd'], { env, onProgress });

  expect(second).toEqual(first);
  expect(calls()).toEqual([expect.stringMatching(/--override-channels --channel conda-forge etcd=3\.4\.16$/)]);
  expect(onProgress.mock.calls).toEqual([[`Installing etcd=3.4.16 from conda-forge with ${conda}`]]);
});

test('installations at the same time all end with a whole program', async () => {
  const calls = fakeConda('micromamba');

  const found = await Promise.all([1, 2, 3].map(() => findPrograms(['etcd'], { env })));

  expect(calls()).toHaveLength(3);
  expect(found.map(({ etcd }) => readFileSync(etcd, 'utf8'))).toEqual(Array(3).fill('echo installed\n'));
  expect(readdirSync(join(dir, 'cache')).sort()).toEqual(['etcd-3.4.16', 'installed']);
});

test("when conda fails, the makers' releases are downloaded, bare or in an archive", async () => {
  script('path/conda', 'echo "no such package" >&2; exit 1');
  script('archive/temporal', 'echo temporal');
  publish('temporal', execFileSync('tar', ['-czf', '-', '-C', join(dir, 'archive'), 'temporal']));
  publish('kubectl', '#!/bin/sh\necho kubectl\n');

  const found = await findPrograms(['temporal', 'kubectl'], { env });

  expect(execFileSync(found.temporal).toString()).toBe('temporal\n');
  expect(execFileSync(found.kubectl).toString()).toBe('kubectl\n');
});

test('a download with the wrong checksum is thrown away', async () => {
  publish('kubectl', 'cut short', 'f'.repeat(64));

  await expect(findPrograms(['kubectl'], { env })).rejects.toThrow(/has checksum \w{64}, but f{64} was published/);
  expect(readdirSync(join(dir, 'cache'), { recursive: true })).toEqual(['installed']);
});

test('with no way to install, the error says what to install and how', async () => {
  const error = await findPrograms(['kubectl', 'helm'], { env }).catch((thrown) => thrown);

  expect(error).toBeInstanceOf(MissingProgramsError);
  expect(error.message).toContain('Could not find or install kubectl, helm.');
  expect(error.message).toContain('kubectl.sha256 answered 404');
  expect(error.message).toContain('--channel conda-forge kubernetes-client=1.34.3 kubernetes-helm=4.2.0');
});
