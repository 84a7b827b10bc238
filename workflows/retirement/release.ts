import { CancellationScope, condition } from '@temporalio/workflow';
import { isVoluntary, type Orders } from '../../model/causes';
import { formatDuration } from '../../model/duration';
import { INTERRUPTION_SLACK_MS } from '../../model/interruptions';
import { act, observe } from '../activities';
import { awaitEtcdMembers } from '../etcd/gate';
import { announcing, type Emptiness } from './empty';
import type { Retirement } from './retirement';

/** Lets the instance go. If the node has gained a pod or other orders meanwhile, `run.taken` stays unset. */
export async function release(run: Retirement, orders: Orders, emptiness: Emptiness): Promise<void> {
  const drained = emptiness.is === 'empty' ? emptiness.drain : undefined;
  const result = emptiness.is === 'out-of-time' ? run.settings.failedDrainResult : 'CONTINUE';
  if (orders.imposed || emptiness.is === 'instance-gone') {
    if (await completeHooks(run, result, drained)) run.taken = { at: Date.now(), sizeEffect: 'kept', result };
    return;
  }
  try {
    const shrink = await decideShrink(run);
    // The cancellation for an abort or a pause may be a step behind, and nothing can cancel what follows.
    if (run.hasOtherOrders) return;
    run.terminating = true;
    const effect = await CancellationScope.nonCancellable(() =>
      act(`Terminate ${run.instance.instanceId}`).terminateInstance({ ...run.instance, shrink, drained }),
    );
    if (effect !== 'not-empty') run.taken = { at: Date.now(), sizeEffect: effect, result: 'CONTINUE' };
    if (effect === 'unclear') run.note(`Whether terminating ${run.name} lowered desired capacity is not certain`);
  } finally {
    run.enter(run.taken ? 'Terminating' : 'Draining');
    run.terminating = false;
    run.answered = run.leave?.serial ?? run.answered;
    run.leave = undefined;
    for (const amendment of run.deferred.splice(0)) amendment();
  }
}

/** A cycle decides from its ledger, at the last moment. */
async function decideShrink(run: Retirement): Promise<boolean> {
  const causes = run.active.filter(isVoluntary).map(({ cause }) => cause);
  if (!causes.some(({ kind }) => kind === 'cycle')) return causes.some(({ shrink }) => shrink);
  run.enter('Drained');
  await condition(() => run.leave !== undefined);
  return run.leave?.shrink ?? false;
}

type CompleteArguments = Parameters<ReturnType<typeof act>['completeHooks']>[0];

async function completeHooks(
  run: Retirement,
  result: CompleteArguments['result'],
  drained?: CompleteArguments['drained'],
) {
  const pending = run.pendingHooks;
  if (pending.length === 0) return true;
  const hooks = pending.map(({ hook }) => hook);
  const outcome = await act(`Complete the lifecycle hook with ${result}`).completeHooks({ hooks, result, drained });
  if (outcome === 'not-empty') return false;
  for (const { id, hook } of pending) {
    run.completedHooks.add(id);
    run.announce(
      run.failure ? 'LifecycleHookFailed' : 'LifecycleHookProcessed',
      `Completed ${hook.name} with ${result}`,
    );
  }
  return true;
}

/** Completes the hooks that the termination fires, waits for the instance to leave, and deletes its Node. */
export async function seeOff(run: Retirement, taken: NonNullable<Retirement['taken']>): Promise<void> {
  run.enter('Terminating');
  await completeHooks(run, taken.result);

  const causes = run.causes.map(({ cause }) => cause);
  const merelyWarned = run.completedHooks.size === 0 && run.orders?.imposed === true;
  const until = merelyWarned
    ? (run.orders.deadline ?? taken.at) + INTERRUPTION_SLACK_MS
    : taken.at + run.settings.leaveTimeoutMs;
  const toWarmPool = causes.some((cause) => cause.kind === 'hook' && cause.toWarmPool);
  const departure = await observe('Wait for the instance to leave').waitUntilGone({
    ...run.instance,
    until,
    toWarmPool,
  });

  if (departure === 'left') {
    const deleted = await announcing(run, ['NodeDelete'], act(`Delete Node ${run.name}`).deleteNode(run.instance));
    if (deleted) run.announce('NodeDeleteSucceeded', 'The instance has left');
    await awaitEtcdMembers(run);
    run.marked = false;
    // For a cycle the node is gone all the same, even if AWS' deadline cut its drain short.
    run.end(({ cause }) => cause.kind === 'cycle', 'done', `${run.name} is retired`);
    run.end(() => true, run.failure ? 'failed' : 'done', run.failure ?? `${run.name} is retired`);
  } else if (departure === 'returned' || merelyWarned) {
    run.taken = undefined;
    run.completedHooks.clear();
    run.end((held) => !isVoluntary(held), 'done', `${run.name} is back in service`);
  } else {
    run.keepCordon = true;
    const message = `${run.name} has not left ${formatDuration(Date.now() - taken.at)} after its release, and stays cordoned`;
    run.end(() => true, 'failed', message);
  }
}
