import { paired, terminated, unpaired, writtenOff } from '../../model/cycle/ledger';
import type { NodeEnd } from '../../model/retirement/reports';
import { count } from '../../model/runtime/text';
import { Account } from '../migrate/account';
import type { Cycle, InFlight } from './cycle';
import type { Target } from './state';

/** Records what the retirements have reported, and moves each slot on to waiting for its workloads. */
export function applyReports(cycle: Cycle): void {
  for (const target of cycle.inFlight) {
    const { report, booked } = target.state;
    const group = cycle.groupOf(target);
    if (report?.sizeEffect && !booked) {
      // What AWS takes by itself is recorded when a read shows it gone: a spot notice comes two minutes early.
      if (target.state.released) group.ledger = terminated(group.ledger, target.instanceId, report.sizeEffect);
      target.state.booked = !group.ledger.old.includes(target.instanceId);
      target.detached = false;
    }
    if (report?.end) conclude(cycle, target, report.end);
  }
  Account.of(cycle)?.update();
  for (const slot of cycle.state.slots.filter(({ since }) => since === undefined)) {
    const target = cycle.find(slot.instanceId);
    const isOut = target?.state.is === 'done' || (target?.state.is === 'retiring' && target.state.report?.sizeEffect);
    if (target && isOut && hasReplacement(cycle, target)) slot.since = cycle.now;
  }
  cycle.state.slots = cycle.state.ending
    ? []
    : cycle.state.slots.filter((s) => s.since === undefined || s.workloads.length > 0);
}

/** When terminating first, the slot waits for a replacement, and takes one as soon as it is ready. */
function hasReplacement(cycle: Cycle, target: Target): boolean {
  const { instanceId } = target;
  const group = cycle.groupOf(target);
  const { vacated, old, spares } = group.ledger;
  if (cycle.strategy.replacesFirst) return true;
  if (!vacated.includes(instanceId)) return !old.includes(instanceId);
  const spare = spares.find(({ waitingFor }) => waitingFor === undefined);
  if (spare) group.ledger = paired(group.ledger, instanceId, spare.instanceId);
  target.replacedBy = spare?.instanceId;
  return spare !== undefined;
}

function conclude(cycle: Cycle, target: InFlight, end: NodeEnd): void {
  const { replacement, skipped } = target.state;
  const concluded: Target = target;
  const group = cycle.groupOf(target);
  cycle.note(...end.notes);
  if (end.outcome === 'done') return void (concluded.state = { is: 'done' });

  cycle.state.slots = cycle.state.slots.filter(({ instanceId }) => instanceId !== target.instanceId);
  if (target.extra) {
    group.ledger = writtenOff(group.ledger, target.instanceId);
    cycle.note(`${target.group} is left one instance too large. ${skipped ?? end.message}`);
  } else {
    const before = group.ledger;
    concluded.replacedBy = undefined;
    group.ledger = unpaired(before, target.instanceId, replacement?.instanceId, target.detached ?? false);
    if (replacement && group.ledger !== before)
      group.landed[replacement.zone] = (group.landed[replacement.zone] ?? 1) - 1;
  }
  if (end.outcome === 'failed') concluded.state = { is: 'failed', why: end.message };
  else if (end.outcome === 'spared') concluded.state = { is: 'skipped', why: end.message, spared: true };
  else
    concluded.state =
      skipped || !cycle.state.ending ? { is: 'skipped', why: skipped ?? end.message } : { is: 'waiting' };

  if (end.outcome !== 'failed') return;
  const failures = cycle.selected.filter(({ state }) => state.is === 'failed').length;
  if (failures <= cycle.request.failureTolerance) return;
  cycle.end('Failed', failures > 1 ? `${count(failures, 'node')} failed. The last: ${end.message}` : end.message);
}
