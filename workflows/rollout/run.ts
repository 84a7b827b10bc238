import { setCurrentDetails } from '@temporalio/workflow';
import type { RolloutSettings } from '../../activities/rollout/shared';
import { advance } from '../../model/rollout/decisions';
import { renderRolloutDetails } from '../../model/rollout/details';
import type { RolloutState } from '../../model/rollout/state';
import { type RolloutStatus, statusOfRollout } from '../../model/rollout/status';
import { setSearchAttributes } from '../status/display';

/** One run of a rollout: what its loops share. */
export class Run {
  /** Set when the run is to end or continue as new. Each loop then stops at its next wait. */
  closing = false;
  /** Counts every change. */
  revision = 0;
  /** As of the last change. */
  status: RolloutStatus;

  constructor(
    readonly state: RolloutState,
    readonly settings: RolloutSettings,
  ) {
    this.status = statusOfRollout(state);
  }

  /** Call it after each change to the state. It does what that makes due, and shows the result in the Temporal UI. */
  changed(): void {
    advance(this.state, Date.now());
    this.revision += 1;
    this.status = statusOfRollout(this.state);
    setCurrentDetails(renderRolloutDetails(this.status));
    setSearchAttributes(this.settings, { phase: this.status.phase, groups: [] });
  }
}
