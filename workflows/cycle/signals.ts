import { setHandler } from '@temporalio/workflow';
import { formatDuration } from '../../model/runtime/duration';
import { attributed, durationOf, fieldOf, logIgnored, logIntervention, textOf } from '../../model/status/interventions';
import { rollbackId } from '../../model/runtime/ids';
import { earliest } from '../../model/runtime/lists';
import { nodeFinder } from '../../model/runtime/names';
import { freezeChanged, holdForRollout, progress, report } from '../../model/messages';
import type { NodeReport } from '../../model/retirement/reports';
import { DEFAULT_FORCE_MS, isAmount } from '../../model/cycle/request';
import { fittingProgress } from '../../model/cycle/payload-limits';
import { failedGateOf, overrideGate, resumeAfterGate } from '../gates/health';
import { approveStep } from '../gates/steps';
import { rememberWorkloads, stopAwaitingWorkloads } from '../gates/workloads';
import { isPatched } from '../runtime/patches';
import { inOrderSent, onSignal } from '../runtime/signals';
import { abort, force, override, pause, resume, set, skip, status } from '../messages';
import type { Cycle } from './cycle';
import type { Target } from './state';
import { statusOf } from './status';

/** Handlers only record what is wanted. The main loop and the steering act on it. */
export function listen(cycle: Cycle): void {
  setHandler(status, () => statusOf(cycle));
  inOrderSent(() => setHandlers(cycle));
}

function setHandlers(cycle: Cycle): void {
  const { state } = cycle;
  const log = logIntervention.bind(undefined, state.interventions);
  const ignore = logIgnored.bind(undefined, state.interventions);

  onSignal(report, (latest) => takeReport(cycle, latest));
  onSignal(progress, (latest) => {
    cycle.progress = latest;
    cycle.revision += 1;
  });
  onSignal(pause, (argument) => {
    if (state.ending) ignore('pause', argument, 'the cycle is ending');
    else log('pause', argument);
    cycle.setHold('person', true);
  });
  onSignal(resume, (argument) => {
    if (failedGateOf(cycle) && !state.ending) return resumeAfterGate(cycle, argument);
    const entry = state.holds.some((owner) => owner !== 'freeze' && owner !== 'rollout')
      ? log('resume', argument)
      : ignore('resume', argument, whyNotResumed(cycle));
    approveStep(cycle, entry);
    state.templateChange = undefined;
    cycle.setHold('gate', false);
    cycle.setHold('person', false);
  });
  onSignal(override, (argument) => overrideGate(cycle, argument));
  onSignal(freezeChanged, (freeze) => cycle.setFreeze(freeze ?? null));
  onSignal(holdForRollout, (argument) => {
    if (state.ending || !isPatched('rolloutHolds')) return;
    const held = fieldOf(argument, 'held') === true;
    log(held ? 'pause' : 'resume', argument);
    cycle.setHold('rollout', held);
  });
  onSignal(abort, (argument) => abortCycle(cycle, argument));
  onSignal(set, (argument) => {
    const asked = fieldOf(argument, 'concurrency');
    const concurrency = isAmount(asked) ? asked : undefined;
    const nodeMs = durationOf(argument, 'timeout');
    const changes = [concurrency && `concurrency ${concurrency}`, nodeMs && `timeout ${formatDuration(nodeMs)}`];
    if (changes.some(Boolean)) log('set', argument, changes.filter(Boolean).join(', '));
    else ignore('set', argument, 'no valid concurrency or timeout');
    cycle.changeRequest({ concurrency, nodeMs });
    cycle.wake();
  });
  onSignal(skip, (argument) => {
    const target = targetNamed(cycle, argument);
    const applies = target && (target.state.is === 'waiting' || isInWindow(cycle, target));
    const problem = target ? `${target.name} is ${target.state.is} already` : 'no such node';
    const why = attributed('Skipped', applies ? log('skip', argument, target.name) : ignore('skip', argument, problem));
    if (target?.state.is === 'waiting') target.state = { is: 'skipped', why };
    if (target?.state.is === 'retiring') target.state.skipped = why;
    if (target) stopAwaitingWorkloads(cycle, target.instanceId, why);
    cycle.wake();
  });
  onSignal(force, (argument) => {
    const target = targetNamed(cycle, argument);
    const entry =
      target && isInWindow(cycle, target)
        ? log('force', argument, target.name)
        : ignore('force', argument, 'no such node is being retired');
    const why = attributed('Forced', entry);
    const deadline = Date.now() + (durationOf(argument, 'within', 0) ?? DEFAULT_FORCE_MS);
    if (target?.state.is === 'retiring') target.state.deadline = earliest([target.state.deadline, deadline]);
    if (target) stopAwaitingWorkloads(cycle, target.instanceId, why);
    cycle.wake();
  });
}

function whyNotResumed({ state: { holds } }: Cycle): string {
  if (holds.includes('freeze')) return 'the cluster is frozen';
  return holds.includes('rollout') ? 'its rollout holds it' : 'the cycle is not paused';
}

export function abortCycle(cycle: Cycle, argument: unknown): void {
  const { ending, interventions } = cycle.state;
  const entry = ending
    ? logIgnored(interventions, 'abort', argument, 'the cycle is ending')
    : logIntervention(interventions, 'abort', argument);
  if (fieldOf(argument, 'forRollback') === true) cycle.state.rollbackId = rollbackId(cycle.id);
  cycle.end('Aborted', attributed('Aborted', entry));
}

function targetNamed(cycle: Cycle, argument: unknown): Target | undefined {
  const name = textOf(argument, 'node');
  const exact = cycle.find(name);
  if (exact || name === undefined) return exact;
  const [target, other] = nodeFinder(cycle.state.targets)(name);
  return target && !other && isPatched('shortNodeNames') ? target : undefined;
}

const isInWindow = ({ state }: Cycle, target: Target) =>
  target.state.is === 'retiring' || state.slots.some(({ instanceId }) => instanceId === target.instanceId);

function takeReport(cycle: Cycle, { workloads, ...latest }: NodeReport): void {
  const target = cycle.find(latest.instanceId);
  // The end is final: a report after it comes from a stray second run.
  if (target?.state.is !== 'retiring' || target.state.report?.end) return;
  // A report proves that the cause has joined, so commands need not wait for the rest of its batch.
  if (cycle.joining.has(target.instanceId)) target.state.told ??= {};
  const answers = latest.answered !== (target.state.report?.answered ?? 0);
  target.state.report = fittingProgress(latest, cycle.payloadShares);
  target.state.blockedSince = latest.blocked ? Date.now() : undefined;
  if (workloads) rememberWorkloads(cycle, latest.instanceId, workloads);
  cycle.revision += 1;
  if (latest.step === 'Drained' || latest.blocked || answers || latest.sizeEffect || latest.end) cycle.wake();
}
