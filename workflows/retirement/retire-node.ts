import { ApplicationFailure, condition, continueAsNew, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import { isVoluntary } from '../../model/retirement/causes';
import { isPaused } from '../../model/retirement/joined-cause';
import type { Orders } from '../../model/retirement/orders';
import type { InstanceRef } from '../../model/retirement/reports';
import { needsCleanUp } from '../../model/retirement/stage';
import { reasonOf } from '../../model/runtime/text';
import { textOf } from '../../model/status/interventions';
import type { RetirementStatus } from '../../model/status/status';
import { awaitRecovery } from '../gates';
import { act, readSettings } from '../runtime/activities';
import { conditionBy, interruptible, uncancellable } from '../runtime/cancellation';
import { historyIsOverdue } from '../runtime/history';
import { endSatisfied, endTimedOut } from './causes';
import { Reporter } from './reporter';
import { Retirement } from './retirement';
import { emptyNode, restoreNode } from './run-steps';
import { abortRetirement, listen } from './signals';
import { initialState, type RetirementState } from './state';
import { progressOf, statusOf } from './status';
import { awaitInstanceGone, terminate } from './terminate';

/** Far more than the steps need to come back to where they were, so that to continue as new cannot stall them. */
const ENOUGH_EVENTS = 1000;

/**
 * The one way out for a node. Causes join by signal, and it runs for as long as one is left.
 * `carried` is for the workflow itself, when it continues as new.
 */
export async function retireNode(instance: InstanceRef, carried?: RetirementState): Promise<RetirementStatus> {
  return uncancellable(async (onCancel) => {
    const settings = await readSettings();
    const run = new Retirement(instance, settings, carried ?? initialState(workflowInfo().startTime.getTime()));
    listen(run);
    if (run.state.joins === 0 || textOf(instance, 'instanceId') === undefined) {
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
  while (run.causes.length > 0 || needsCleanUp(run.state.stage) || !reporter.caughtUp) {
    const { orders } = run;
    if (run.causes.length > 0 && mustContinueAsNew(run)) await continueRetirement(run, reporter);
    else if (orders) await followOrders(run, orders);
    else if (run.causes.length > 0) await waitWhilePaused(run);
    else if (needsCleanUp(run.state.stage)) await restoreNode(run);
    else await condition(() => reporter.caughtUp || run.causes.length > 0);
  }

  const end = run.endedCauses.at(-1);
  reporter.show(end);
  const status = statusOf(run, end);
  if (status.phase === 'Failed') throw ApplicationFailure.nonRetryable(status.message, 'RetirementFailed', status);
  return status;
}

/** Works toward the orders until they are met, they change, or a cause fails or times out. */
async function followOrders(run: Retirement, orders: Orders): Promise<void> {
  run.beginAttempt();
  try {
    const when = () => run.mustStartOver || mustContinueAsNew(run);
    await interruptible(() => takeOut(run, orders), { when, at: () => run.timesOutAt });
    endTimedOut(run);
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    // With AWS' causes it gets here only if a hook cannot be completed, or the Node not deleted.
    if (run.departure || orders.imposed) run.record({ keepCordon: true });
    if (orders.imposed) run.record({ deregistered: [] });
    run.removeCauses(
      (joined) => !isPaused(joined) && (orders.imposed || isVoluntary(joined.cause) || !run.orders?.imposed),
      { outcome: 'failed', message: reasonOf(error) },
    );
  }
}

async function takeOut(run: Retirement, orders: Orders): Promise<void> {
  const { goal } = orders;
  if (!run.departure) {
    const outcome = await emptyNode(run, orders);
    if (outcome.is === 'superseded') return;
    if (outcome.is === 'out-of-time' && goal !== 'leave') {
      endSatisfied(run, goal, { outcome: 'failed', message: `The deadline came before ${run.name} was empty` });
      return;
    }
    if (goal === 'drain') await awaitRecovery(run);
    endSatisfied(run, 'cordon', { outcome: 'done', message: `${run.name} is cordoned` });
    const drained = `${run.name} is drained, and stays cordoned`;
    if (goal === 'drain') endSatisfied(run, 'drain', { outcome: 'done', message: drained });
    if (goal === 'leave') await terminate(run, orders, outcome);
  }
  if (run.departure) await awaitInstanceGone(run, run.departure);
}

/** Every cause is paused. The node stays as it is. */
async function waitWhilePaused(run: Retirement): Promise<void> {
  const resumed = () => run.orders !== undefined || run.causes.length === 0;
  run.waits.clear();
  run.setPaused(true);
  const fence = () => act('Pause').fenceNode(run.instance, run.nextEpoch());
  await interruptible(fence, { when: resumed }).catch(() => undefined);
  const isOver = () => resumed() || mustContinueAsNew(run);
  while (!(await condition(isOver, 10 * run.settings.livenessIntervalMs))) run.probeLiveness();
  run.setPaused(!resumed() && mustContinueAsNew(run));
}

function mustContinueAsNew(run: Retirement): boolean {
  if (!historyIsOverdue(run.settings)) return false;
  return run.paused || progressOf(run).blocked || workflowInfo().historyLength >= ENOUGH_EVENTS;
}

/** The next run starts the steps over. It returns only if the last cause has ended meanwhile. */
async function continueRetirement(run: Retirement, reporter: Reporter): Promise<void> {
  await conditionBy(() => reporter.caughtUp);
  if (run.causes.length > 0) await continueAsNew<typeof retireNode>(run.instance, run.state);
  run.setPaused(false);
}
