import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR, SECOND } from '../model/runtime/duration';
import { retirementId } from '../model/runtime/ids';
import { sum } from '../model/runtime/lists';
import { type Bench, type Figure, isGrantedEviction, limitsOf, round, warmUp, withBench } from './harness';

const NODES = 4;
/** Long enough for every wait to go idle. */
const LEAD_IN_MS = 45 * SECOND;
/** A whole number of idle heartbeats. */
const WINDOW_MS = 120 * SECOND;

/** What Temporal Cloud would bill, by the server's own count, with the worker's default settings. */
export async function actions(): Promise<Figure[]> {
  // Each has a Temporal of its own, and mostly sleeps.
  return (await Promise.all([blocked(), paused()])).flat();
}

/** A cycle of one node, so that the node bears the cycle's cost too. */
function blocked(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox, noderoll } = bench;
    const id = await startBlockedCycle(bench);
    const rate = await hourlyRate(bench, 'A blocked node');

    const retirement = retirementId('sandbox', (await noderoll.status(id)).nodes[0]?.instanceId ?? '');
    const pausedAt = Date.now();
    await noderoll.pause(id);
    const isPaused = async () => (await noderoll.status(retirement)).message.startsWith('Paused');
    await sandbox.until('the retirement has stopped its drain', isPaused);
    const seconds = (Date.now() - pausedAt) / SECOND;
    await freeBudget(bench);
    await sleep(3 * SECOND);
    if (sandbox.proxy.calls.some(isGrantedEviction)) throw new Error('A paused drain evicted');
    await noderoll.resume(id);
    await bench.secondsOf(id);
    return [rate, limitsOf('with no eviction after it')('A pause of an idle drain takes hold', seconds, 's', 3)];
  });
}

function paused(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const replaced = await costOfReplacing(bench);
    await bench.noderoll.pause(await startBlockedCycle(bench));
    return [await hourlyRate(bench, 'A paused node'), replaced];
  });
}

async function costOfReplacing(bench: Bench): Promise<Figure> {
  const { sandbox, noderoll, temporal } = bench;
  await warmUp(bench);
  await sandbox.addGroup({ name: 'plain', nodes: NODES });
  await sandbox.addDeployment({ name: 'plain', group: 'plain', replicas: 3 * NODES });
  const { total, detail } = await countActions(bench, async () => {
    const { id } = await noderoll.cycle({ groups: ['plain'] });
    await temporal.workflow.getHandle(id).result();
  });
  return limitsOf(`${NODES} nodes, one at a time: ${detail}`)('A node that is replaced', total / NODES, 'actions', 100);
}

async function startBlockedCycle({ sandbox, noderoll }: Bench): Promise<string> {
  const [[node]] = await Promise.all([sandbox.addGroup({ name: 'workers', nodes: 1 }), sandbox.addNamespace('shop')]);
  await sandbox.addDeployment({ namespace: 'shop', name: 'web', on: node?.name });
  await sandbox.addBudget({ namespace: 'shop', name: 'web', minAvailable: 1 });
  const { id } = await noderoll.cycle({ groups: ['workers'] });
  for await (const { nodes } of noderoll.follow(id)) if (nodes.some((each) => each.blocked)) break;
  return id;
}

const freeBudget = ({ sandbox }: Bench) =>
  sandbox.kube.patch('/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web', { spec: { minAvailable: 0 } });

async function hourlyRate(bench: Bench, name: string): Promise<Figure> {
  await sleep(LEAD_IN_MS);
  const { total, detail } = await countActions(bench, () => sleep(WINDOW_MS));
  const limit = limitsOf(`in ${WINDOW_MS / SECOND} s: ${detail}`);
  return limit(name, round((total * HOUR) / WINDOW_MS, 0), 'actions an hour', 300);
}

async function countActions(bench: Bench, during: () => Promise<unknown>) {
  const before = await readActions(bench);
  await during();
  const counts = [...(await readActions(bench))]
    .map(([type, count]) => ({ type, count: count - (before.get(type) ?? 0) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  const detail = counts.map(({ type, count }) => `${count} ${type}`).join(', ') || 'none';
  return { total: sum(counts.map(({ count }) => count)), detail };
}

/** The server's metric `action`, by type. */
async function readActions({ sandbox }: Bench): Promise<Map<string, number>> {
  // The server publishes its counters once a second.
  await sleep(1.5 * SECOND);
  const metrics = await (await fetch(sandbox.temporal.metricsUrl)).text();
  const samples = metrics.matchAll(/^action\{.*action_type="(\w+)".*namespace="default".*\} (\S+)$/gm);
  const counts = new Map<string, number>();
  for (const [, type = '', count] of samples) counts.set(type, (counts.get(type) ?? 0) + Number(count));
  if (counts.size === 0) throw new Error('Temporal has no metric named action');
  return counts;
}
