import { setHandler } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration';
import { attributed, durationOf, fieldOf, logIntervention, textOf } from '../../model/interventions';
import { earliest } from '../../model/lists';
import { freezeChanged, progress, report } from '../../model/messages';
import type { NodeReport, Workload } from '../../model/reports';
import { DEFAULT_FORCE_MS, isAmount } from '../../model/request';
import { fittingLines, fittingWorkloads } from '../../model/sizes';
import { onSignal } from '../handlers';
import { abort, force, pause, resume, set, skip, status } from '../messages';
import type { Cycle } from './cycle';
import { statusOf } from './status';

/** Handlers only record what is wanted. The main loop and the steering act on it. */
export function listen(cycle: Cycle): void {
  const { state } = cycle;
  const log = logIntervention.bind(undefined, state.interventions);

  setHandler(status, () => statusOf(cycle));
  onSignal(report, (latest) => takeReport(cycle, latest));
  onSignal(progress, ({ waitingFor }) => {
    cycle.waitingFor = waitingFor;
    cycle.revision += 1;
  });
  onSignal(pause, (argument) => {
    log('pause', argument, state.ending ? 'ignored: the cycle is ending' : undefined);
    cycle.setPaused(true);
  });
  onSignal(resume, (argument) => {
    log('resume', argument);
    if (state.canary?.is === 'awaiting-approval') state.canary = undefined;
    cycle.setPaused(false);
  });
  onSignal(freezeChanged, (freeze) => cycle.setFreeze(freeze ?? null));
  onSignal(abort, (argument) => abortCycle(cycle, argument));
  onSignal(set, (argument) => {
    const asked = fieldOf(argument, 'concurrency');
    const concurrency = isAmount(asked) ? asked : undefined;
    const nodeMs = durationOf(argument, 'timeout');
    const changes = [concurrency && `concurrency ${concurrency}`, nodeMs && `timeout ${formatDuration(nodeMs)}`];
    log('set', argument, changes.filter(Boolean).join(', ') || 'ignored: no valid concurrency or timeout');
    const apply = () => {
      const { request } = cycle;
      request.concurrency = concurrency ?? request.concurrency;
      request.timeouts.nodeMs = nodeMs ?? request.timeouts.nodeMs;
      // A person who extends the timeout for a node means the wait for its workloads too.
      request.timeouts.workloadsMs = Math.max(request.timeouts.workloadsMs, nodeMs ?? 0);
    };
    if (state.request) apply();
    else cycle.early.push(apply);
    cycle.stir();
  });
  onSignal(skip, (argument) => {
    const target = cycle.find(textOf(argument, 'node'));
    const why = attributed('Skipped', log('skip', argument, target?.name ?? 'ignored: no such node'));
    if (target?.state.is === 'waiting') target.state = { is: 'skipped', why };
    if (target?.state.is === 'retiring') target.state.skipped = why;
    if (target) giveUpGate(cycle, target.instanceId, why);
    cycle.stir();
  });
  onSignal(force, (argument) => {
    const target = cycle.find(textOf(argument, 'node'));
    const applies =
      target?.state.is === 'retiring' || state.slots.some((slot) => slot.instanceId === target?.instanceId);
    const why = attributed(
      'Forced',
      log('force', argument, applies ? target?.name : 'ignored: no such node is being retired'),
    );
    const deadline = Date.now() + (durationOf(argument, 'within', 0) ?? DEFAULT_FORCE_MS);
    if (target?.state.is === 'retiring') target.state.deadline = earliest([target.state.deadline, deadline]);
    if (target) giveUpGate(cycle, target.instanceId, why);
    cycle.stir();
  });
}

export function abortCycle(cycle: Cycle, argument: unknown): void {
  cycle.end('Aborted', attributed('Aborted', logIntervention(cycle.state.interventions, 'abort', argument)));
}

/** For a node that is out already, all that `skip` and `force` can mean is not to wait for its workloads. */
function giveUpGate(cycle: Cycle, instanceId: string, why: string): void {
  const slot = cycle.state.slots.find((each) => each.instanceId === instanceId && each.since !== undefined);
  if (!slot) return;
  cycle.state.slots = cycle.state.slots.filter((each) => each !== slot);
  cycle.note(`The workloads of ${slot.nodeName} were not awaited. ${why}`);
}

function takeReport(cycle: Cycle, { workloads, ...latest }: NodeReport): void {
  const target = cycle.find(latest.instanceId);
  // The end is final: a report after it comes from a stray second run.
  if (target?.state.is !== 'retiring' || target.state.report?.end) return;
  const answers = latest.answered !== (target.state.report?.answered ?? 0);
  target.state.report = { ...latest, waitingFor: fittingLines(latest.waitingFor, cycle.load) };
  target.state.blockedSince = latest.blocked ? Date.now() : undefined;
  if (workloads) rememberWorkloads(cycle, latest.instanceId, workloads);
  cycle.revision += 1;
  if (latest.step === 'Drained' || latest.blocked || answers || latest.sizeEffect || latest.end) cycle.stir();
}

/** A node cordoned while another's pods are still starting sees too few Ready pods, so the highest count stands. */
function rememberWorkloads(cycle: Cycle, instanceId: string, workloads: Workload[]): void {
  const { slots } = cycle.state;
  const slot = slots.find((each) => each.instanceId === instanceId);
  if (!slot || slot.workloads.length > 0) return;
  slot.workloads = fittingWorkloads(workloads, cycle.load);
  if (slot.workloads.length < workloads.length) {
    cycle.note(`The window is so wide that only the ${slot.workloads.length} largest workloads of a node were awaited`);
  }
  const all = slots.flatMap((each) => each.workloads);
  for (const { uid } of workloads) {
    const same = all.filter((workload) => workload.uid === uid);
    const most = Math.max(...same.map(({ ready }) => ready));
    for (const workload of same) workload.ready = most;
  }
}
