import type { Sandbox, SandboxNode } from '../sandbox';
import { type Figure, median, round, tally, warmUp, withBench } from './harness';

/** In half of the rounds the drain takes longer, and in the others the deregistration. */
const ROUNDS = [1, 2, 3, 4].flatMap(() => [
  { drainSeconds: 4, delaySeconds: 1 },
  { drainSeconds: 1, delaySeconds: 4 },
]);
const TERMINATIONS = 50;
const TARGET_GROUPS = 500;
/** How many of those the nodes are in. */
const OWN_TARGET_GROUPS = 10;

/** What a scale-in takes beyond the longer of its drain and its deregistration delay, at the default settings. */
export function hookLatency(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox } = bench;
    await warmUp(bench);
    const name = 'latency';
    const nodes = await addHookedGroup(sandbox, name, ROUNDS.length);
    const rounds = nodes.flatMap((node, at) => ROUNDS.slice(at, at + 1).map((times) => ({ node, ...times })));
    for (const { node, drainSeconds, delaySeconds } of rounds) {
      await sandbox.addPod({ namespace: name, name: node.instanceId, on: node.name, stopMs: drainSeconds * 1000 });
      await sandbox.addTargetGroup({ name: node.instanceId, nodes: [node], drainSeconds: delaySeconds });
    }
    const audit = await sandbox.audit({ groups: [name], namespaces: [name] });

    const extras: number[] = [];
    for (const { node, drainSeconds, delaySeconds } of rounds) {
      extras.push((await timeScaleIn(sandbox, node)) - Math.max(drainSeconds, delaySeconds));
    }
    await awaitNodesDeleted(sandbox, nodes);
    await audit.assert({ desired: { [name]: 0 } });

    return [
      {
        name: 'From notice to completion, beyond drain and deregistration',
        value: round(median(extras)),
        unit: 's at the median',
        target: { atMost: 3 },
        detail: `drain and deregistration taking longer in turn: ${extras.map((each) => round(each, 1)).join(', ')} s`,
      },
    ];
  });
}

/** The calls to Elastic Load Balancing that many terminations at once cost, at the default settings. */
export function balancerCalls(): Promise<Figure[]> {
  return withBench({}, {}, async ({ sandbox }) => {
    const name = 'crowd';
    const nodes = await addHookedGroup(sandbox, name, TERMINATIONS);
    for (let at = 0; at < TARGET_GROUPS; at++) {
      const members = at % (TARGET_GROUPS / OWN_TARGET_GROUPS) === 0 ? nodes : [];
      await sandbox.addTargetGroup({ name: `service-${at}`, nodes: members, drainSeconds: 5 });
    }
    await Promise.all(nodes.map((node) => sandbox.addPod({ namespace: name, name: node.instanceId, on: node.name })));
    const audit = await sandbox.audit({ groups: [name], namespaces: [name] });

    const seconds = Math.max(...(await Promise.all(nodes.map((node) => timeScaleIn(sandbox, node)))));
    await awaitNodesDeleted(sandbox, nodes);
    await audit.assert({ desired: { [name]: 0 } });

    const calls = sandbox.aws.calls.filter(({ service }) => service === 'elb' || service === 'elbv2');
    return [
      {
        name: `${TERMINATIONS} terminations among ${TARGET_GROUPS} target groups`,
        value: calls.length,
        unit: 'ELB calls',
        target: { atMost: 1500 },
        detail: `each node in ${OWN_TARGET_GROUPS} groups, all done in ${round(seconds, 0)} s: ${tally(calls)}`,
      },
    ];
  });
}

export async function addHookedGroup(sandbox: Sandbox, name: string, size: number): Promise<SandboxNode[]> {
  const group = { name, nodes: size, zones: ['us-east-1a'] };
  const [nodes] = await Promise.all([sandbox.addGroup(group), sandbox.addNamespace(name)]);
  await sandbox.addHook(name, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL, heartbeatSeconds: 60 });
  return nodes;
}

/** The seconds from the termination, which fires the hook at once, to the call that completes the hook. */
export async function timeScaleIn({ aws, until, scaleIn }: Sandbox, { instanceId }: SandboxNode): Promise<number> {
  const firedAt = Date.now();
  await scaleIn(instanceId);
  const { time } = await until(
    `the hook of ${instanceId} is completed`,
    () => aws.calls.find((call) => call.action === 'CompleteLifecycleAction' && call.params.InstanceId === instanceId),
    { timeoutMs: 600_000, intervalMs: 200 },
  );
  return (Date.parse(time) - firedAt) / 1000;
}

async function awaitNodesDeleted({ cluster, until }: Sandbox, nodes: SandboxNode[]): Promise<void> {
  await until('the Nodes are deleted', () => nodes.every(({ name }) => !cluster.nodes.get(name)));
}
