import { fittingWorkloads } from '../../model/cycle/payload-limits';
import type { Workload } from '../../model/retirement/reports';
import { whenClockShows } from '../../model/runtime/clock';
import { formatDuration } from '../../model/runtime/duration';
import { earliest } from '../../model/runtime/lists';
import type { Cycle } from '../cycle/cycle';
import type { SlotState } from '../cycle/state';
import { type Gate, PASS } from './gate';

/**
 * A node keeps its place in the window until the workloads that it ran are back, so this gate holds back one further
 * node for each that is out. The cycle's `GroupWatcher` reads the workloads together with the groups.
 */
export const workloads: Gate = {
  ask(cycle) {
    const overdue = cycle.state.slots.find((slot) => cycle.now >= (workloadsWait(cycle, slot)?.until ?? Infinity));
    if (!overdue) return PASS;
    const after = formatDuration(cycle.request.timeouts.workloadsMs);
    const message = `The workloads of ${overdue.nodeName} were not back after ${after}: ${overdue.waitingFor?.join('; ') ?? ''}`;
    return { is: 'fail', message };
  },

  dueAt(cycle) {
    const until = earliest(cycle.state.slots.map((slot) => workloadsWait(cycle, slot)?.until));
    return until === undefined ? undefined : whenClockShows(cycle.state.clock, until);
  },
};

/** On the cycle's clock. Unset until the node is out. */
export function workloadsWait(cycle: Cycle, { since }: SlotState): { since: number; until: number } | undefined {
  return since === undefined ? undefined : { since, until: since + cycle.request.timeouts.workloadsMs };
}

/** A node cordoned while another's pods are still starting sees too few Ready pods, so the highest count stands. */
export function rememberWorkloads(cycle: Cycle, instanceId: string, reported: Workload[]): void {
  const { slots, placedPods } = cycle.state;
  const slot = slots.find((each) => each.instanceId === instanceId);
  if (!slot || slot.workloads.length > 0) return;
  slot.workloads = fittingWorkloads(reported, cycle.payloadShares);
  if (slot.workloads.length < reported.length) {
    cycle.note(`The window is so wide that only the ${slot.workloads.length} largest workloads of a node were awaited`);
  }
  const all = slots.flatMap((each) => each.workloads);
  for (const { uid } of reported) {
    const same = all.filter((workload) => workload.uid === uid);
    const most = Math.max(...same.map(({ ready }) => ready));
    for (const workload of same) workload.ready = Math.min(most, placedPods?.[uid] ?? most);
  }
}

/** For a node that is out already, all that `skip` and `force` can mean is not to wait for its workloads. */
export function stopAwaitingWorkloads(cycle: Cycle, instanceId: string, why: string): void {
  const slot = cycle.state.slots.find((each) => each.instanceId === instanceId && each.since !== undefined);
  if (!slot) return;
  cycle.state.slots = cycle.state.slots.filter((each) => each !== slot);
  cycle.note(`The workloads of ${slot.nodeName} were not awaited. ${why}`);
}
