import { CancellationScope } from '@temporalio/workflow';
import type { Observation, Watchlist } from '../../activities/cycle/watch';
import { type GroupView, reconcile } from '../../model/cycle/ledger';
import { count } from '../../model/runtime/text';
import { observe } from '../runtime/activities';
import { conditionBy } from '../runtime/cancellation';
import { historyIsOverdue } from '../runtime/history';
import { isPatched } from '../runtime/patches';
import type { Cycle } from './cycle';
import type { GroupState } from './state';
import { isTerminating } from './termination-permits';
import { pauseIfTemplateChanged } from './stale-replacements';
import { updateWaitTimes } from './timeouts';

interface Watch {
  key: string;
  scope: CancellationScope;
  outcome?: { observation: Observation } | { error: unknown };
}

/** Reads the groups for a cycle. An observation is dropped if the cycle has changed since it asked. */
export class GroupWatcher {
  private watch?: Watch;

  constructor(private readonly cycle: Cycle) {}

  /** Brings the ledgers up to date now. */
  async look(): Promise<void> {
    this.stop();
    this.apply(await observe('Read the groups').look(this.watchlist()));
  }

  /** Waits until the groups differ from their ledgers, a signal wakes the cycle, or the time `at` comes. */
  async nextChange(at: number | undefined): Promise<void> {
    const { cycle } = this;
    if (cycle.woken) return;
    const watch = this.start();
    await conditionBy(() => cycle.woken || watch.outcome !== undefined || historyIsOverdue(cycle.settings), at);
    if (!watch.outcome) return;
    this.watch = undefined;
    if ('error' in watch.outcome) throw watch.outcome.error;
    // A termination that has been reported but is not in the ledger yet would look like somebody else's.
    const unbooked = cycle.inFlight.some(({ state }) => state.released && state.report?.sizeEffect && !state.booked);
    if (unbooked) return;
    this.apply(watch.outcome.observation);
    if (watch.outcome.observation.mustLook) await this.look();
  }

  stop(): void {
    this.watch?.scope.cancel();
    this.watch = undefined;
  }

  private start(): Watch {
    const watchlist = this.watchlist();
    const key = JSON.stringify(watchlist);
    if (this.watch?.key === key) return this.watch;
    this.stop();
    const watch: Watch = { key, scope: new CancellationScope() };
    watch.scope
      .run(() => observe('Watch replacements and workloads').watch(watchlist))
      .then(
        (observation) => (watch.outcome = { observation }),
        (error: unknown) => (watch.outcome = { error }),
      );
    return (this.watch = watch);
  }

  private watchlist(): Watchlist {
    const { state, request, inFlight } = this.cycle;
    const gated = state.slots.some(({ since }) => since !== undefined);
    return {
      // A read cannot tell our own decrement from somebody else's, so the groups wait until it has been reported.
      groups: isTerminating(this.cycle)
        ? []
        : state.groups.map(({ ledger, lastingTaints, failingDaemonSets, launches }) => ({
            ledger,
            lastingTaints,
            failingDaemonSets,
            launches: state.ending ? undefined : launches,
          })),
      healthChecks: state.ending ? [] : request.healthChecks,
      slots: gated
        ? state.slots.map(({ since, ...slot }) => ({ ...slot, reasons: undefined, settling: since !== undefined }))
        : [],
      load: this.cycle.payloadShares,
      retiring: inFlight.map(({ instanceId }) => instanceId),
      reportsOthers: isPatched('changesByOthers'),
    };
  }

  private apply({ groups, launches, slots, slotReasons, silent }: Observation): void {
    const { cycle } = this;
    const { state } = cycle;
    for (const [at, group] of state.groups.entries()) {
      pauseIfTemplateChanged(cycle, group, launches[at] ?? undefined);
      if (groups[at]) applyView(cycle, group, groups[at]);
    }
    for (const slot of state.slots.filter(({ instanceId }) => instanceId in slots)) {
      slot.waitingFor = slots[slot.instanceId];
      slot.reasons = slotReasons?.[slot.instanceId];
    }
    state.slots = state.slots.filter(({ waitingFor }) => waitingFor?.length !== 0);
    for (const target of cycle.inFlight.filter(
      ({ instanceId, state: s }) => silent.includes(instanceId) && !s.report?.end,
    )) {
      cycle.note(`The retirement of ${target.name} ended without reporting, and was started again`);
      cycle.retire(target, { ...target.state, told: undefined, report: undefined, released: undefined });
    }
    cycle.progress = undefined;
    updateWaitTimes(cycle);
    cycle.revision += 1;
  }
}

function applyView(cycle: Cycle, group: GroupState, view: GroupView): void {
  const before = group.ledger;
  const { setSize, untagged, deleted } = view.byOthers ?? {};
  group.ledger = reconcile(before, view);
  group.lost = deleted ? 'group' : untagged ? 'tags' : undefined;
  const extras = count(before.surplus - group.ledger.surplus, 'extra instance');
  if (deleted) cycle.end('Failed', `Somebody deleted ${before.group}`);
  else if (setSize) {
    const change = `Somebody else set the desired capacity of ${before.group} from ${before.size.desired} to ${view.size.desired}`;
    cycle.note(
      `${change}, and the cycle keeps to that. It is not certain whether the new size includes the cycle's ${extras}`,
    );
  } else if (group.ledger.surplus < before.surplus) cycle.note(`Somebody else took ${extras} of ${before.group} back`);
}
