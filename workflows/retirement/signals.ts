import { setHandler } from '@temporalio/workflow';
import { DEFAULT_FORCE_MS } from '../../model/cycle/request';
import { maintenanceOver } from '../../model/intake/maintenance';
import { amend, type Amendment, join, permitTermination, progress } from '../../model/messages';
import { isAdvice, isVoluntary } from '../../model/retirement/causes';
import { amended } from '../../model/retirement/joined-cause';
import { attributed, durationOf, logIgnored, logIntervention, textOf } from '../../model/status/interventions';
import type { Intervention } from '../../model/status/status';
import { abort, force, pause, resume, set, status } from '../messages';
import { isPatched } from '../runtime/patches';
import { inOrderSent, onSignal } from '../runtime/signals';
import { amendCause, joinCause } from './causes';
import type { Retirement } from './retirement';
import { statusOf } from './status';

export function listen(run: Retirement): void {
  setHandler(status, () => statusOf(run));
  inOrderSent(() => {
    onSignal(join, (cause) => joinCause(run, cause));
    onSignal(amend, (amendment) => {
      // A cycle amends its own cause, and the freeze amends those that a person gave.
      const cause = run.causes.find((each) => each.cause.id === amendment.cause)?.cause;
      if (!cause || !isVoluntary(cause)) return;
      amendCause(run, amendment, cause.kind === 'cycle' ? 'cycle' : 'freeze', 'Withdrawn by its cycle');
    });
    onSignal(maintenanceOver, () => {
      if (!isPatched('maintenanceEnds')) return;
      amendCause(
        run,
        { cause: 'maintenance', withdrawn: true },
        'person',
        'The maintenance is cancelled, or has passed',
      );
    });
    onSignal(permitTermination, (permit) => {
      if (run.active.some(({ id }) => id === permit.cause)) run.advance({ is: 'permitted', permit });
      else run.decline(permit.serial);
    });
    onSignal(progress, ({ activity, ...latest }) => void run.waits.set(activity, latest));

    onSignal(pause, (argument) => obey(run, 'pause', argument, { paused: true }));
    onSignal(resume, (argument) => obey(run, 'resume', argument, { paused: false }));
    onSignal(abort, (argument) => abortRetirement(run, argument));
    onSignal(set, (argument) => {
      const timeoutMs = durationOf(argument, 'timeout');
      obey(run, 'set', argument, { timeoutMs }, `timeout ${textOf(argument, 'timeout') ?? ''}`);
    });
    onSignal(force, (argument) => {
      logIntervention(run.state.interventions, 'force', argument);
      const deadline = Date.now() + (durationOf(argument, 'within', 0) ?? DEFAULT_FORCE_MS);
      for (const joined of run.causes) run.replaceCause(amended(joined, { deadline }, Date.now()));
    });
  });
}

export function abortRetirement(run: Retirement, argument: unknown): void {
  obey(run, 'abort', argument, { withdrawn: true });
}

function whyIgnored(run: Retirement, action: Intervention['action'], { timeoutMs }: Omit<Amendment, 'cause'>) {
  if (action === 'resume') {
    return run.causes.some(({ holds }) => holds.includes('person')) ? undefined : 'no person has paused it';
  }
  if (run.imposed) return `${run.name} can no longer be kept in service`;
  if (run.causes.length === 0) return 'it is ending';
  return action === 'set' && timeoutMs === undefined ? 'no valid timeout' : undefined;
}

/** Logs a person's command, and applies it to every cause that a person may stop. */
function obey(
  run: Retirement,
  action: Intervention['action'],
  argument: unknown,
  change: Omit<Amendment, 'cause'>,
  detail?: string,
): void {
  const { interventions } = run.state;
  const why = whyIgnored(run, action, change);
  const entry = why
    ? logIgnored(interventions, action, argument, why)
    : logIntervention(interventions, action, argument, detail);
  if (run.imposed && action !== 'resume' && isPatched('stoppableNotices')) return;
  for (const { cause } of run.causes) {
    const applies = isVoluntary(cause) || (isAdvice(cause) && isPatched('stoppableNotices'));
    if (applies) amendCause(run, { ...change, cause: cause.id }, 'person', attributed('Aborted', entry));
  }
}
