import { ApplicationFailure, sleep, TemporalFailure } from '@temporalio/workflow';
import type { Orders } from '../../model/retirement/orders';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import { waiting } from '../../model/status/progress';
import { interruptible, together, wasCancelled } from '../runtime/cancellation';
import { isPatched } from '../runtime/patches';
import type { Retirement } from './retirement';
import { awaitedBy } from './status';
import { STEPS } from './steps';
import { cordon } from './steps/cordon';
import { leaveLoadBalancersAnyway } from './steps/load-balancers';
import type { Attempt, Outcome, RetirementStep } from './steps/step';

// A step with nothing to do returns no promise, and is not awaited. The order of the commands in recorded histories
// depends on how many times each path awaits.

/** Pods that are deleted to be gone by the deadline get this long for the news to arrive. */
const DEADLINE_MARGIN_MS = 3 * SECOND;
/** A drain gets this long, besides its pods' grace, to begin. */
const DRAIN_START_MS = 5 * SECOND;

const endOf = (deadline: number) => Math.max(deadline, Date.now()) + DEADLINE_MARGIN_MS;

/** Runs the steps. AWS' deadline ends them wherever they are; any other bounds each step as that step asks. */
export async function emptyNode(run: Retirement, orders: Orders): Promise<Outcome> {
  const { deadline, imposed } = orders;
  const endsAll = deadline !== undefined && (imposed || !isPatched('deadlineShortensWaits'));
  let latest: Attempt | undefined;
  const begin = (): Attempt => (latest = { orders, outcome: { is: 'superseded' }, pods: 0, longestGraceMs: 0 });
  const empty = async () => {
    if (!imposed) return runSteps(run, begin(), endsAll ? undefined : deadline);
    const emptying = runStepsUntilDone(run, begin);
    await together(emptying, leaveLoadBalancersAnyway(run, orders));
    return emptying;
  };
  const emptied = await interruptible(empty, { at: endsAll ? endOf(deadline) : undefined });
  return emptied ? emptied.value : outOfTime(run, latest ?? begin());
}

async function runSteps(run: Retirement, attempt: Attempt, deadline?: number): Promise<Outcome> {
  for (const step of STEPS) {
    if (attempt.over) break;
    const running = deadline === undefined ? step.run(run, attempt) : runBy(deadline, step, run, attempt);
    if (running) await running;
  }
  return attempt.outcome;
}

async function runBy(deadline: number, step: RetirementStep, run: Retirement, attempt: Attempt): Promise<void> {
  const isCutAt = async (at: number) => !(await interruptible(async () => step.run(run, attempt), { at }));
  switch (step.atDeadline) {
    case 'finishes':
      return step.run(run, attempt);
    case 'is-shortened':
      if (await isCutAt(deadline - attempt.longestGraceMs - DRAIN_START_MS)) {
        run.note(`${run.name} did not wait for ${step.awaits}, so that its pods had time to stop before the deadline`);
      }
      return;
    case 'ends':
      if (await isCutAt(endOf(deadline))) {
        attempt.outcome = outOfTime(run, attempt);
        attempt.over = attempt.orders.goal !== 'leave';
      }
      return;
    case 'fails':
      if (await isCutAt(Math.max(deadline, Date.now() + run.settings.livenessIntervalMs))) {
        throw ApplicationFailure.nonRetryable(`${run.name} is kept. Its time ran out: ${awaitedBy(run)}`, 'Gate');
      }
  }
}

/** AWS will take the instance either way, so a refusal is tried again until the deadline: somebody may mend it. */
async function runStepsUntilDone(run: Retirement, begin: () => Attempt): Promise<Outcome> {
  for (let pause = 2 * run.settings.pollIntervalMs; ; pause = Math.min(2 * pause, 2 * MINUTE)) {
    try {
      return await runSteps(run, begin());
    } catch (error) {
      if (wasCancelled(error) || !(error instanceof TemporalFailure)) throw error;
      run.waits.set('refusal', waiting({ kind: 'refusal', message: reasonOf(error) }));
      await sleep(pause);
    }
  }
}

function outOfTime(run: Retirement, { orders: { imposed }, outcome, found, outOfLoadBalancers }: Attempt): Outcome {
  // A spot notice gives two minutes, and a target group's default delay is five.
  const isDeregistering = Boolean(found?.length) && !outOfLoadBalancers;
  if (outcome.is === 'empty' && isDeregistering && isPatched('emptyInTime')) {
    run.note(`${run.name} was empty, but the deadline came before it had left its load balancers: ${awaitedBy(run)}`);
    return outcome;
  }
  const message = `The deadline came before ${run.name} was empty: ${awaitedBy(run)}`;
  run.emitEvent('NodeDrainFailed', message);
  run.note(message);
  if (imposed) run.record({ missedDeadline: message });
  return { is: 'out-of-time' };
}

/** No cause is left, and the node is still there: undoes the steps, last first. */
export async function restoreNode(run: Retirement): Promise<void> {
  run.enter('Restoring');
  for (const step of STEPS.toReversed()) {
    // A cause that has joined meanwhile would only cordon the node again.
    if (step === cordon && run.causes.length > 0) return;
    const undoing = step.undo?.(run);
    if (undoing) await undoing;
  }
  if (!run.done.keepCordon) for (const effect of run.done.irreversible) run.note(effect);
  run.advance({ is: 'cleaned-up' });
  run.record({ atCordon: undefined });
}
