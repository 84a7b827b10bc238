import { earliest } from '../../model/runtime/lists';
import type { WaitReason } from '../../model/status/wait-reasons';
import type { Cycle } from '../cycle/cycle';
import { etcd } from '../etcd/gate';
import { brakes } from '../broken/gate';
import type { Retirement } from '../retirement/retirement';
import { clusterBudget } from './cluster-budget';
import type { Gate } from './gate';
import { health } from './health';
import { maintenanceWindow } from './maintenance-window';
import { steps } from './steps';
import { workloads } from './workloads';

/** The status names the first that waits. */
export const GATES: readonly Gate[] = [brakes, health, maintenanceWindow, clusterBudget, steps, workloads, etcd];

const verdictsOf = (cycle: Cycle) => GATES.flatMap((gate) => gate.ask?.(cycle) ?? []);

/** How many more nodes the gates let the cycle start. */
export function startLimitOf(cycle: Cycle): number {
  const limits = verdictsOf(cycle).map((verdict) => {
    // `failIfGateFails` ends the cycle instead.
    if (verdict.is === 'fail') return Infinity;
    return verdict.atMost ?? (verdict.is === 'pass' ? Infinity : cycle.detachedCount);
  });
  return Math.min(...limits);
}

export const gateReasonsOf = (cycle: Cycle): WaitReason[] =>
  verdictsOf(cycle).flatMap((verdict) => (verdict.is === 'wait' ? verdict.reason : []));

export const gateFailureOf = (cycle: Cycle) => verdictsOf(cycle).find((verdict) => verdict.is === 'fail')?.message;

export const gatesDueAt = (cycle: Cycle) =>
  cycle.state.ending ? undefined : earliest(GATES.map((gate) => gate.dueAt?.(cycle)));

export function updateGates(cycle: Cycle): void {
  for (const gate of GATES) gate.update?.(cycle);
}

export const gatesLetEnd = (cycle: Cycle) => GATES.every((gate) => gate.mayEnd?.(cycle) ?? true);

export function stopGates(): void {
  for (const gate of GATES) gate.stop?.();
}

export const readGates = (cycle: Cycle) =>
  inTurn(
    cycle,
    GATES.map(({ read }) => read),
  );
export const cancelReservations = (cycle: Cycle) =>
  inTurn(
    cycle,
    GATES.map((gate) => gate.cancelReservations),
  );
export const awaitRecovery = (run: Retirement) =>
  inTurn(
    run,
    GATES.map(({ node }) => node?.awaitRecovery),
  );

/** Those of the instances that every gate lets start. */
export function reserveStarts(cycle: Cycle, wanted: string[]): Promise<string[]> {
  let granted: Promise<string[]> | undefined;
  for (const reserve of GATES.flatMap((gate) => gate.reserve ?? [])) {
    granted = granted?.then((left) => reserve(cycle, left)) ?? reserve(cycle, wanted);
  }
  return granted ?? Promise.resolve(wanted);
}

/** It is not `async`, because the order of the commands in recorded histories depends on how often each path awaits. */
function inTurn<T>(subject: T, calls: (((subject: T) => Promise<void> | undefined) | undefined)[]): Promise<void> {
  let last: Promise<void> | undefined;
  for (const call of calls.flatMap((each) => each ?? [])) last = last?.then(() => call(subject)) ?? call(subject);
  return last ?? Promise.resolve();
}
