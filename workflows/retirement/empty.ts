import { setHandler } from '@temporalio/workflow';
import type { Drain } from '../../activities/drain';
import type { Registration } from '../../model/aws';
import { isVoluntary, type Orders } from '../../model/causes';
import { MINUTE } from '../../model/duration';
import type { NodeEvent } from '../../model/events';
import { unique } from '../../model/lists';
import { slotGranted } from '../../model/messages';
import { reasonOf, some } from '../../model/text';
import { act, observe } from '../activities';
import { passEtcdGate } from '../etcd/gate';
import { conditionBy, handBack, together, wasCancelled } from '../flow';
import type { Retirement } from './retirement';

/** What a queued hook keeps in hand besides its pods' grace: the default deregistration delay, and a minute. */
const RESERVE_MS = 6 * MINUTE;

export type Emptiness =
  | { is: 'empty'; drain: Drain }
  /** There is nothing left to protect, or no way to. */
  | { is: 'instance-gone' | 'unreachable' }
  | { is: 'cordoned' | 'superseded' | 'out-of-time' };

/** Everything that comes before letting the instance go. Each step is safe to repeat, and quick once done. */
export async function emptyNode(run: Retirement, orders: Orders): Promise<Emptiness> {
  await passEtcdGate(run, orders);
  const stock = await isolate(run, orders);
  if (stock.instanceGone) return { is: 'instance-gone' };
  if (orders.goal === 'cordon') return { is: 'cordoned' };

  await runPreTerminationChecks(run, orders);
  let emptiness: Emptiness = { is: 'superseded' };
  const drainInSlot = () => withSlot(run, orders, stock, async () => void (emptiness = await drain(run, orders)));
  run.enter('Draining');
  if (run.settings.deregister === 'before' && orders.imposed) {
    // AWS will not wait, so a deregistration that is slow or refused must not use up the drain's time.
    let left = false;
    const leaving = leaveLoadBalancers(run, orders).finally(() => (left = true));
    await together(leaving, conditionBy(() => left, latestStartOf(orders, stock)).then(drainInSlot));
  } else if (run.settings.deregister === 'before') {
    await leaveLoadBalancers(run, orders);
    await drainInSlot();
  } else {
    await together(drainInSlot(), leaveLoadBalancers(run, orders));
  }
  await waitForVolumes(run, emptiness);
  // A drain can take hours, in which another member may have died.
  await passEtcdGate(run, orders);
  return emptiness;
}

async function isolate(run: Retirement, orders: Orders) {
  if (!run.stock) run.enter('Cordoning');
  run.marked = true;
  const stock = await act(`Cordon ${run.name}`).isolateNode({
    ...run.instance,
    epoch: run.nextEpoch(),
    policy: orders.drain,
    leaveBalancers: leavesBalancers(run, orders),
    deferToNode:
      orders.drain.doNotDisrupt === 'Await' &&
      orders.deadline === undefined &&
      run.active.every(isVoluntary) &&
      !run.stock,
    awaitRegistration: run.instance.nodeName === undefined && run.pendingHooks.length > 0,
  });
  run.cordonedAt = Date.now();
  run.instance.nodeName = stock.node?.name ?? run.instance.nodeName;
  if (!run.stock?.node) run.stock = stock;
  if (run.deregistered.length === 0) run.deregistered = [...(stock.deregistered ?? [])];
  return stock;
}

const leavesBalancers = (run: Retirement, { goal }: Orders) => goal === 'leave' && run.settings.deregister !== 'off';

async function runPreTerminationChecks(run: Retirement, orders: Orders): Promise<void> {
  const node = run.stock?.node;
  if (!node || orders.imposed) return;
  for (const { cause } of run.active.filter(isVoluntary)) {
    for (const [index, check] of cause.checks.entries()) {
      const key = `${cause.id}/${run.instance.instanceId}/${index}`;
      if (run.checked.has(key)) continue;
      run.enter('Checking');
      if (!run.triggered.has(key)) {
        run.irreversible.add(`A pre-termination trigger was sent for ${run.name}`);
        await act(`Send pre-termination trigger ${index + 1}`).sendTrigger(check, node, key);
        run.triggered.add(key);
      }
      await observe(`Wait for pre-termination check ${index + 1}`).awaitHealthCheck(check.healthCheck, node);
      run.checked.add(key);
    }
  }
}

const latestStartOf = ({ deadline = 0 }: Orders, { longestGraceMs } = { longestGraceMs: 0 }) =>
  deadline - longestGraceMs - RESERVE_MS;

