import { ApplicationFailure, condition, sleep, TemporalFailure } from '@temporalio/workflow';
import { isPaused, isVoluntary, type Orders } from '../model/causes';
import { MINUTE, SECOND } from '../model/duration';
import { textOf } from '../model/interventions';
import type { InstanceRef } from '../model/reports';
import type { RetirementStatus } from '../model/status';
import { reasonOf } from '../model/text';
import { act, readSettings } from './activities';
import { awaitEtcdMembers, leaveEtcdGate } from './etcd/gate';
import { interruptible, together, uncancellable, wasCancelled } from './flow';
import { type Emptiness, emptyNode, leaveLoadBalancersAnyway } from './retirement/empty';
import { release, seeOff } from './retirement/release';
import { Reporter } from './retirement/reporter';
import { Retirement } from './retirement/retirement';
import { abortRetirement, listen } from './retirement/signals';
import { progressOf, statusOf } from './retirement/status';

/** Pods that are deleted to be gone by the deadline get this long for the news to arrive. */
const DEADLINE_MARGIN_MS = 3 * SECOND;

/** The one way out for a node. Causes join by signal, and it runs for as long as one is left. */
export async function retireNode(instance: InstanceRef): Promise<RetirementStatus> {
  return uncancellable(async (onCancel) => {
    const run = new Retirement(instance, await readSettings());
    listen(run);
    if (run.causes.length + run.farewells.length === 0 || textOf(instance, 'instanceId') === undefined) {
      const mend = 'Run `noderoll retire NODE`, or start the workflow startRetirement.';
      throw ApplicationFailure.nonRetryable(`retireNode is not started directly. ${mend}`, 'InvalidRequest');
    }
    onCancel(() => abortRetirement(run, { reason: 'cancelled in Temporal' }));
    return serveCauses(run);
  });
}

async function serveCauses(run: Retirement): Promise<RetirementStatus> {
  const reporter = new Reporter(run);
  void reporter.keepReporting();

  // Causes are checked again after every await: one may join at any moment, also while the node is being restored.
  while (run.causes.length > 0 || run.marked || !reporter.idle) {
    const { orders } = run;
    if (orders) await pursue(run, orders);
    else if (run.causes.length > 0) await hold(run);
    else if (run.marked) await restore(run);
    else await condition(() => reporter.idle || run.causes.length > 0);
  }

  const end = run.farewells.at(-1);
  reporter.show(end);
  const status = statusOf(run, end);
  if (status.phase === 'Failed') throw ApplicationFailure.nonRetryable(status.message, 'RetirementFailed', status);
  return status;
}

/** Works toward the orders until they are met, they change, or a voluntary cause fails or times out. */
async function pursue(run: Retirement, orders: Orders): Promise<void> {
  run.pursued = run.agenda;
  try {
    await interruptible(() => takeOut(run, orders), { when: () => run.hasOtherOrders, at: run.timesOutAt });
    run.expire(progressOf(run).waitingFor);
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    // With AWS' causes it gets here only if the instance cannot be let go, or its Node not deleted.
    run.keepCordon ||= run.taken !== undefined || orders.imposed;
    if (orders.imposed) run.deregistered = [];
    run.end(
      (held) => !isPaused(held) && (orders.imposed || isVoluntary(held) || !run.orders?.imposed),
      'failed',
      reasonOf(error),
    );
  }
}

async function takeOut(run: Retirement, orders: Orders): Promise<void> {
  if (!run.taken) {
    const emptiness = await emptyInTime(run, orders);
    if (emptiness.is === 'superseded') return;
    if (emptiness.is === 'out-of-time' && orders.goal !== 'leave') {
      run.reach(orders.goal, `The deadline came before ${run.name} was empty`, 'failed');
      return;
    }
    if (orders.goal === 'drain') await awaitEtcdMembers(run);
    run.reach('cordon', `${run.name} is cordoned`);
    if (orders.goal === 'drain') run.reach('drain', `${run.name} is drained, and stays cordoned`);
    if (orders.goal === 'leave') await release(run, orders, emptiness);
  }
  if (run.taken) await seeOff(run, run.taken);
}

async function emptyInTime(run: Retirement, orders: Orders): Promise<Emptiness> {
  const at = orders.deadline === undefined ? undefined : Math.max(orders.deadline, Date.now()) + DEADLINE_MARGIN_MS;
  const empty = async () => {
    if (!orders.imposed) return emptyNode(run, orders);
    const emptying = insist(run, orders);
    await together(emptying, leaveLoadBalancersAnyway(run, orders));
    return emptying;
  };
  const emptied = await interruptible(empty, { at });
  if (emptied) return emptied.value;

  const message = `The deadline came before ${run.name} was empty: ${progressOf(run).waitingFor.join('; ') || run.step}`;
  run.announce('NodeDrainFailed', message);
  run.note(message);
  if (orders.imposed) run.failure = message;
  return { is: 'out-of-time' };
}

/** AWS will take the instance either way, so a refusal is tried again until the deadline: somebody may mend it. */
async function insist(run: Retirement, orders: Orders): Promise<Emptiness> {
  for (let pause = 2 * run.settings.pollIntervalMs; ; pause = Math.min(2 * pause, 2 * MINUTE)) {
    try {
      return await emptyNode(run, orders);
    } catch (error) {
      if (wasCancelled(error) || !(error instanceof TemporalFailure)) throw error;
      run.waits.set('refusal', { waitingFor: [reasonOf(error)], blocked: true });
      await sleep(pause);
    }
  }
}

/** Every cause is paused. The node stays as it is. */
async function hold(run: Retirement): Promise<void> {
  const resumed = () => run.orders !== undefined || run.causes.length === 0;
  run.waits.clear();
  run.holding = true;
  await interruptible(() => act('Pause').fenceNode(run.instance, run.nextEpoch()), { when: resumed }).catch(
    () => undefined,
  );
  while (!(await condition(resumed, 10 * run.settings.livenessIntervalMs))) run.rollCalls += 1;
  run.holding = false;
}

/** No cause is left, and the node is still there: undoes what was done to it. */
async function restore(run: Retirement): Promise<void> {
  const orNote = (what: string) => (error: unknown) => run.note(`${what}: ${reasonOf(error)}`);
  run.enter('Restoring');
  if (run.deregistered.length > 0 && !run.taken) {
    await act('Register with load balancers again')
      .registerTargets(run.instance.instanceId, run.deregistered.splice(0))
      .catch(orNote(`${run.name} is still out of its load balancers`));
    run.registeredAgainAt = Date.now();
  }
  if (run.causes.length > 0) return;
  await act(run.keepCordon ? `Leave ${run.name} with a plain cordon` : `Uncordon ${run.name}`)
    .restoreNode(run.instance, run.keepCordon)
    .catch(orNote(`${run.name} may still be cordoned`));
  await leaveEtcdGate(run);
  if (!run.keepCordon) for (const effect of run.irreversible) run.note(effect);
  run.marked = false;
  run.stock = undefined;
}
