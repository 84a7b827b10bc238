import { CancellationScope, condition } from '@temporalio/workflow';
import type { Drain } from '../../activities/retirement/drain';
import { INTERRUPTION_SLACK_MS } from '../../model/intake/interruptions';
import { isVoluntary } from '../../model/retirement/causes';
import type { Orders } from '../../model/retirement/orders';
import type { SizeEffect } from '../../model/retirement/reports';
import { type Departure, permitOf } from '../../model/retirement/stage';
import { formatDuration } from '../../model/runtime/duration';
import type { HookResult } from '../../model/settings';
import { awaitRecovery } from '../gates';
import { act, observe } from '../runtime/activities';
import type { Retirement } from './retirement';
import { withFailureEvent, type Outcome } from './steps/step';
import { optionalTime } from '../../model/status/status';
import { leaveForInspection, releaseWhenOff } from '../broken/departure';

/**
 * Terminates the instance or, where AWS is taking it, completes its hooks. If the node has gained a pod or other orders
 * meanwhile, `run.departure` stays unset.
 */
export async function terminate(run: Retirement, orders: Orders, outcome: Outcome): Promise<void> {
  const drained = outcome.is === 'empty' ? outcome.drain : undefined;
  const depart = (sizeEffect: SizeEffect, result: HookResult) =>
    run.advance({ is: 'departed', departure: { at: Date.now(), sizeEffect, result } });
  if (orders.imposed || outcome.is === 'instance-gone') {
    const result = outcome.is === 'out-of-time' ? run.settings.failedDrainResult : 'CONTINUE';
    if (await completeHooks(run, result, drained)) depart('kept', result);
    return;
  }
  try {
    const shrink = await decideShrink(run);
    // The cancellation for an abort or a pause may be a step behind, and nothing can cancel what follows.
    if (run.mustStartOver) return;
    run.advance({ is: 'termination-sent' });
    const { instanceId } = run.instance;
    const job = { ...run.instance, shrink, drained, ...(outcome.is === 'dead' && { dead: true }) };
    const keepMs = run.requests.find(({ keepInstanceMs }) => keepInstanceMs)?.keepInstanceMs;
    const until = optionalTime(keepMs && Date.now() + keepMs);
    const effect = await CancellationScope.nonCancellable(() =>
      until
        ? act(`Detach ${instanceId} for inspection`).detachToKeep({ ...job, until })
        : act(`Terminate ${instanceId}`).terminateInstance(job),
    );
    if (effect !== 'not-empty') {
      run.record({ keptUntil: until });
      depart(effect, 'CONTINUE');
    }
    if (effect === 'unclear') run.note(`Whether terminating ${run.name} lowered desired capacity is not certain`);
  } finally {
    run.advance({ is: 'kept' });
    run.enter(run.departure ? 'Terminating' : 'Draining');
    for (const command of run.deferred.splice(0)) command();
  }
}

/** A cycle decides from its ledger, at the last moment. */
async function decideShrink(run: Retirement): Promise<boolean> {
  if (!run.requests.some(({ kind }) => kind === 'cycle')) return run.requests.some(({ shrink }) => shrink);
  run.advance({ is: 'emptied' });
  run.enter('Drained');
  await condition(() => permitOf(run.state.stage) !== undefined);
  return permitOf(run.state.stage)?.shrink ?? false;
}

/** Returns false if the node turned out not to be empty. */
async function completeHooks(run: Retirement, result: HookResult, drained?: Drain): Promise<boolean> {
  const pending = run.pendingHooks;
  if (pending.length === 0) return true;
  const hooks = pending.map(({ hook }) => hook);
  const outcome = await act(`Complete the lifecycle hook with ${result}`).completeHooks({ hooks, result, drained });
  if (outcome === 'not-empty') return false;
  for (const { id, hook } of pending) {
    run.recordOne('hooksCompleted', id);
    const reason = run.done.missedDeadline ? 'LifecycleHookFailed' : 'LifecycleHookProcessed';
    run.emitEvent(reason, `Completed ${hook.name} with ${result}`);
  }
  return true;
}

/** Completes the hooks that the termination fires, waits for the instance to leave, and deletes its Node. */
export async function awaitInstanceGone(run: Retirement, { at, result }: Departure): Promise<void> {
  run.enter('Terminating');
  await completeHooks(run, result);
  if (run.done.keptUntil && (await leaveForInspection(run, run.done.keptUntil))) {
    await awaitRecovery(run);
    run.advance({ is: 'cleaned-up' });
    run.removeCauses(() => true, { outcome: 'done', message: `${run.name} is retired, and its instance is kept` });
    return;
  }

  const onlyWarned = run.done.hooksCompleted.length === 0 && run.orders?.imposed === true;
  const until = onlyWarned ? (run.orders.deadline ?? at) + INTERRUPTION_SLACK_MS : at + run.settings.leaveTimeoutMs;
  const toWarmPool = run.causes.some(({ cause }) => cause.kind === 'hook' && cause.toWarmPool);
  const fate = await observe('Wait for the instance to leave').waitUntilGone({ ...run.instance, until, toWarmPool });

  if (fate === 'left') {
    if (run.done.broken) await releaseWhenOff(run);
    const deleted = await withFailureEvent(
      run,
      ['NodeDelete'],
      act(`Delete Node ${run.name}`).deleteNode(run.instance),
    );
    if (deleted) run.emitEvent('NodeDeleteSucceeded', 'The instance has left');
    await awaitRecovery(run);
    run.advance({ is: 'cleaned-up' });
    const { missedDeadline } = run.done;
    const retired = { outcome: 'done', message: `${run.name} is retired` } as const;
    // For a cycle the node is gone all the same, even if AWS' deadline cut its drain short.
    run.removeCauses(({ cause }) => cause.kind === 'cycle', retired);
    run.removeCauses(() => true, missedDeadline ? { outcome: 'failed', message: missedDeadline } : retired);
  } else if (fate === 'returned' || onlyWarned) {
    run.advance({ is: 'returned' });
    run.record({ hooksCompleted: [] });
    const message = `${run.name} is back in service`;
    run.removeCauses(({ cause }) => !isVoluntary(cause), { outcome: 'done', message });
  } else {
    run.record({ keepCordon: true });
    const message = `${run.name} has not left after ${formatDuration(Date.now() - at)}, and stays cordoned`;
    run.removeCauses(() => true, { outcome: 'failed', message });
  }
}
