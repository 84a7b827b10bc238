import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findPrograms, isReady, startSandbox, until, type Sandbox } from '../../../sandbox';
import { SANDBOX_PROGRAMS } from '../../../sandbox/programs';
import { auditCases } from './audit.cases';
import { controllerCases } from './controllers.cases';
import { kubeletCases } from './kubelets.cases';
import { proxyCases } from './proxy.cases';
import { stage } from './stage';

let sandbox: Sandbox;

// The first run on a machine installs the programs.
beforeAll(() => findPrograms(SANDBOX_PROGRAMS, { onProgress: (line) => process.stderr.write(`${line}\n`) }), 900_000);
beforeAll(async () => {
  const manifests = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'prices', namespace: 'shop' }, data: { tea: '2' } },
  ];
  sandbox = await startSandbox({ nodes: 3, scenario: { manifests } });
});
afterAll(() => sandbox?.stop());

/** Runs one of the sandbox's programs with nothing set but what `DIR/env` exports. */
async function run(program, ...args) {
  const script = ['-c', '. "$HOME/env" && exec "$@"', 'sh', sandbox.programs[program], ...args];
  return (await promisify(execFile)('/bin/sh', script, { env: { HOME: sandbox.dir } })).stdout;
}

describe('a new sandbox', () => {
  test('holds the group, its nodes in three zones, and an empty queue', () => {
    expect(sandbox.aws.groups()).toMatchObject([
      { name: 'workers', min: 0, max: 3, desired: 3, tags: { 'kubernetes.io/cluster/sandbox': 'owned' } },
    ]);
    expect(
      sandbox
        .nodesOf('workers')
        .map(({ zone }) => zone)
        .sort(),
    ).toEqual(sandbox.aws.zones);
    expect(sandbox.aws.messages(sandbox.env.NODEROLL_QUEUE_URL)).toEqual([]);
    expect(readFileSync(join(sandbox.dir, 'aws-calls.jsonl'), 'utf8')).toBe('');
  });

  test("serves kubectl, with the scenario's manifests applied", async () => {
    expect((await run('kubectl', 'get', 'nodes', '-l', 'role=workers')).match(/ Ready /g)).toHaveLength(3);
    expect(await run('kubectl', 'get', '-n', 'shop', 'configmap/prices', '-o', 'jsonpath={.data.tea}')).toBe('2');
  });

  test("serves Temporal's UI", async () => {
    expect(await (await fetch(sandbox.temporal.uiUrl)).text()).toContain('<html');
  });
});

describe('kubelets', () => kubeletCases(() => sandbox));
describe('the proxy', () => proxyCases(() => sandbox));
describe('the audit', () => auditCases(() => sandbox));
describe('the controllers', () => controllerCases(() => sandbox));

describe('outages', () => {
  test('Temporal comes back with its workflows', async () => {
    await run('temporal', 'workflow', 'start', '--type=any', '--task-queue=none', '--workflow-id=kept');

    await sandbox.temporal.stop();
    await expect(fetch(sandbox.temporal.uiUrl)).rejects.toThrow();
    await sandbox.temporal.start();

    expect(await run('temporal', 'workflow', 'signal', '--workflow-id=kept', '--name=hello')).toContain('succeeded');
  });

  test('an instance that boots while the API server is away joins afterwards, and runs pods', async () => {
    const { name, here, autoscaling } = await stage(sandbox, { nodes: 0, max: 1 });

    await sandbox.apiServer.stop();
    await autoscaling('SetDesiredCapacity', { DesiredCapacity: 1 });
    await until('it has booted', () => sandbox.aws.group(name).instances[0]?.state === 'running');
    await sandbox.apiServer.start();

    expect((await sandbox.addDeployment({ ...here, name: 'web' })).map(isReady)).toEqual([true]);
  });

  test('after a stop nothing answers, and the temporary folder has gone', async () => {
    const urls = [sandbox.temporal.uiUrl, sandbox.aws.endpoint, sandbox.proxy.url, sandbox.kube.access.url];

    await sandbox.stop();

    const causes = await Promise.all(urls.map((url) => fetch(url).catch((error) => error.cause.code)));
    expect(causes).toEqual(Array(4).fill('ECONNREFUSED'));
    expect(existsSync(sandbox.dir)).toBe(false);
  });
});
