import { attributed } from '../status/interventions';
import type { Attribution } from '../status/status';

/** While a cluster is frozen, its cycles, drains and retirements stand as if paused. Hooks and interruptions go on. */
export interface Freeze extends Attribution {
  since: string;
}

export interface FreezeOutcome {
  /** The freeze that there was already. */
  before?: Freeze;
  /** The one that there is now. A second freeze leaves the first as it is. */
  freeze?: Freeze;
  /** The ids of the work that was held, or let go. */
  work: string[];
}

export const describeFreeze = (freeze: Attribution) => attributed('The cluster is frozen', freeze);
