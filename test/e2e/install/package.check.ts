// Run by `npm run check:install`. It downloads every dependency, and installs what is committed for the git URL.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { findConda } from '../../../sandbox/programs/conda';
import { devDependencies } from '../../../package.json';

const root = join(__dirname, '..', '..', '..');
const scratch = mkdtempSync(join(tmpdir(), 'noderoll-install-'));
const [packed, cloned] = [join(scratch, 'packed'), join(scratch, 'cloned')];

jest.setTimeout(900_000);
afterAll(() => rmSync(scratch, { recursive: true }));

/** Runs a program as a shell of the user's would: `npm run` puts this checkout's programs and settings in the way. */
async function run(cwd, [program, ...args], nodeFolder = dirname(process.execPath)) {
  const own = Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_local_prefix|package|lifecycle)/.test(name),
  );
  const folders = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const env = { ...Object.fromEntries(own), PATH: [nodeFolder, ...folders].join(delimiter) };
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
}

async function install(folder, ...specs) {
  mkdirSync(folder, { recursive: true });
  await run(folder, ['npm', 'install', '--prefix', folder, '--no-audit', ...specs]);
}

const nodeFolderOf = (major) => join(scratch, `node-${major}`, 'bin');

beforeAll(async () => {
  const conda = findConda(process.env);
  if (!conda) throw new Error('Other versions of Node come from conda-forge: install micromamba, mamba or conda');
  for (const major of [22, 24]) {
    const where = ['--prefix', dirname(nodeFolderOf(major)), '--override-channels', '--channel', 'conda-forge'];
    await run(scratch, [conda, 'create', '--yes', '--quiet', ...where, `nodejs=${major}`]);
  }
  const lastLine = async (...command) => (await run(root, command)).trim().split('\n').at(-1);
  await install(packed, join(scratch, await lastLine('npm', 'pack', '--silent', '--pack-destination', scratch)));
  await install(cloned, `git+${pathToFileURL(root)}#${await lastLine('git', 'rev-parse', 'HEAD')}`);
});

test('the library imports, with types, from an ES module and from CommonJS', async () => {
  const program = `
    import { Noderoll, cycleId, type Status } from 'noderoll';
    export const phaseOf = async (noderoll: Noderoll): Promise<Status['phase']> => (await noderoll.status('a')).phase;
    // @ts-expect-error: without real types this would compile.
    export const wrong = (noderoll: Noderoll) => noderoll.status(7);
    console.log(typeof Noderoll.connect, cycleId('prod', 'workers'));`;
  for (const file of ['use.mts', 'use.cts']) writeFileSync(join(packed, file), program);
  await install(packed, ...['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`));

  await run(packed, ['npx', 'tsc', '--strict', '--module', 'nodenext', '--types', 'node', 'use.mts', 'use.cts']);

  for (const file of ['use.mjs', 'use.cjs']) {
    expect(await run(packed, ['node', file])).toBe('function cycle/prod/workers\n');
  }
});

test.each([
  ['a tarball', 'this Node', packed, undefined],
  ['a git URL', 'this Node', cloned, undefined],
  ['a tarball', 'Node 22', packed, 22],
  ['a tarball', 'Node 24', packed, 24],
])('installed from %s into an empty folder, the demo runs on %s', async (_source, _node, folder, major) => {
  const node = major && nodeFolderOf(major);
  expect(await run(folder, ['node', '--version'], node)).toMatch(major ? `v${major}.` : process.version);

  const verdict = await run(folder, [join(folder, 'node_modules/.bin/noderoll'), 'demo', '--json'], node);

  expect(JSON.parse(verdict).ok).toBe(true);
});
