// Runs after tsc: bundles the workflows, so that no worker has to run webpack, and makes the CLI executable.
const { chmodSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');

const dist = join(__dirname, '..', 'dist');

chmodSync(join(dist, 'cli', 'main.js'), 0o755);
async function bundle(entry, name, preloadModules = []) {
  const workflowsPath = join(dist, 'workflows', entry);
  const workflowInterceptorModules = [join(dist, 'workflows', 'runtime', 'query-guard.js')];
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    workflowInterceptorModules,
    preloadModules,
    // Webpack would drop the preloading of a package that says it has no side effects.
    webpackConfigHook: (config) => ({ ...config, optimization: { ...config.optimization, sideEffects: false } }),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync(join(dist, name), code);
}

// fflate builds 200 KB of constant tables as it loads. Preloaded, it does so once, and not for each cached workflow.
bundle('rollout/index.js', 'rollout-bundle.js').then(() => bundle('index.js', 'workflow-bundle.js', ['fflate']));
