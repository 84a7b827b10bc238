import { isVoluntary } from '../../model/retirement/causes';
import type { BrokenNodePolicy } from '../../model/broken/policy';
import type { Retirement } from '../retirement/retirement';
import type { Attempt, RetirementStep } from '../retirement/steps/step';
import { observe } from '../runtime/activities';

// A node that goes because it is broken is looked at twice: before its cordon, and again before its termination.

export const confirmBroken: RetirementStep = { atDeadline: 'fails', run: (run, attempt) => step(run, attempt, false) };

export const confirmBrokenAgain: RetirementStep = {
  atDeadline: 'fails',
  run: (run, attempt) => step(run, attempt, true),
};

function step(run: Retirement, attempt: Attempt, isLast: boolean): Promise<void> | undefined {
  const cause = run.requests.find(({ unhealthy }) => unhealthy);
  if (!cause?.unhealthy || attempt.orders.imposed) return undefined;
  // A person who retires this very node is not held up by the brakes of a cycle that wants it too.
  const isNamed = run.requests.some(({ kind, unhealthy }) => kind === 'retire' && !unhealthy);
  const policy = { ...cause.unhealthy, ...(isNamed && { ignoreBrakes: true }) };
  return confirm(run, attempt, { policy, askedAt: cause.startedAt ?? run.state.startedAt, isLast });
}

async function confirm(
  run: Retirement,
  attempt: Attempt,
  { isLast, ...request }: { policy: BrokenNodePolicy; askedAt: number; isLast: boolean },
): Promise<void> {
  const isDraining = run.done.atCordon !== undefined && run.done.broken === 'sick';
  const check = observe('Check that it is broken, and that no brake holds');
  const found = await check.confirmBroken({ ...run.instance, ...request, isDraining });
  run.waits.delete('confirmBroken');
  if (found === 'recovered') {
    const message = `${run.name} no longer needs replacing, and is spared`;
    run.removeCauses(({ cause }) => isVoluntary(cause) && cause.unhealthy !== undefined, {
      outcome: 'spared',
      message,
    });
    run.record({ broken: undefined });
  } else {
    run.record({ broken: found });
    if (!isLast) attempt.dead = found === 'dead';
    if (!attempt.dead || found === 'dead') return;
    // Its kubelet is back, and its pods have to be evicted after all.
    run.startOver();
  }
  attempt.outcome = { is: 'superseded' };
  attempt.over = true;
}
