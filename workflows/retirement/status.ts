import { workflowInfo } from '@temporalio/workflow';
import { describeCause, isPaused } from '../../model/causes';
import { attributed } from '../../model/interventions';
import type { Progress } from '../../model/reports';
import { type EndPhase, isoTime, optionalTime, type RetirementStatus, type Step } from '../../model/status';
import type { Farewell, Retirement } from './retirement';

const END_PHASES = { done: 'Successful', withdrawn: 'Aborted', failed: 'Failed' } satisfies Record<string, EndPhase>;
const NODE_PHASES = { done: 'Done', withdrawn: 'Skipped', failed: 'Failed' } as const;

/** The step that the node is in, and what it waits for. Steps that pass in a moment are never shown. */
export function progressOf(run: Retirement): Progress & { step: Step } {
  // A report can arrive after its activity has ended. It must not hide that the node is waiting to be released.
  if (run.step === 'Drained') return { step: run.step, waitingFor: [], blocked: false };
  const waits = [...run.waits.values()];
  const drain = run.waits.get('drainNode');
  return {
    step: drain?.step ?? waits.find(({ step }) => step)?.step ?? run.step,
    waitingFor: waits.flatMap(({ waitingFor }) => waitingFor),
    blocked: waits.some(({ blocked }) => blocked),
  };
}

/** With `end`, the final status. */
export function statusOf(run: Retirement, end?: Farewell): RetirementStatus {
  const { step, waitingFor, blocked } = progressOf(run);
  const causes = run.causes.length > 0 ? run.causes : run.farewells;
  return {
    kind: 'node',
    id: workflowInfo().workflowId,
    cluster: run.settings.cluster,
    phase: end ? END_PHASES[end.outcome] : step,
    paused: run.holding,
    message: end?.message ?? messageOf(run),
    causes: causes.map(({ cause }) => describeCause(cause)),
    nodes: [
      {
        name: run.name,
        instanceId: run.instance.instanceId,
        group: run.instance.group,
        zone: run.stock?.node?.zone,
        phase: end ? nodePhaseAfter(run, end) : step,
        since: isoTime(run.since),
        timesOutAt: optionalTime(run.timesOutAt),
        deadline: optionalTime(run.taken ? undefined : run.orders?.deadline),
        waitingFor: end ? [] : waitingFor,
        blocked: blocked && !end,
      },
    ],
    startedAt: workflowInfo().startTime.toISOString(),
    endedAt: end && isoTime(Date.now()),
    notes: run.notes,
    interventions: run.interventions,
  };
}

const nodePhaseAfter = (run: Retirement, { outcome }: Farewell) =>
  outcome === 'done' && run.keepCordon && !run.taken ? 'Drained' : NODE_PHASES[outcome];

function messageOf(run: Retirement): string {
  if (run.holding)
    return attributed(
      'Paused',
      run.interventions.findLast(({ action }) => action === 'pause'),
    );
  if (run.causes.length === 0) return `Restoring ${run.name}`;
  if (run.committed || run.orders?.imposed) return `AWS is taking ${run.name}: nothing can pause or abort that`;
  if (run.causes.every(isPaused)) return 'Pausing: waiting for the evictions under way';
  return `${run.orders?.goal === 'leave' ? 'Retiring' : 'Draining'} ${run.name}`;
}
