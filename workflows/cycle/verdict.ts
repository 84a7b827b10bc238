import { earliest } from '../../model/lists';
import { count, some } from '../../model/text';
import type { Cycle } from './cycle';
import { fatalWaits } from './timeouts';

/** Moves the canary on, and ends the cycle if a wait has timed out or no node is left. */
export function judge(cycle: Cycle): void {
  if (!cycle.advancing) return;
  const overdue = fatalWaits(cycle).find(({ until }) => cycle.now >= until);
  if (overdue) return cycle.end('Failed', overdue.failure);
  if (cycle.now >= (soakEnds(cycle) ?? Infinity)) {
    cycle.state.canary = undefined;
    cycle.stir();
  }
  if (cycle.inFlight.length > 0 || cycle.state.slots.length > 0) return;
  if (cycle.waiting.length > 0) return judgeCanary(cycle);

  const { selected } = cycle;
  const left = selected.filter(({ state }) => state.is !== 'done').map(({ name }) => name);
  if (left.length === 0) return cycle.end('Successful', `Replaced ${count(selected.length, 'node')}`);
  cycle.end(
    'Failed',
    `Replaced ${selected.length - left.length} of ${count(selected.length, 'node')}, but not ${some(left)}`,
  );
}

function judgeCanary(cycle: Cycle): void {
  const { state } = cycle;
  if (state.canary?.is === 'flying' && cycle.canaryAllowance === 0) {
    const soaks = cycle.request.canary?.soakMs !== undefined;
    state.canary = soaks ? { is: 'soaking', since: cycle.now } : { is: 'awaiting-approval' };
    cycle.setPaused(!soaks);
  }
}

function soakEnds({ state: { canary }, request }: Cycle): number | undefined {
  return canary?.is === 'soaking' ? canary.since + (request.canary?.soakMs ?? 0) : undefined;
}

/** When `judge` will have something new to say with no news at all, on the cycle's clock. */
export function nextJudgement(cycle: Cycle): number | undefined {
  return earliest([...fatalWaits(cycle).map(({ until }) => until), cycle.advancing ? soakEnds(cycle) : undefined]);
}
