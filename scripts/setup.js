// Installs packages and builds, each only when it is out of date, so that `npm start` and `npm test` work on a fresh clone.
const { spawnSync } = require('node:child_process');
const { readdirSync, statSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const changed = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(message, ...args) {
  console.error(message);
  const { status } = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function newestSource() {
  const files = require('../tsconfig.json').include.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
  );
  return Math.max(...[...files, 'tsconfig.json', 'package-lock.json'].map(changed));
}

if (changed('node_modules/.package-lock.json') < changed('package-lock.json')) {
  npm('Installing npm packages...', 'ci', '--include=dev', '--ignore-scripts', '--loglevel=error');
}
if (changed('dist/workflow-bundle.js') < newestSource()) npm('Building...', 'run', '--silent', 'build');
