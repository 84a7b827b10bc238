import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { until } from '../../../sandbox';
import { CLI } from '../../support/workers';

const NODE = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: 'a', labels: { role: 'workers', 'topology.kubernetes.io/zone': 'us-east-1a' } },
  spec: { providerID: 'aws:///us-east-1a/i-0aaa1111bbbb2222c' },
  status: { allocatable: { cpu: '2', memory: '4Gi', pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
};
const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'app', namespace: 'default' },
  spec: { nodeName: 'a', containers: [{ name: 'main' }] },
  status: { phase: 'Running' },
};

test("Ctrl-C while a rehearsal's sandbox starts leaves no folder behind", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'noderoll-interrupt-'));
  const sandboxes = async () => (await readdir(folder)).filter((name) => name.startsWith('noderoll-sandbox-'));
  const env = { ...process.env, KUBECONFIG: '/dev/null', TMPDIR: folder };
  const child = spawn(process.execPath, [CLI, 'rehearse', 'workers', '--from', '-'], { env });
  const ended = new AbortController();
  const exit = once(child, 'exit').finally(() => ended.abort(new Error('The rehearsal ended early')));
  try {
    child.stdin.end(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [NODE, POD] }));
    await until('the sandbox has its folder', async () => (await sandboxes()).length > 0, { signal: ended.signal });

    child.kill('SIGINT');

    const [code] = await exit;
    expect({ code, left: await sandboxes() }).toEqual({ code: 130, left: [] });
  } finally {
    child.kill('SIGKILL');
    await rm(folder, { recursive: true, force: true });
  }
});
