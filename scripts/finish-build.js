// Runs after tsc: bundles the workflows, so that no worker has to run webpack, and makes the CLI executable.
const { chmodSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');

const dist = join(__dirname, '..', 'dist');

chmodSync(join(dist, 'cli', 'main.js'), 0o755);
bundleWorkflowCode({ workflowsPath: join(dist, 'workflows', 'index.js'), logger: new DefaultLogger('WARN') }).then(
  ({ code }) => writeFileSync(join(dist, 'workflow-bundle.js'), code),
);
