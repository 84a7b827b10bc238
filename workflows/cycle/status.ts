import { whenClockShows } from '../../model/runtime/clock';
import { attributed } from '../../model/status/interventions';
import {
  type CyclePhase,
  type CycleStatus,
  isHeldUp,
  isoTime,
  type NodeStatus,
  optionalTime,
} from '../../model/status/status';
import { retirementId } from '../../model/runtime/ids';
import { earliest } from '../../model/runtime/lists';
import { count, some } from '../../model/runtime/text';
import { reasonsOf, waiting } from '../../model/status/progress';
import { describeWait } from '../../model/status/wait-words';
import type { WaitReason } from '../../model/status/wait-reasons';
import { gateReasonsOf } from '../gates';
import { failedGateOf } from '../gates/health';
import { isInMaintenanceWindow } from '../gates/maintenance-window';
import { soakTimesOf, stepNumberOf } from '../gates/steps';
import { workloadsWait } from '../gates/workloads';
import type { Cycle } from './cycle';
import type { SlotState, Target } from './state';
import { replacementWaits, type Wait } from './timeouts';

export function statusOf(cycle: Cycle, ended = false, listed = cycle.state.targets): CycleStatus {
  const { state, selected } = cycle;
  const done = selected.filter((target) => target.state.is === 'done').length;
  const slots = new Map(state.slots.map((slot) => [slot.instanceId, slot]));
  const nodes = listed
    .filter(({ extra, state: { is } }) => !extra || is !== 'done')
    .map((t) => nodeStatus(cycle, t, slots.get(t.instanceId)));
  const paused =
    cycle.paused &&
    cycle.inFlight.every(({ state: { report } }) => report?.paused || report?.sizeEffect || report?.end);
  const workLeftMs = workLeftOf(cycle, done);
  const holdingBack = holdingBackOf(cycle);
  const hold = holdingBack[0] && describeWait(holdingBack[0]);
  return {
    kind: 'cycle',
    id: cycle.id,
    cluster: cycle.settings.cluster,
    phase: ended && state.ending ? state.ending.phase : phaseOf(cycle),
    paused,
    message: ended && state.ending ? state.ending.message : messageOf(cycle, nodes, paused, hold),
    holds: state.holds,
    hold,
    reasons: [...holdingBack, ...reasonsOf(cycle.progress ?? {})],
    awaitingApproval: (state.canary?.is === 'awaiting-approval' && !state.ending && !failedGateOf(cycle)) || undefined,
    step: stepNumberOf(cycle),
    approvals: state.approvals,
    gates: state.health?.gates,
    gateFailure: failedGateOf(cycle),
    rollback: state.request?.rollback,
    rollbackId: state.rollbackId,
    groups: state.groupNames,
    strategy: state.request?.strategy,
    migration: state.request?.migration,
    concurrency: selected.length > 0 ? cycle.window.width : undefined,
    progress: { done, total: selected.length },
    workLeftMs,
    estimatedEnd: isHeldUp({ hold, nodes }) ? undefined : optionalTime(workLeftMs && Date.now() + workLeftMs),
    nodes,
    replacements: state.ending
      ? []
      : replacementWaits(cycle).map(({ group, name, waitingFor, ...wait }) => ({
          group,
          name,
          waitingFor,
          ...timesOf(cycle, wait),
        })),
    startedAt: isoTime(state.startedAt),
    endedAt: ended ? isoTime(Date.now()) : undefined,
    notes: state.notes,
    interventions: state.interventions,
  };
}

/** From the pace so far. The time for which a node has now been blocked does not count, or the estimate would only grow. */
function workLeftOf(cycle: Cycle, done: number): number | undefined {
  const { state, inFlight, waiting, now } = cycle;
  if (done === 0 || !cycle.advancing || !isInMaintenanceWindow(cycle)) return undefined;
  const blockedSince = earliest(inFlight.map((target) => target.state.blockedSince)) ?? Date.now();
  const { spentMs, leftMs } = soakTimesOf(cycle);
  const workedMs = now - (state.openedAt ?? now) - (Date.now() - blockedSince) - spentMs;
  const nodesMs = Math.round((Math.max(0, workedMs) / done) * (waiting.length + inFlight.length / 2));
  // A soak that is under way has a line of its own.
  return nodesMs + (state.canary?.is === 'flying' ? leftMs : 0);
}

/** Why no further node is started. */
function holdingBackOf(cycle: Cycle): WaitReason[] {
  const { ending, freeze, after } = cycle.state;
  if (ending) return [];
  return [
    ...(freeze ? [{ kind: 'freeze', by: freeze.by, reason: freeze.reason } as const] : []),
    ...(after ? [{ kind: 'earlier-cycle', cycle: after } as const] : []),
    ...gateReasonsOf(cycle),
  ];
}

