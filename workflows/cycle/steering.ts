import { condition } from '@temporalio/workflow';
import { MOST_ROWS } from '../../model/status/details';
import { retirementId } from '../../model/runtime/ids';
import { amend, type Amendment } from '../../model/messages';
import { setSearchAttributes, showDetails } from '../status/display';
import { sendSignal } from '../runtime/signals';
import type { Cycle, InFlight } from './cycle';
import type { Target } from './state';
import { statusOf } from './status';

/**
 * Passes pauses, aborts, skips and deadlines on to the retirements, and keeps the Temporal UI current. It runs beside
 * the main loop, so that a pause takes hold even while that is waiting for AWS.
 */
export class Steering {
  private seen = -1;
  private busy = false;

  constructor(private readonly cycle: Cycle) {}

  get idle(): boolean {
    return !this.busy && this.seen === this.cycle.revision;
  }

  async keepSteering(): Promise<never> {
    const { cycle } = this;
    for (;;) {
      await condition(() => this.seen !== cycle.revision);
      this.seen = cycle.revision;
      this.busy = true;
      show(cycle);
      await Promise.all(cycle.inFlight.flatMap((target) => this.steer(target) ?? []));
      this.busy = false;
    }
  }

  /** Not `async`: a promise costs a stack trace here, and most nodes need no signal. */
  private steer(target: InFlight): Promise<unknown> | undefined {
    const { cycle } = this;
    const { told, report } = target.state;
    const wanted = wishesFor(cycle, target);
    if (!told || report?.sizeEffect || report?.end || JSON.stringify(told) === JSON.stringify(wanted)) return undefined;
    target.state.told = wanted;
    return sendSignal(retirementId(cycle.settings.cluster, target.instanceId), amend, { ...wanted, cause: cycle.id });
  }
}

function wishesFor(cycle: Cycle, target: InFlight): Omit<Amendment, 'cause'> {
  const { state, extra } = target;
  const withdrawn = state.skipped !== undefined || (cycle.state.ending !== undefined && !extra);
  // A join that is retried would bring a withdrawn cause back, so until the join has ended the node is only paused.
  const isJoining = cycle.joining.has(target.instanceId);
  return {
    paused: cycle.paused || (withdrawn && isJoining),
    timeoutMs: cycle.timeoutFor(target),
    deadline: state.deadline,
    withdrawn: withdrawn && !isJoining,
  };
}

/** The targets that the Temporal UI has room for. */
function notable({ state: { targets, slots } }: Cycle): Target[] {
  const slotted = new Set(slots.map(({ instanceId }) => instanceId));
  const room = { waiting: MOST_ROWS, done: MOST_ROWS };
  return targets.filter(
    ({ instanceId, state: { is } }) => (is !== 'waiting' && is !== 'done') || slotted.has(instanceId) || room[is]-- > 0,
  );
}

export function show(cycle: Cycle, ended = false) {
  const status = statusOf(cycle, ended, ended ? undefined : notable(cycle));
  showDetails(status);
  setSearchAttributes(cycle.settings, { phase: status.phase, groups: status.groups });
  return status;
}
