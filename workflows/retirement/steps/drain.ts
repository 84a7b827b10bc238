import { setHandler } from '@temporalio/workflow';
import type { Drain } from '../../../activities/retirement/drain';
import { slotGranted } from '../../../model/messages';
import { latestStartOf, type Orders } from '../../../model/retirement/orders';
import { some } from '../../../model/runtime/text';
import { waiting } from '../../../model/status/progress';
import { releaseLocks } from '../../coordinator/locks';
import { act } from '../../runtime/activities';
import { conditionBy, together } from '../../runtime/cancellation';
import type { Retirement } from '../retirement';
import { deregistersFirst, leaveLoadBalancers } from './load-balancers';
import { withFailureEvent, type Attempt, type Outcome, type RetirementStep } from './step';

/** Evicts the pods and, unless it has done so first, takes the node out of its load balancers meanwhile. */
export const drain: RetirementStep = {
  atDeadline: 'ends',

  run(run, attempt) {
    const { orders, longestGraceMs } = attempt;
    if (attempt.dead) attempt.outcome = { is: 'dead' };
    const evict = () =>
      attempt.dead
        ? Promise.resolve()
        : inDrainSlot(run, attempt, async () => void (attempt.outcome = await evictPods(run, orders)));
    if (attempt.outOfLoadBalancers) return evict();
    run.enter('Draining');
    if (!deregistersFirst(run, attempt) || !orders.imposed) return together(evict(), leaveLoadBalancers(run, attempt));

    // AWS will not wait, so a deregistration that is slow or refused must not use up the drain's time.
    let left = false;
    const leaving = leaveLoadBalancers(run, attempt).finally(() => (left = true));
    const mayEvict = () => left || !deregistersFirst(run, attempt);
    return together(leaving, conditionBy(mayEvict, latestStartOf(orders, longestGraceMs)).then(evict));
  },
};

/** Only hooks queue, and only until their latest safe start. A cycle has its own window, and spot has no time. */
async function inDrainSlot(run: Retirement, attempt: Attempt, work: () => Promise<void>): Promise<void> {
  const latestStart = latestStartOf(attempt.orders, attempt.longestGraceMs);
  const onlyHooks = run.active.every(({ kind }) => kind === 'hook');
  if (!onlyHooks || attempt.pods === 0 || Date.now() >= latestStart) return work();

  let granted = false;
  setHandler(slotGranted, () => void (granted = true));
  try {
    await act('Queue for a drain slot').queueForSlot();
    const slots = run.settings.maxDrainConcurrency;
    run.waits.set('slot', { step: 'Queued', ...waiting({ kind: 'drain-slot', slots }) });
    await conditionBy(() => granted, latestStart);
    run.waits.delete('slot');
    await work();
  } finally {
    await releaseLocks(run.settings, 'slot');
  }
}

async function evictPods(run: Retirement, orders: Orders): Promise<Outcome> {
  const job: Drain = {
    ...run.instance,
    epoch: run.epoch,
    policy: orders.drain,
    tolerant: run.done.atCordon?.tolerant ?? [],
    keepsMachine: orders.goal === 'drain',
    deleteBy: orders.forced || run.settings.deleteBeforeDeadline ? orders.deadline : undefined,
    deadline: orders.deadline,
  };
  if (job.nodeName === undefined) return { is: 'empty', drain: job };
  const { labelsToRemove } = job.policy;
  if (labelsToRemove.length > 0) {
    run.recordOne('irreversible', `Pods evicted from ${run.name} lost their labels ${some(labelsToRemove)}`);
  }

  const result = await withFailureEvent(run, ['NodeDrain'], act(`Drain ${run.name}`).drainNode(job, orders.imposed));
  run.waits.delete('drainNode');
  if (result.outcome === 'unreachable') run.note(`${run.name} was unreachable, so its pods could not be shut down`);
  if (result.outcome !== 'empty') return { is: result.outcome };
  if (result.abandoned.length > 0) run.note(`${some(result.abandoned)} never finished shutting down on ${run.name}`);
  if (result.cutShort) run.note(`${some(result.cutShort)} left for the deadline, before a successor was available`);
  run.emitEvent('NodeDrainSucceeded', 'Every pod that had to leave has left');
  return { is: 'empty', drain: job };
}