/** Only hooks queue, and only until their latest safe start. A cycle has its own window, and spot has no time. */
async function withSlot(
  run: Retirement,
  orders: Orders,
  stock: { pods: number; longestGraceMs: number },
  work: () => Promise<void>,
): Promise<void> {
  const latestStart = latestStartOf(orders, stock);
  const onlyHooks = run.active.every(({ cause }) => cause.kind === 'hook');
  if (!onlyHooks || stock.pods === 0 || Date.now() >= latestStart) return work();

  let granted = false;
  setHandler(slotGranted, () => void (granted = true));
  try {
    await act('Queue for a drain slot').queueForSlot();
    const waitingFor = [`one of ${run.settings.maxDrainConcurrency} drain slots`];
    run.waits.set('slot', { step: 'Queued', waitingFor, blocked: false });
    await conditionBy(() => granted, latestStart);
    run.waits.delete('slot');
    await work();
  } finally {
    await handBack(run.settings, 'slot');
  }
}

async function drain(run: Retirement, orders: Orders): Promise<Emptiness> {
  const job: Drain = {
    ...run.instance,
    epoch: run.epoch,
    policy: orders.drain,
    tolerant: run.stock?.tolerant ?? [],
    deleteBy: orders.forced || run.settings.deleteBeforeDeadline ? orders.deadline : undefined,
  };
  if (job.nodeName === undefined) return { is: 'empty', drain: job };
  const { labelsToRemove } = job.policy;
  if (labelsToRemove.length > 0)
    run.irreversible.add(`Pods evicted from ${run.name} lost their labels ${some(labelsToRemove)}`);

  const result = await announcing(run, ['NodeDrain'], act(`Drain ${run.name}`).drainNode(job, orders.imposed));
  run.waits.delete('drainNode');
  if (result.outcome === 'unreachable') run.note(`${run.name} was unreachable, so its pods could not be shut down`);
  if (result.outcome !== 'empty') return { is: result.outcome };
  if (result.abandoned.length > 0) run.note(`${some(result.abandoned)} never finished shutting down on ${run.name}`);
  run.announce('NodeDrainSucceeded', 'Every pod that had to leave has left');
  return { is: 'empty', drain: job };
}

/**
 * Deregistration waits for the cordon, whose labels keep controllers from undoing it. If the cluster does not take the
 * cordon in time, it goes ahead without: AWS is about to take the instance, connections and all.
 */
export async function leaveLoadBalancersAnyway(run: Retirement, orders: Orders): Promise<void> {
  const at = Math.max(latestStartOf(orders), Date.now() + run.settings.settleMs);
  if (await conditionBy(() => run.stock !== undefined, at)) return;
  await leaveLoadBalancers(run, orders).catch((error: unknown) => {
    if (wasCancelled(error)) throw error;
    run.note(`${run.name} could not leave its load balancers: ${reasonOf(error)}`);
  });
}

async function leaveLoadBalancers(run: Retirement, orders: Orders): Promise<void> {
  if (!leavesBalancers(run, orders)) return;
  const { instanceId } = run.instance;
  const found = await announcing(
    run,
    ['TargetDeregister'],
    observe('Find load balancer targets').findTargets(instanceId, run.leavingSince),
  );
  if (found.length === 0) return;

  const known = new Set(run.deregistered.map((place) => JSON.stringify(place)));
  run.deregistered.push(
    ...found.flatMap(({ place, draining }) => (draining || known.has(JSON.stringify(place)) ? [] : place)),
  );
  const kinds = unique(found.map(({ place }) => eventKindOf(place)));
  await announcing(
    run,
    kinds,
    act('Deregister, and let connections drain').deregisterTargets(instanceId, found, !orders.imposed),
  );
  run.waits.delete('deregisterTargets');
  for (const kind of kinds) run.announce(`${kind}Succeeded`, 'Deregistered, and its connections have drained');
}

const eventKindOf = ({ type }: Registration) => (type === 'target-group' ? 'TargetDeregister' : 'InstanceDeregister');

async function waitForVolumes(run: Retirement, emptiness: Emptiness): Promise<void> {
  const { nodeName } = run.instance;
  if (emptiness.is !== 'empty' || nodeName === undefined) return;
  const attached = await observe('Wait for volumes to detach').waitForVolumes(nodeName);
  if (attached.length > 0) run.note(`Volume ${some(attached)} was still attached to ${run.name} at the time limit`);
}

type EventKind<Reason = NodeEvent['reason']> = Reason extends `${infer Kind}Succeeded` ? Kind : never;

export async function announcing<T>(run: Retirement, kinds: EventKind[], work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!wasCancelled(error)) for (const kind of kinds) run.announce(`${kind}Failed`, reasonOf(error));
    throw error;
  }
}