function timesOf(cycle: Cycle, { since, until }: Pick<Wait, 'since' | 'until'>) {
  return {
    since: isoTime(Date.now() - (cycle.now - since)),
    timesOutAt: optionalTime(whenClockShows(cycle.state.clock, until)),
  };
}

function phaseOf(cycle: Cycle): CyclePhase {
  const { state, inFlight } = cycle;
  if (state.ending) return state.ending.phase === 'Successful' ? 'WaitingTermination' : 'Healing';
  if (state.openedAt === undefined) return state.groups.length === 0 ? 'Pending' : 'Initialised';
  const steps = inFlight.map(({ state: { report } }) => report?.step ?? 'Cordoning');
  if (steps.some((step) => step === 'Cordoning' || step === 'Checking')) return 'CordoningNode';
  if (steps.some((step) => step !== 'Terminating')) return 'WaitingTermination';
  const awaitsReplacement =
    replacementWaits(cycle).length > 0 || (state.slots.length === 0 && cycle.waiting.length > 0);
  return awaitsReplacement && cycle.startLimit > 0 ? 'ScalingUp' : 'WaitingTermination';
}

function messageOf(cycle: Cycle, nodes: NodeStatus[], paused: boolean, hold?: string): string {
  const { state } = cycle;
  const aside = cycle.progress?.waitingFor.length ? ` (${cycle.progress.waitingFor.join('; ')})` : '';
  if (state.ending)
    return `${state.ending.phase === 'Successful' ? 'Tidying up' : `Healing. ${state.ending.message}`}${aside}`;
  if (hold && state.freeze && paused) return hold;
  if (hold && failedGateOf(cycle)) return hold;
  if (state.canary?.is === 'awaiting-approval') {
    const warning = state.templateChange && `The canary has not tried what is next: ${state.templateChange}. `;
    return `${warning ?? ''}${describeWait({ kind: 'canary-approval', step: stepNumberOf(cycle) })}`;
  }
  if (paused)
    return attributed(
      'Paused',
      state.interventions.findLast(({ action }) => action === 'pause'),
    );
  if (cycle.paused) return 'Pausing: waiting for the evictions under way';
  if (hold && cycle.windowIsEmpty) return hold;
  if (state.openedAt === undefined)
    return `${state.groups.length === 0 ? 'Checking the groups' : 'Marking the nodes'}${aside}`;
  const blocked = nodes.find((node) => node.blocked);
  if (blocked) return `${blocked.name} is blocked by ${blocked.waitingFor[0] ?? 'its pods'}`;
  const active = cycle.inFlight.filter(({ state: { report } }) => !report?.sizeEffect).map(({ name }) => name);
  if (active.length > 0) return `Retiring ${some(active, 2)}${aside}`;
  const [replacement] = replacementWaits(cycle);
  if (replacement)
    return `Waiting for ${replacement.name ? `replacement ${replacement.name}: ` : ''}${replacement.waitingFor}${aside}`;
  if (state.slots.length > 0) return `Waiting for the workloads of ${count(state.slots.length, 'node')}${aside}`;
  return `${cycle.inFlight.length > 0 ? 'Waiting for instances to leave' : 'Raising capacity'}${aside}`;
}

function nodeStatus(
  cycle: Cycle,
  { name, instanceId, group, zone, state, detached, replacedBy, broken }: Target,
  slot?: SlotState,
): NodeStatus {
  const node = { name, instanceId, group, zone, replacedBy, symptom: broken?.symptom, waitingFor: [], blocked: false };
  if (state.is === 'waiting') return { ...node, phase: detached ? 'Detached' : 'Pending' };
  if (state.is === 'skipped') return { ...node, phase: 'Skipped', waitingFor: [state.why] };
  if (state.is === 'failed') return { ...node, phase: 'Failed', waitingFor: [state.why] };

  const wait = slot && workloadsWait(cycle, slot);
  if (slot && wait && (state.is === 'done' || slot.waitingFor)) {
    return {
      ...node,
      phase: 'Settling',
      ...timesOf(cycle, wait),
      waitingFor: slot.waitingFor ?? [],
      reasons: reasonsOf(slot),
    };
  }
  if (state.is !== 'retiring')
    return { ...node, ...(slot ? { phase: 'Settling', ...waiting({ kind: 'replacement' }) } : { phase: 'Done' }) };
  if (!state.report) return { ...node, phase: 'Cordoning' };
  const { step, since, timesOutAt, deadline, waitingFor, blocked } = state.report;
  const times = { since: isoTime(since), timesOutAt: optionalTime(timesOutAt), deadline: optionalTime(deadline) };
  if (state.report.paused && !cycle.paused) {
    const retirement = retirementId(cycle.settings.cluster, instanceId);
    return { ...node, phase: step, ...times, ...waiting({ kind: 'node-paused', retirement }) };
  }
  return { ...node, phase: step, ...times, waitingFor, reasons: reasonsOf(state.report), blocked };
}
