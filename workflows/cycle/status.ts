import { whenClockShows } from '../../model/clock';
import { formatDuration } from '../../model/duration';
import { attributed } from '../../model/interventions';
import { type CyclePhase, type CycleStatus, isoTime, type NodeStatus, optionalTime } from '../../model/status';
import { count, some } from '../../model/text';
import type { Cycle } from './cycle';
import type { SlotState, Target } from './state';
import { holdOf } from './terms';
import { gateWait, replacementWaits, type Wait } from './timeouts';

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
  const pace =
    done > 0 && cycle.advancing && cycle.isOpen ? (cycle.now - (state.openedAt ?? cycle.now)) / done : undefined;
  return {
    kind: 'cycle',
    id: cycle.id,
    cluster: cycle.settings.cluster,
    phase: ended && state.ending ? state.ending.phase : phaseOf(cycle),
    paused,
    message: ended && state.ending ? state.ending.message : messageOf(cycle, nodes, paused),
    hold: holdOf(cycle),
    awaitingApproval: (state.canary?.is === 'awaiting-approval' && !state.ending) || undefined,
    groups: state.groupNames,
    strategy: state.request?.strategy,
    concurrency: selected.length > 0 ? cycle.window.width : undefined,
    progress: { done, total: selected.length },
    estimatedEnd: optionalTime(pace && Date.now() + pace * (cycle.waiting.length + cycle.inFlight.length / 2)),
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
  return awaitsReplacement && cycle.allowance > 0 ? 'ScalingUp' : 'WaitingTermination';
}

function messageOf(cycle: Cycle, nodes: NodeStatus[], paused: boolean): string {
  const { state } = cycle;
  const aside = cycle.waitingFor.length > 0 ? ` (${cycle.waitingFor.join('; ')})` : '';
  if (state.ending)
    return `${state.ending.phase === 'Successful' ? 'Tidying up' : `Healing. ${state.ending.message}`}${aside}`;
  const hold = holdOf(cycle);
  if (hold && state.freeze && paused) return hold;
  if (state.canary?.is === 'awaiting-approval') return 'The canary is done. Resume to go on, or abort';
  if (paused)
    return attributed(
      'Paused',
      state.interventions.findLast(({ action }) => action === 'pause'),
    );
  if (cycle.paused) return 'Pausing: waiting for the evictions under way';
  if (hold && cycle.inFlight.length + state.slots.length === 0) return hold;
  if (state.openedAt === undefined)
    return `${state.groups.length === 0 ? 'Checking the groups' : 'Marking the nodes'}${aside}`;
  if (state.canary?.is === 'soaking') {
    const left = state.canary.since + (cycle.request.canary?.soakMs ?? 0) - cycle.now;
    return `The canary soaks for another ${formatDuration(left)}`;
  }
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
  { name, instanceId, group, zone, state, detached }: Target,
  slot?: SlotState,
): NodeStatus {
  const node = { name, instanceId, group, zone, waitingFor: [], blocked: false };
  if (state.is === 'waiting') return { ...node, phase: detached ? 'Detached' : 'Pending' };
  if (state.is === 'skipped') return { ...node, phase: 'Skipped', waitingFor: [state.why] };
  if (state.is === 'failed') return { ...node, phase: 'Failed', waitingFor: [state.why] };

  const gate = slot && gateWait(cycle, slot);
  if (slot && gate && (state.is === 'done' || slot.waitingFor)) {
    return { ...node, phase: 'Settling', ...timesOf(cycle, gate), waitingFor: slot.waitingFor ?? [] };
  }
  if (state.is !== 'retiring')
    return { ...node, ...(slot ? { phase: 'Settling', waitingFor: ['its replacement'] } : { phase: 'Done' }) };
  if (!state.report) return { ...node, phase: 'Cordoning' };
  const { step, since, timesOutAt, deadline, waitingFor, blocked } = state.report;
  const times = { since: isoTime(since), timesOutAt: optionalTime(timesOutAt), deadline: optionalTime(deadline) };
  return { ...node, phase: step, ...times, waitingFor, blocked };
}
