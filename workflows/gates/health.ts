import { type GateFailure, healthGatesOf } from '../../model/gates/health';
import { hasFailed, isHolding, unread } from '../../model/gates/readings';
import { readClock, setPaused, whenClockShows } from '../../model/runtime/clock';
import { logIgnored, logIntervention, textOf } from '../../model/status/interventions';
import type { WaitReason } from '../../model/status/wait-reasons';
import type { Cycle } from '../cycle/cycle';
import type { HealthState } from '../cycle/state';
import { isPatched } from '../runtime/patches';
import { type Gate, PASS } from './gate';
import { HealthWatcher } from './health-watcher';

/** Each run has its own. */
let watcher: HealthWatcher | undefined;

/**
 * The request's health gates and the built-in one. While one has a bad reading or cannot tell, no node starts and no
 * soak goes on. One that fails pauses the cycle or ends it.
 */
export const health = {
  read(cycle) {
    const { health: state, ending } = cycle.state;
    if (!state || ending) return undefined;
    watcher ??= new HealthWatcher(cycle, state, () => actOnReadings(cycle, state));
    return watcher.keepCurrent();
  },

  ask({ state: { health: state } }) {
    if (!state) return PASS;
    const reason = reasonOf(state);
    return reason ? { is: 'wait', reason, atMost: 0 } : { is: 'pass', atMost: state.awaited ? 0 : undefined };
  },

  stop: () => watcher?.stop(),
} satisfies Gate;

/** A canary that the first release began goes on without gates. */
export function openHealthGates({ state, request }: Cycle): void {
  const gates = healthGatesOf(request).map(unread);
  if (gates.length === 0 || !isPatched('healthGates')) return;
  state.health = { gates, newNodes: {}, clock: { pausedMs: 0 }, awaited: 'start' };
}

/** Set while a gate has paused the cycle, and if one has ended it. */
export const failedGateOf = ({ state }: Cycle): GateFailure | undefined => state.health?.failure;

/** Whether the gates have passed a reading that was taken for this checkpoint. If not, the next turn takes one. */
export function hasPassed(cycle: Cycle, checkpoint: string): boolean {
  const { health: state } = cycle.state;
  if (!state) return true;
  if (state.passed !== checkpoint && state.awaited !== checkpoint) {
    state.awaited = checkpoint;
    cycle.wake();
  }
  return state.passed === checkpoint && !state.gates.some(isHolding);
}

/** The cycle's clock, less the time for which a gate has held it: a soak that nobody could watch has proved nothing. */
export const watchedTime = ({ state, now }: Cycle) => (state.health ? readClock(state.health.clock, now) : now);

/** When `watchedTime` will show this, by the wall clock. */
export function whenWatchedFor({ state }: Cycle, reading: number): number | undefined {
  const onCycleClock = state.health ? whenClockShows(state.health.clock, reading) : reading;
  return onCycleClock === undefined ? undefined : whenClockShows(state.clock, onCycleClock);
}

function reasonOf({ gates, failure }: HealthState): WaitReason | undefined {
  if (failure) {
    return { kind: 'gate-failed', gate: failure.gate, detail: failure.detail, recovered: !gates.some(hasFailed) };
  }
  const { name: gate = '', latest, since = '', badInARow = 0, failAfter = 0 } = gates.find(isHolding) ?? {};
  if (!latest) return undefined;
  const { verdict, detail } = latest;
  return verdict === 'fail'
    ? { kind: 'gate-failing', gate, detail, badInARow, failAfter }
    : { kind: 'gate-cannot-tell', gate, detail, since };
}

/** It is called as soon as a reading comes, so that a failure takes hold even while the main loop waits for AWS. */
function actOnReadings(cycle: Cycle, state: HealthState): void {
  const { holds, ending, interventions } = cycle.state;
  state.clock = setPaused(state.clock, state.gates.some(isHolding), cycle.now);
  // Whoever has paused the cycle or frozen the cluster wants nothing done. The gates decide again when that ends.
  if (ending || holds.some((owner) => owner !== 'gate')) return;

  const hasBegun = hasLaunched(cycle);
  const failed = state.gates.find(hasBegun ? hasFailed : (gate) => hasFailed({ ...gate, failAfter: 1 }));
  if (!failed?.latest || state.gates.some((gate) => gate.name === state.failure?.gate && hasFailed(gate))) return;
  const { detail, at } = failed.latest;
  const action = hasBegun ? (cycle.request.onGateFailure ?? 'Pause') : 'Refuse';
  state.failure = { gate: failed.name, detail, at, action };
  if (action === 'Refuse') return cycle.end('Failed', `Not begun, because gate ${failed.name} fails: ${detail}`);
  const message = `Gate ${failed.name} failed: ${detail}`;
  if (action !== 'Pause') return cycle.end('Failed', message);
  logIntervention(interventions, 'pause', { reason: message });
  cycle.setHold('gate', true);
}

/** `serial` counts a resize or a launch from the moment at which it is asked for. */
const hasLaunched = ({ state, selected }: Cycle) =>
  state.serial > 0 || selected.some(({ begun, detached }) => begun === true || detached === true);

/** A `resume` ends a gate's pause once no gate fails any longer. It approves no step, for the status has asked for none. */
export function resumeAfterGate(cycle: Cycle, argument: unknown): void {
  const { health: state, interventions } = cycle.state;
  const failing = state?.gates.find(hasFailed);
  if (failing) logIgnored(interventions, 'resume', argument, `gate ${failing.name} still fails`);
  else logIntervention(interventions, 'resume', argument);
  if (state && !failing) endPause(cycle, state);
  cycle.setHold('person', false);
}

function endPause(cycle: Cycle, state: HealthState): void {
  const { canary, templateChange } = cycle.state;
  state.failure = undefined;
  cycle.setHold('gate', canary?.is === 'awaiting-approval' || templateChange !== undefined);
}

/** The gate decides nothing for the rest of the cycle, and the pause that it has caused ends. */
export function overrideGate(cycle: Cycle, argument: unknown): void {
  const { health: state, interventions, ending } = cycle.state;
  const gate = state?.gates.find(({ name }) => name === textOf(argument, 'gate'));
  const ignore = (why: string) => void logIgnored(interventions, 'override', argument, why);
  if (ending) return ignore('the cycle is ending');
  if (!state || !gate) return ignore('no such gate');
  if (gate.override) return ignore(`${gate.name} is overridden already`);
  if (!textOf(argument, 'reason')?.trim()) return ignore('no reason is given');

  const { at, by, reason } = logIntervention(interventions, 'override', argument, gate.name);
  gate.override = { at, by, reason };
  if (state.failure?.gate === gate.name) endPause(cycle, state);
  actOnReadings(cycle, state);
  cycle.wake();
}
