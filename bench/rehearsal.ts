import { execFile } from 'node:child_process';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { range } from 'es-toolkit/math/range';
import type { Rehearsal } from '../client';
import { type Sandbox, startSandbox } from '../sandbox';
import { type Figure, MAIN, round } from './harness';

const NODES = 100;
const DAEMON_SETS = 3;
const DEPLOYMENTS = 150;
const REPLICAS = 18;
const PODS = NODES * DAEMON_SETS + DEPLOYMENTS * REPLICAS;

/** The whole of `noderoll rehearse --from`, with the default concurrency, on the snapshot of a sandbox. */
export async function rehearsal(): Promise<Figure[]> {
  const dir = await mkdtemp(join(tmpdir(), 'noderoll-bench-'));
  const file = join(dir, 'snapshot.yaml');
  try {
    const sandbox = await startSandbox({ nodes: NODES, ui: false, plainScores: true });
    const snapshot = await populate(sandbox)
      .then(() => timed(['snapshot', '-o', file], sandbox.env))
      .finally(sandbox.stop);
    const { seconds, stdout } = await timed(['rehearse', 'workers', '--from', file, '--json'], process.env);

    const { copy, progress, outages, pending } = JSON.parse(stdout) as Rehearsal;
    if (copy.pods !== PODS || progress.done !== NODES || outages.length + pending.length > 0)
      throw new Error(`The rehearsal did not do the whole work: ${stdout}`);
    const kilobytes = Math.round((await stat(file)).size / 1024);
    const detail = `${NODES} nodes, ${PODS} pods and ${DEPLOYMENTS} budgets; the snapshot took ${snapshot.seconds} s and ${kilobytes} KB`;
    return [
      { name: 'A rehearsal, from command to report', value: seconds, unit: 's', target: { atMost: 300 }, detail },
    ];
  } finally {
    await rm(dir, { recursive: true });
  }
}

async function timed(args: string[], env: NodeJS.ProcessEnv) {
  const start = Date.now();
  const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...args], { env });
  return { stdout, seconds: round((Date.now() - start) / 1000, 1) };
}

async function populate(sandbox: Sandbox): Promise<void> {
  for (const at of range(DAEMON_SETS)) await sandbox.addDaemonSet({ name: `agent-${at}` });
  for (const at of range(DEPLOYMENTS)) {
    const name = `app-${at}`;
    const spread = { maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'ScheduleAnyway' };
    const spec = {
      containers: [{ name: 'main', image: name, resources: { requests: { cpu: '400m', memory: '1Gi' } } }],
      topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: { app: name } } }],
    };
    await sandbox.addDeployment({ name, replicas: REPLICAS, spec });
    await sandbox.addBudget({ name, maxUnavailable: '25%' });
  }
}
