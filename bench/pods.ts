import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { runCycleCommand } from './cycle';
import { type Figure, isGrantedEviction, limitsOf, round, warmUp, withBench } from './harness';
import { peakMegabytes } from './usage';

const PODS = 20_000;
const REPLICAS = 100;
const PODS_PER_NODE = 100;
/** With its managed fields and its status, a pod of this many variables has over 15 KB. */
const env = Array.from({ length: 92 }, (_, at) => ({ name: `SETTING_NUMBER_${at}`, value: 'x'.repeat(40) }));

/** A worker that starts in a cluster of many large pods, and a cycle of one of its nodes. */
export function manyPods(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox } = bench;
    await bench.worker.kill();
    const [node] = await sandbox.addGroup({ name: 'workers', nodes: PODS / PODS_PER_NODE });
    for (let app = 0; app < PODS / REPLICAS; app++) {
      const name = `app-${app}`;
      const spec = { containers: [{ name: 'main', image: name, env }] };
      await sandbox.addDeployment({ name, group: 'workers', replicas: REPLICAS, spec });
      await sandbox.addBudget({ name, maxUnavailable: '10%' });
    }
    const [sample] = sandbox.podsOf('default', 'app-0');
    const raw = await sandbox.kube.get(`/api/v1/namespaces/default/pods/${sample?.metadata.name ?? ''}`);

    const launchedAt = Date.now();
    const worker = await bench.startWorker();
    const readySeconds = (Date.now() - launchedAt) / 1000;
    await warmUp(bench);
    const audit = await sandbox.audit({ groups: ['workers'] });
    const calls = sandbox.proxy.calls.length;

    const start = Date.now();
    await runCycleCommand(sandbox, '--nodes', node?.name ?? '');

    await audit.assert();
    const eviction = sandbox.proxy.calls.slice(calls).find(isGrantedEviction);
    const limit = limitsOf(
      `${PODS} pods of ${round(JSON.stringify(raw).length / 1000, 1)} KB; the worker was ready after ${round(readySeconds, 0)} s`,
    );
    return [
      limit("The worker's peak memory among many pods", peakMegabytes(worker.pid), 'MB', chartLimitMegabytes()),
      limit('From `cycle` to its first eviction', (Date.parse(eviction?.time ?? '') - start) / 1000, 's', 5),
    ];
  });
}

function chartLimitMegabytes(): number {
  const text = readFileSync(join(__dirname, '..', '..', 'deploy', 'values.yaml'), 'utf8');
  const { resources } = parse(text) as { resources: { limits: { memory: `${number}Gi` } } };
  return parseFloat(resources.limits.memory) * 1024;
}
