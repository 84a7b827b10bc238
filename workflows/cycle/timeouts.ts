import { formatDuration } from '../../model/runtime/duration';
import { type Ledger, owed } from '../../model/cycle/ledger';
import { count } from '../../model/runtime/text';
import { Account } from '../migrate/account';
import type { Cycle } from './cycle';

/** Something that the cycle itself waits for. Retirements keep their own time. */
export interface Wait {
  since: number;
  /** A reading of the cycle's clock. */
  until: number;
  waitingFor: string;
  /** Why the cycle fails when the time is up. */
  failure: string;
}

export function replacementWaits(cycle: Cycle): (Wait & { group: string; name?: string })[] {
  if (!cycle.state.request) return [];
  const { timeouts, healthChecks } = cycle.request;
  return cycle.state.groups.flatMap(({ ledger, unready, zonal, ...state }) => {
    const failed = cycle.state.ending ? undefined : zonal?.failure;
    const launchAwaitedSince = failed?.since ?? state.launchAwaitedSince;
    const [group, launchProblem] = [ledger.group, failed?.problem ?? ledger.launchProblem];
    const waits = ledger.spares.flatMap(({ instanceId, nodeName, waitingFor, failingCheck }) => {
      const times = unready[instanceId];
      if (!times || waitingFor === undefined) return [];
      const name = nodeName ?? instanceId;
      const checkEnds =
        (times.checkingSince ?? Infinity) + (healthChecks[failingCheck ?? -1]?.waitPeriodMs ?? Infinity);
      const until = Math.min(times.since + timeouts.scaleUpMs, checkEnds);
      const failure = `Replacement ${name} was not ready after ${formatDuration(until - times.since)}: ${waitingFor}`;
      return { group, name, since: times.since, until, waitingFor, failure };
    });
    if (launchAwaitedSince === undefined) return waits;
    const why = launchProblem ? `: ${launchProblem}` : '';
    const launch = {
      group,
      since: launchAwaitedSince,
      until: launchAwaitedSince + timeouts.scaleUpMs,
      waitingFor: `${count(Math.max(1, owed(ledger)), 'instance')} to launch${why}`,
      failure: `${group} launched no replacement in ${formatDuration(timeouts.scaleUpMs)}${why}`,
    };
    return [...waits, launch];
  });
}

/** The waits that can fail the cycle. A replacement is not among them once no node is left that needs one. */
export function fatalWaits(cycle: Cycle): Wait[] {
  if (!cycle.advancing) return [];
  const needy = new Set(cycle.waiting.map(({ group }) => group));
  const account = Account.of(cycle);
  if (account && needy.size + account.begun.length > 0) needy.add(account.destination.ledger.group);
  const needed = ({ group }: { group: string }) =>
    needy.has(group) || cycle.groupOf({ group }).ledger.vacated.length > 0;
  return replacementWaits(cycle).filter(needed);
}

/** Starts and stops the stopwatches on launches and spares, after any change to a ledger. */
export function updateWaitTimes(cycle: Cycle): void {
  for (const group of cycle.state.groups) {
    const { ledger, unready, launchAwaitedSince: asked } = group;
    // When somebody removes an unready spare, its successor inherits its timer. Otherwise an autoscaler that removes
    // unready nodes could keep the cycle waiting for ever.
    const lost = Object.entries(unready).filter(([id]) => !isKnown(ledger, id));
    const oldest = Math.min(asked ?? cycle.now, ...lost.map(([, { since }]) => since));
    const progressed = Object.keys(unready).some((id) =>
      ledger.spares.some((s) => s.instanceId === id && !s.waitingFor),
    );
    const inNeed = owed(ledger) > 0 || lost.length > 0;
    group.launchAwaitedSince = inNeed ? (progressed ? cycle.now : oldest) : undefined;
    group.unready = {};
    for (const { instanceId, waitingFor, failingCheck } of ledger.spares) {
      if (waitingFor === undefined) continue;
      const { since = oldest, checkingSince } = unready[instanceId] ?? {};
      group.unready[instanceId] = {
        since,
        checkingSince: failingCheck === undefined ? checkingSince : (checkingSince ?? cycle.now),
      };
    }
  }
}

function isKnown({ spares, others, old }: Ledger, instanceId: string): boolean {
  return (
    spares.some((spare) => spare.instanceId === instanceId) || others.includes(instanceId) || old.includes(instanceId)
  );
}
