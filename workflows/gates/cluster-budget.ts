import { dropClaims } from '../../model/messages';
import { coordinatorId } from '../../model/runtime/ids';
import { isoTime } from '../../model/status/status';
import { isTerminating } from '../cycle/termination-permits';
import { observe } from '../runtime/activities';
import { sendSignal } from '../runtime/signals';
import { type Gate, PASS } from './gate';

/** No node is started while too many of the whole cluster's are NotReady or leaving. */
export const clusterBudget: Gate = {
  /** The instances stay claimed for as long as they have a place in the window. */
  async reserve({ state, request, settings }, wanted) {
    if (request.clusterBudget === undefined || wanted.length === 0) {
      state.shortage = undefined;
      return wanted;
    }
    const held = state.slots.map(({ instanceId }) => instanceId);
    const ask = observe("Ask for room in the cluster's budget");
    const { granted, budget } = await ask.askForRoom(request.clusterBudget, held, wanted);
    state.claimed = [...held, ...granted];
    // Ever more rarely, so that a long shortage does not fill the history.
    const since = state.shortage?.since ?? Date.now();
    const pause = Math.min(settings.livenessIntervalMs, Math.max(settings.pollIntervalMs, (Date.now() - since) / 2));
    const figures = { limit: budget.limit, out: new Set(budget.out).size };
    const shortage = { figures, since, askAgainAt: Date.now() + Math.ceil(pause) };
    state.shortage = granted.length < wanted.length ? shortage : undefined;
    return granted;
  },

  async cancelReservations({ id, state, settings }) {
    const instances = state.claimed?.filter((each) => !state.slots.some(({ instanceId }) => instanceId === each)) ?? [];
    if (instances.length === 0) return;
    state.claimed = state.claimed?.filter((each) => !instances.includes(each));
    await sendSignal(coordinatorId(settings.cluster), dropClaims, { holder: id, instances });
  },

  /** It sets no limit here, since only asking the coordinator again can find out whether there is room again. */
  ask({ state: { shortage } }) {
    if (!shortage?.figures) return PASS;
    const reason = { kind: 'cluster-budget', ...shortage.figures, since: isoTime(shortage.since) } as const;
    return { is: 'wait', reason, atMost: Infinity };
  },

  // The coordinator is not asked during a termination, so the time would stay in the past.
  dueAt: (cycle) => (isTerminating(cycle) ? undefined : cycle.state.shortage?.askAgainAt),
};
