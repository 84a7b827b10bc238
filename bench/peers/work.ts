import type { Sandbox, SandboxNode } from '../../sandbox';
import { sum } from '../../model/runtime/lists';
import { addGroupToCycle, POD_STOP_MS } from '../cycle';
import { timeScaleIn } from '../hooks';
import type { Running } from './contenders';

/** What each contender is given to do, in the group `workers` and the namespace `shop`. */
export interface Work {
  name: string;
  podStopMs: number;
  /** By how many nodes a round shrinks the group. */
  removes: number;
  prepare(running: Running, isKilled: boolean): Promise<Prepared>;
}

export interface Prepared {
  /** How many pods must leave. Halfway is when half of them have been evicted. */
  pods: number;
  /** Does the work once or more, and returns the seconds of each round. */
  run: () => Promise<number[]>;
}

/** aws-node-termination-handler takes only the instances that have this tag. */
const MANAGED = { 'aws-node-termination-handler/managed': 'true' };

export const CYCLE: Work = {
  name: 'A cycle of 12 nodes',
  podStopMs: POD_STOP_MS,
  removes: 0,
  async prepare({ sandbox, cycle }) {
    if (!cycle) throw new Error('This program does not cycle');
    return { pods: (await addGroupToCycle(sandbox)).length, run: async () => [await secondsOf(cycle)] };
  },
};

export const HOOK: Work = {
  name: 'One hook behind a load balancer',
  podStopMs: 4000,
  removes: 1,
  async prepare({ sandbox }, isKilled) {
    // The peers look for work on timers, so one short round says little.
    const nodes = await addHookedNodes(sandbox, isKilled ? 1 : 5);
    await sandbox.addTargetGroup({ name: 'shop', controllerFor: 'workers', protocol: 'HTTP', drainSeconds: 2 });
    const run = async () => {
      const times: number[] = [];
      for (const node of nodes) if (sum(times) < 60) times.push(await timeScaleIn(sandbox, node));
      return times;
    };
    return { pods: nodes.length, run };
  },
};

export const FLOOD: Work = {
  name: '100 hooks at once',
  podStopMs: 2000,
  removes: 100,
  async prepare({ sandbox }) {
    const nodes = await addHookedNodes(sandbox, this.removes);
    const run = async () => [Math.max(...(await Promise.all(nodes.map((node) => timeScaleIn(sandbox, node)))))];
    return { pods: nodes.length, run };
  },
};

export const SPOT: Work = {
  name: 'A spot notice',
  podStopMs: 1000,
  removes: 1,
  async prepare({ sandbox }) {
    const [node] = await addNodes(sandbox, 2);
    if (!node) throw new Error('The group has no node');
    const here = { namespace: 'shop', name: 'web' };
    const pods = await sandbox.addDeployment({ ...here, replicas: 4, on: node.name, startMs: 1000 });
    await sandbox.addBudget({ ...here, maxUnavailable: 1 });
    const isEmpty = () => sandbox.podsOf('shop').every(({ spec }) => spec.nodeName !== node.name);
    const run = async () => {
      sandbox.aws.spotInterruption(node.instanceId, { queue: sandbox.env.NODEROLL_QUEUE_URL });
      const seconds = await secondsOf(() => sandbox.until('the node is empty', isEmpty, { timeoutMs: 150_000 }));
      // The rest of the two minutes would show nothing more.
      await sandbox.scaleIn(node.instanceId);
      return [seconds];
    };
    return { pods: pods.length, run };
  },
};

async function addNodes(sandbox: Sandbox, nodes: number): Promise<SandboxNode[]> {
  await sandbox.addNamespace('shop');
  return sandbox.addGroup({ name: 'workers', nodes, zones: ['us-east-1a'], tags: MANAGED });
}

/** Each has one pod. The hook's timeout is the one that lifecycle-manager's `enroll` gives. */
async function addHookedNodes(sandbox: Sandbox, count: number): Promise<SandboxNode[]> {
  const nodes = await addNodes(sandbox, count);
  await sandbox.addHook('workers', { queueUrl: sandbox.env.NODEROLL_QUEUE_URL, heartbeatSeconds: 300 });
  await Promise.all(nodes.map((node) => sandbox.addPod({ namespace: 'shop', name: node.instanceId, on: node.name })));
  return nodes;
}

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = Date.now();
  await work();
  return (Date.now() - start) / 1000;
}
