import { setHandler } from '@temporalio/workflow';
import { type HeldCause, isVoluntary, type VoluntaryCause } from '../../model/causes';
import { setPaused } from '../../model/clock';
import { attributed, durationOf, logIntervention } from '../../model/interventions';
import { earliest } from '../../model/lists';
import { amend, type Amendment, join, progress, release } from '../../model/messages';
import { DEFAULT_FORCE_MS } from '../../model/request';
import { onSignal } from '../handlers';
import { abort, force, pause, resume, set, status } from '../messages';
import type { Retirement } from './retirement';
import { statusOf } from './status';

type Change = Omit<Amendment, 'cause'>;

/** A cycle amends its own cause. A person's signal goes to every voluntary cause; none goes to AWS'. */
export function listen(run: Retirement): void {
  const amendAll = (change: Change, message?: string) => {
    for (const held of run.causes.filter(isVoluntary)) apply(run, held, change, message);
  };
  setHandler(status, () => statusOf(run));
  onSignal(join, (cause) => run.join(cause));
  onSignal(amend, ({ cause, ...change }) => {
    const held = run.causes.filter(isVoluntary).find((each) => each.cause.id === cause);
    if (held) apply(run, held, change, 'Withdrawn by its cycle');
  });
  onSignal(release, (leave) => {
    if (run.step === 'Drained' && run.active.some(({ cause }) => cause.id === leave.cause)) run.leave = leave;
    else run.answered = leave.serial;
  });
  onSignal(progress, ({ activity, ...latest }) => void run.waits.set(activity, latest));

  onSignal(pause, (argument) => {
    logIntervention(run.interventions, 'pause', argument);
    amendAll({ paused: true });
  });
  onSignal(resume, (argument) => {
    logIntervention(run.interventions, 'resume', argument);
    amendAll({ paused: false });
  });
  onSignal(abort, (argument) => abortRetirement(run, argument));
  onSignal(set, (argument) => {
    const timeoutMs = durationOf(argument, 'timeout');
    logIntervention(run.interventions, 'set', argument, timeoutMs ? `timeout ${argument.timeout ?? ''}` : 'ignored');
    amendAll({ timeoutMs });
  });
  onSignal(force, (argument) => {
    logIntervention(run.interventions, 'force', argument);
    const deadline = Date.now() + (durationOf(argument, 'within', 0) ?? DEFAULT_FORCE_MS);
    for (const held of run.causes) held.forcedDeadline = earliest([held.forcedDeadline, deadline]);
  });
}

export function abortRetirement(run: Retirement, argument: unknown): void {
  const message = attributed('Aborted', logIntervention(run.interventions, 'abort', argument));
  for (const held of run.causes.filter(isVoluntary)) apply(run, held, { withdrawn: true }, message);
}

function apply(run: Retirement, held: HeldCause<VoluntaryCause>, change: Change, message = ''): void {
  if (run.taken) return;
  // Whether the instance can still be kept depends on how the call under way ends.
  if (run.terminating) return void run.deferred.push(() => apply(run, held, change, message));
  if (change.paused !== undefined) held.clock = setPaused(held.clock, change.paused, Date.now());
  if (change.timeoutMs !== undefined) held.cause = { ...held.cause, timeoutMs: change.timeoutMs };
  held.forcedDeadline = earliest([held.forcedDeadline, change.deadline]);
  if (change.withdrawn) run.end((each) => each === held, 'withdrawn', message);
}
