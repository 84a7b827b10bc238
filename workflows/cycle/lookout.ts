import { CancellationScope } from '@temporalio/workflow';
import type { Sighting, Watchlist } from '../../activities/watch';
import { reconcile } from '../../model/ledger';
import { count } from '../../model/text';
import { observe } from '../activities';
import { conditionBy } from '../flow';
import type { Cycle } from './cycle';
import { isReleasing } from './releases';
import { pauseIfRelaunched } from './freshness';
import { restartStopwatches } from './timeouts';

interface Watch {
  key: string;
  scope: CancellationScope;
  outcome?: { sighting: Sighting } | { error: unknown };
}

/** The cycle's eyes. A sighting is applied only to the very state that it was asked about. */
export class Lookout {
  private watch?: Watch;

  constructor(private readonly cycle: Cycle) {}

  /** Brings the ledgers up to date now. */
  async look(): Promise<void> {
    this.stop();
    this.apply(await observe('Read the groups').look(this.watchlist()));
  }

  /** Waits until the world differs from the ledgers, a signal stirs the cycle, or the time `at` comes. */
  async nextChange(at: number | undefined): Promise<void> {
    const { cycle } = this;
    if (cycle.stirred) return;
    const watch = this.start();
    await conditionBy(() => cycle.stirred || watch.outcome !== undefined, at);
    if (!watch.outcome) return;
    this.watch = undefined;
    if ('error' in watch.outcome) throw watch.outcome.error;
    // A termination that has been reported but not booked would be booked wrongly from the sighting.
    const unbooked = cycle.inFlight.some(({ state }) => state.released && state.report?.sizeEffect && !state.booked);
    if (!unbooked) this.apply(watch.outcome.sighting);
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
        (sighting) => (watch.outcome = { sighting }),
        (error: unknown) => (watch.outcome = { error }),
      );
    return (this.watch = watch);
  }

  private watchlist(): Watchlist {
    const { state, request, inFlight } = this.cycle;
    const gated = state.slots.some(({ since }) => since !== undefined);
    return {
      // A read cannot tell our own decrement from somebody else's, so the groups wait until it has been reported.
      groups: isReleasing(this.cycle)
        ? []
        : state.groups.map(({ ledger, lastingTaints, launches }) => ({
            ledger,
            lastingTaints,
            launches: state.ending ? undefined : launches,
          })),
      healthChecks: state.ending ? [] : request.healthChecks,
      slots: gated ? state.slots.map(({ since, ...slot }) => ({ ...slot, settling: since !== undefined })) : [],
      load: this.cycle.load,
      retiring: inFlight.map(({ instanceId }) => instanceId),
    };
  }

  private apply({ groups, launches, slots, silent }: Sighting): void {
    const { cycle } = this;
    const { state } = cycle;
    for (const [at, group] of state.groups.entries()) {
      pauseIfRelaunched(cycle, group, launches[at] ?? undefined);
      const before = group.ledger;
      if (groups[at]) group.ledger = reconcile(before, groups[at]);
      const lost = before.surplus - group.ledger.surplus;
      if (lost > 0) cycle.note(`Somebody else took ${count(lost, 'extra instance')} of ${before.group} back`);
    }
    for (const slot of state.slots) slot.waitingFor = slots[slot.instanceId] ?? slot.waitingFor;
    state.slots = state.slots.filter(({ waitingFor }) => waitingFor?.length !== 0);
    for (const target of cycle.inFlight.filter(
      ({ instanceId, state: s }) => silent.includes(instanceId) && !s.report?.end,
    )) {
      cycle.note(`The retirement of ${target.name} ended without a word, and was started again`);
      target.state = { ...target.state, told: undefined, report: undefined, released: undefined };
    }
    cycle.waitingFor = [];
    restartStopwatches(cycle);
    cycle.revision += 1;
  }
}
