import { isoTime } from '../../model/status/status';
import type { Cycle } from '../cycle/cycle';
import { observe } from '../runtime/activities';
import { type Gate, PASS } from './gate';

/** No node is started outside the request's maintenance windows. One that has started is finished. */
export const maintenanceWindow = {
  async read({ state, request }) {
    if (!request.maintenanceWindows || Date.now() < (state.opening?.until ?? 0)) return;
    const consult = observe('Consult the maintenance windows');
    state.opening = await consult.readWindows(request.maintenanceWindows, Date.now());
  },

  ask(cycle) {
    const { opening, openedAt } = cycle.state;
    if (!opening || isInMaintenanceWindow(cycle)) return PASS;
    // If the last reading says open, the window has only just closed, and the next one is not known yet.
    const isMoot = cycle.waiting.length === 0 && openedAt !== undefined;
    if (opening.open || isMoot) return { is: 'pass', atMost: cycle.detachedCount };
    return { is: 'wait', reason: { kind: 'maintenance-window', opensAt: isoTime(opening.until) } };
  },

  dueAt: ({ state }) => state.opening?.until,
} satisfies Gate;

/** True too for a request that has none. */
export function isInMaintenanceWindow({ state: { opening } }: Cycle): boolean {
  return !opening || (opening.open && Date.now() < opening.until);
}
