import { isPaused } from '../../../model/retirement/joined-cause';
import { readClock } from '../../../model/runtime/clock';
import { reasonOf } from '../../../model/runtime/text';
import { act } from '../../runtime/activities';
import type { Retirement } from '../retirement';
import { leavesLoadBalancers } from './load-balancers';
import type { RetirementStep } from './step';

export const cordon: RetirementStep = {
  atDeadline: 'finishes',

  async run(run, attempt) {
    const { orders } = attempt;
    const isFirst = !run.done.atCordon;
    const hasTime = orders.deadline === undefined && !orders.forced && run.requests.length === run.active.length;
    if (isFirst) run.enter('Cordoning');
    run.advance({ is: 'cordoning' });
    const found = await act(`Cordon ${run.name}`).isolateNode({
      ...run.instance,
      epoch: run.nextEpoch(),
      policy: orders.drain,
      leaveBalancers: leavesLoadBalancers(run, orders),
      deferToNode: orders.drain.doNotDisrupt === 'Await' && hasTime && isFirst,
      awaitRegistration: run.instance.nodeName === undefined && run.pendingHooks.length > 0,
    });

    run.instance.nodeName = found.node?.name ?? run.instance.nodeName;
    run.record({ cordonedAt: Date.now() });
    if (!run.done.atCordon?.node) run.record({ atCordon: found });
    if (run.done.deregistered.length === 0) run.record({ deregistered: found.deregistered ?? [] });
    attempt.pods = found.pods;
    attempt.longestGraceMs = found.longestGraceMs;

    // A termination grace period that begins now makes new orders.
    if (startClocks(run) && run.mustStartOver) attempt.over = true;
    else if (found.instanceGone || orders.goal === 'cordon') {
      attempt.outcome = { is: found.instanceGone ? 'instance-gone' : 'cordoned' };
      attempt.over = true;
    }
  },

  undo(run) {
    const { keepCordon } = run.done;
    return act(keepCordon ? `Leave ${run.name} with a plain cordon` : `Uncordon ${run.name}`)
      .restoreNode(run.instance, keepCordon)
      .catch((error: unknown) => run.note(`${run.name} may still be cordoned: ${reasonOf(error)}`));
  },
};

/** Returns whether any cause's timeout had yet to begin. */
function startClocks(run: Retirement): boolean {
  const waiting = run.causes.filter((joined) => joined.cordonedAt === undefined && !isPaused(joined));
  for (const joined of waiting) run.replaceCause({ ...joined, cordonedAt: readClock(joined.clock, Date.now()) });
  return waiting.length > 0;
}
