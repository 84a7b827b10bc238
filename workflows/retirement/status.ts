import { workflowInfo } from '@temporalio/workflow';
import { describeFreeze } from '../../model/coordinator/freeze';
import { describeCause } from '../../model/retirement/causes';
import { isPaused } from '../../model/retirement/joined-cause';
import { unique } from '../../model/runtime/lists';
import { attributed } from '../../model/status/interventions';
import { combined, type Progress, waiting } from '../../model/status/progress';
import { type EndPhase, isoTime, optionalTime, type RetirementStatus, type Step } from '../../model/status/status';
import type { Retirement } from './retirement';
import type { EndedCause } from './state';

const END_PHASES = {
  done: 'Successful',
  withdrawn: 'Aborted',
  spared: 'Successful',
  failed: 'Failed',
} satisfies Record<string, EndPhase>;
const NODE_PHASES = { done: 'Done', withdrawn: 'Skipped', spared: 'Skipped', failed: 'Failed' } as const;

/** The step that the node is in, and what it waits for. Steps that pass in a moment are never shown. */
export function progressOf({ state, waits }: Retirement): Progress & { step: Step } {
  // A report can arrive after its activity has ended. It must not hide that the node is waiting for its permit.
  if (state.step === 'Drained') return { step: state.step, ...waiting() };
  const all = [...waits.values()];
  return { step: waits.get('drainNode')?.step ?? all.find(({ step }) => step)?.step ?? state.step, ...combined(all) };
}

/** What it waits for, in one line. */
export const awaitedBy = (run: Retirement) => progressOf(run).waitingFor.join('; ') || run.state.step;

export function timesOf(run: Retirement) {
  return { timesOutAt: run.timesOutAt, deadline: run.departure ? undefined : run.orders?.deadline };
}

/** With `end`, the final status. */
export function statusOf(run: Retirement, end?: EndedCause): RetirementStatus {
  const { state } = run;
  const { step, ...progress } = progressOf(run);
  const { timesOutAt, deadline } = timesOf(run);
  const causes = run.causes.length > 0 ? run.causes : run.endedCauses;
  return {
    kind: 'node',
    id: workflowInfo().workflowId,
    cluster: run.settings.cluster,
    phase: end ? END_PHASES[end.outcome] : step,
    paused: run.paused,
    holds: holdsOf(run),
    imposed: run.imposed || undefined,
    message: end?.message ?? messageOf(run),
    causes: causes.map(({ cause }) => describeCause(cause)),
    nodes: [
      {
        name: run.name,
        instanceId: run.instance.instanceId,
        group: run.instance.group,
        zone: run.done.atCordon?.node?.zone,
        phase: end ? nodePhaseAfter(run, end) : step,
        since: isoTime(state.since),
        timesOutAt: optionalTime(timesOutAt),
        deadline: optionalTime(deadline),
        ...(end ? waiting() : progress),
      },
    ],
    startedAt: isoTime(state.startedAt),
    endedAt: end && isoTime(Date.now()),
    notes: [...state.notes],
    interventions: state.interventions,
  };
}

const holdsOf = (run: Retirement) => unique(run.causes.flatMap(({ holds }) => holds));

const nodePhaseAfter = (run: Retirement, { outcome }: EndedCause) =>
  outcome === 'done' && run.done.keepCordon && !run.departure ? 'Drained' : NODE_PHASES[outcome];

function messageOf(run: Retirement): string {
  if (run.causes.length === 0) return `Restoring ${run.name}`;
  if (run.paused) return describeHolds(run);
  if (run.orders?.imposed) return `AWS is taking ${run.name}: nothing can pause or abort that`;
  if (run.committed) return `Terminating ${run.name}: it is too late to pause or abort`;
  if (run.causes.every(isPaused)) return 'Pausing: waiting for the evictions under way';
  return `${run.orders?.goal === 'leave' ? 'Retiring' : 'Draining'} ${run.name}`;
}

function describeHolds(run: Retirement): string {
  const pause = run.state.interventions.findLast(({ action, ignored }) => action === 'pause' && !ignored);
  const cycle = run.causes.find(({ holds }) => holds.includes('cycle'))?.cause.id;
  const words = holdsOf(run).map((owner) => {
    if (owner === 'person') return attributed('Paused', pause);
    return owner === 'freeze' ? describeFreeze({}) : `Paused by its cycle, ${cycle ?? ''}`;
  });
  return words.join('. ');
}
