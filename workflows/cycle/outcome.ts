import { earliest } from '../../model/runtime/lists';
import { describeRollback } from '../../model/rollback/rollback';
import { count, some } from '../../model/runtime/text';
import { gateFailureOf, gatesLetEnd, updateGates } from '../gates';
import type { Cycle } from './cycle';
import { fatalWaits } from './timeouts';
import { nextLaunchAt } from './zonal-launches';
import type { Target } from './state';

/** Comes before any node is started, and again at the end of the turn. */
export function failIfGateFails(cycle: Cycle): void {
  const failure = cycle.advancing ? gateFailureOf(cycle) : undefined;
  if (failure !== undefined) cycle.end('Failed', failure);
}

/** Moves the gates on, and ends the cycle if one has failed, a wait has timed out or no node is left. */
export function checkOutcome(cycle: Cycle): void {
  const overdue = fatalWaits(cycle).find(({ until }) => cycle.now >= until);
  if (overdue) cycle.end('Failed', overdue.failure);
  failIfGateFails(cycle);
  if (!cycle.advancing) return;
  updateGates(cycle);
  if (!cycle.windowIsEmpty || cycle.waiting.length > 0 || !gatesLetEnd(cycle)) return;

  const selected = cycle.selected.filter((target) => !isSpared(target));
  const left = selected.filter(({ state }) => state.is !== 'done').map(({ name }) => name);
  if (left.length === 0) return cycle.end('Successful', summaryOf(cycle, selected) + sparedOf(cycle));
  cycle.end(
    'Failed',
    `${verbOf(cycle)} ${selected.length - left.length} of ${count(selected.length, 'node')}, but not ${some(left)}`,
  );
}

const isSpared = ({ state }: Target) => state.is === 'skipped' && state.spared === true;

function sparedOf({ selected }: Cycle): string {
  const names = selected.filter(isSpared).map(({ name }) => name);
  return names.length > 0 ? `. Spared ${some(names)}, which no longer needed replacing` : '';
}

const verbOf = ({ strategy }: Cycle) => (strategy.changesGroup ? 'Moved' : 'Replaced');

/** A node that left by itself was not replaced by the cycle, which may not even have drained it. */
function summaryOf(cycle: Cycle, selected: Target[]): string {
  const { request } = cycle;
  if (request.rollback) return describeRollback(request.rollback, selected.length);
  const departed = selected.filter(({ begun }) => !begun).length;
  const where = request.migration ? ` to ${request.migration.to}` : '';
  const replaced = `${verbOf(cycle)} ${count(selected.length - departed, 'node')}${where}`;
  if (departed === 0) return replaced;
  return `${replaced}. ${count(departed, 'node')} left the group before the cycle came to ${departed > 1 ? 'them' : 'it'}`;
}

/** When the next wait for a replacement times out or a launch is tried again, on the cycle's clock. */
export const nextTimeout = (cycle: Cycle) =>
  earliest([...fatalWaits(cycle).map(({ until }) => until), nextLaunchAt(cycle)]);
