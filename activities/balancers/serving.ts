import { whyNotServing } from '../../model/balancers/serving';
import type { Group } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import type { Ledger, Spare } from '../../model/cycle/ledger';
import { strategyOf } from '../../model/cycle/strategies';
import { awaiting } from '../../model/status/progress';
import type { WaitReason } from '../../model/status/wait-reasons';
import type { Task } from '../runtime/task';
import { unlessAborted } from '../runtime/time';
import { readPortFacts } from './port-facts';

/** A reading of the load balancer that a replacement waits for is shared for this many polls. */
const SHARED_POLLS = 2;

/** Keeps a replacement that is otherwise ready waiting until it serves in its load balancers. One success is final. */
export async function heldUntilServing(
  task: Task,
  spare: Spare,
  ledger: Ledger,
  group: Group,
  all: Ledger[],
): Promise<Spare> {
  const { instanceId, waitingFor } = spare;
  const hasServed = ledger.spares.some((each) => each.instanceId === instanceId && each.waitingFor === undefined);
  if (waitingFor !== undefined || hasServed || task.settings.deregister === 'off') return spare;
  const [node] = (await task.cluster.nodes.view()).at(instanceId);
  const predecessors = (strategyOf(ledger).changesGroup ? all : [ledger]).flatMap(({ old, vacated }) => [
    ...old,
    ...vacated,
  ]);
  const reason = node && (await awaitedBalancer(task, instanceId, node, group, predecessors));
  return reason ? { ...spare, ...awaiting(reason) } : spare;
}

/**
 * The account is scanned once after the Node's creation. From then on only the first load balancer that the instance
 * does not serve in is read again.
 */
async function awaitedBalancer(
  task: Task,
  instanceId: string,
  node: Node,
  group: Group,
  predecessors: string[],
): Promise<WaitReason | undefined> {
  const { balancers, cluster, fleet, settings } = task;
  const instanceIds = [...predecessors, ...group.members.map((member) => member.instanceId)];
  const notBefore = Math.min(node.createdAt, Date.now());
  const findVpc = async () => (await fleet.machine(instanceId))?.vpcId;
  const scan = balancers.scan({ instanceIds, findVpc, notBefore, types: settings.deregisterTargetTypes });
  const known = new Set(instanceIds);
  const readings = (await unlessAborted(scan, task.signal)).filter(({ targets }) =>
    targets.some((target) => known.has(target.instanceId)),
  );
  if (readings.length === 0) return undefined;

  const ownPods = (await cluster.pods.view()).at(node.name);
  const facts = { ...(await readPortFacts(task, predecessors, notBefore)), group, predecessors, ownPods };
  for (const reading of readings) {
    const isListed = reading.targets.some((target) => target.instanceId === instanceId);
    if (isListed && !whyNotServing(reading, instanceId, facts)) continue;
    const fresh = await balancers.read(reading, Date.now() - SHARED_POLLS * settings.pollIntervalMs);
    const reason = whyNotServing(fresh, instanceId, facts);
    if (reason) return reason;
  }
  return undefined;
}
