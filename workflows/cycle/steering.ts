import { condition } from '@temporalio/workflow';
import { MOST_ROWS } from '../../model/details';
import { retirementId } from '../../model/ids';
import { amend, type Amendment } from '../../model/messages';
import { setFacets, showDetails } from '../display';
import { tell } from '../flow';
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

  /** Not `async`: a promise costs a stack trace here, and most nodes need no word. */
  private steer(target: InFlight): Promise<unknown> | undefined {
    const { cycle } = this;
    const { told, report } = target.state;
    const wanted = wishesFor(cycle, target);
    if (!told || report?.sizeEffect || report?.end || JSON.stringify(told) === JSON.stringify(wanted)) return undefined;
    target.state.told = wanted;
    return tell(retirementId(cycle.settings.cluster, target.instanceId), amend, { ...wanted, cause: cycle.id });
  }
}

function wishesFor(cycle: Cycle, target: InFlight): Omit<Amendment, 'cause'> {
  const { state, extra } = target;
  return {
    paused: cycle.paused,
    timeoutMs: cycle.timeoutFor(target),
    deadline: state.deadline,
    withdrawn: state.skipped !== undefined || (cycle.state.ending !== undefined && !extra),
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
  setFacets(cycle.settings, { phase: status.phase, groups: status.groups });
  return status;
}
