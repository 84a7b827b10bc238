// Builds the release from git, and runs test/upgrade against it.
//   --release-dir DIR   keep the release's build in DIR, and use the one that is there
//   --aws PROFILE       how the sandbox's AWS behaves, as for `noderoll sandbox`
const { execFileSync, spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join, resolve } = require('node:path');
const { parseArgs } = require('node:util');

/** Version 0.1.0. */
const RELEASE = '817ad73';
const root = join(__dirname, '..');

function build(dir) {
  console.error(`Building ${RELEASE} in ${dir}...`);
  mkdirSync(dir, { recursive: true });
  const input = execFileSync('git', ['archive', RELEASE], { cwd: root, maxBuffer: Infinity });
  execFileSync('tar', ['-x'], { cwd: dir, input });
  execFileSync(process.execPath, [join('scripts', 'setup.js')], { cwd: dir, stdio: 'inherit' });
}

const { values } = parseArgs({ options: { 'release-dir': { type: 'string' }, aws: { type: 'string' } } });
if (![undefined, 'fast', 'slow'].includes(values.aws)) {
  console.error(`--aws is fast or slow, not ${values.aws}`);
  process.exit(2);
}
const kept = values['release-dir'];
const dir = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), 'noderoll-release-'));
try {
  if (!existsSync(join(dir, 'dist', 'workflow-bundle.js'))) build(dir);
  const jest = [require.resolve('jest/bin/jest'), '--runInBand', '--verbose', '--testMatch', '**/upgrade/*.check.ts'];
  const env = { ...process.env, RELEASE_DIR: dir, SANDBOX_AWS: values.aws };
  process.exitCode = spawnSync(process.execPath, jest, { cwd: root, env, stdio: 'inherit' }).status ?? 1;
} finally {
  if (!kept) rmSync(dir, { recursive: true });
}
