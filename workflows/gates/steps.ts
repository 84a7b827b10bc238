import { type CycleStep, stepSizes, stepsOf } from '../../model/gates/steps';
import { sum } from '../../model/runtime/lists';
import type { Attribution, CycleStatus } from '../../model/status/status';
import type { Cycle } from '../cycle/cycle';
import { type Gate, PASS } from './gate';
import { hasPassed, whenWatchedFor, watchedTime } from './health';

/** The nodes go in steps. After each comes its soak, a reading of the health gates, and perhaps a person's `resume`. */
export const steps: Gate = {
  ask(cycle) {
    const step = stepNumberOf(cycle);
    switch (cycle.state.canary?.is) {
      case undefined:
        return PASS;
      case 'flying':
        return { is: 'pass', atMost: nodesLeft(cycle) };
      case 'soaking': {
        const leftMs = Math.max(0, (soakEnds(cycle) ?? 0) - watchedTime(cycle));
        return { is: 'wait', reason: { kind: 'canary-soak', leftMs, step }, atMost: 0 };
      }
      case 'awaiting-approval':
        return { is: 'wait', reason: { kind: 'canary-approval', step }, atMost: 0 };
    }
  },

  update(cycle): void {
    const { state } = cycle;
    if (watchedTime(cycle) >= (soakEnds(cycle) ?? Infinity) && hasPassed(cycle, `step ${indexOf(cycle) + 1}`)) {
      if (currentStep(cycle)?.approve) awaitApproval(cycle);
      else beginNextStep(cycle);
    }
    if (state.canary?.is !== 'flying' || !cycle.windowIsEmpty) return;
    if (cycle.waiting.length > 0 ? nodesLeft(cycle) > 0 : !hasStepsLeft(cycle)) return;
    // A cycle that the first release began has no gates to read first.
    if (!state.health && currentStep(cycle)?.approve) return awaitApproval(cycle);
    state.canary = { ...state.canary, is: 'soaking', since: watchedTime(cycle) };
    cycle.wake();
  },

  dueAt(cycle) {
    const ends = soakEnds(cycle);
    return ends === undefined ? undefined : whenWatchedFor(cycle, ends);
  },

  mayEnd: (cycle) => !hasStepsLeft(cycle) && hasPassed(cycle, 'end'),
};

export function approveStep(cycle: Cycle, { at, by, reason }: Attribution & { at: string }): void {
  const { state } = cycle;
  if (state.canary?.is !== 'awaiting-approval' || state.ending) return;
  (state.approvals ??= []).push({ step: indexOf(cycle) + 1, at, by, reason });
  beginNextStep(cycle);
}

export function stepNumberOf(cycle: Cycle): CycleStatus['step'] {
  const { canary, request } = cycle.state;
  return canary && request?.steps && { number: indexOf(cycle) + 1, of: request.steps.length };
}

/** How long the cycle has soaked or been held by a gate, and how long it has yet to soak. */
export function soakTimesOf(cycle: Cycle): { spentMs: number; leftMs: number } {
  const { canary } = cycle.state;
  const soaks = stepsOf(cycle.request).map(({ soakMs = 0 }) => soakMs);
  const current = canary?.is === 'soaking' ? watchedTime(cycle) - canary.since : 0;
  const soakedMs = sum(soaks.slice(0, canary && indexOf(cycle))) + current;
  return { spentMs: soakedMs + cycle.now - watchedTime(cycle), leftMs: Math.max(0, sum(soaks) - soakedMs) };
}

const indexOf = ({ state }: Cycle) => state.canary?.step ?? 0;

const currentStep = (cycle: Cycle): CycleStep | undefined => stepsOf(cycle.request)[indexOf(cycle)];

/** Every step is run, even after the last node. A canary is only there for the sake of the nodes that follow it. */
const hasStepsLeft = ({ state }: Cycle) => state.canary !== undefined && state.request?.steps !== undefined;

function awaitApproval(cycle: Cycle): void {
  cycle.state.canary = { is: 'awaiting-approval', step: cycle.state.canary?.step };
  cycle.setHold('gate', true);
}

function beginNextStep(cycle: Cycle): void {
  const step = indexOf(cycle) + 1;
  cycle.state.canary = step < stepsOf(cycle.request).length ? { is: 'flying', step } : undefined;
  cycle.wake();
}

function nodesLeft(cycle: Cycle): number {
  const { selected, request } = cycle;
  const begun = selected.filter(({ begun, state }) => begun && (state.is === 'retiring' || state.is === 'done'));
  return Math.max(0, (stepSizes(stepsOf(request), selected.length)[indexOf(cycle)] ?? 0) - begun.length);
}

/** A reading of `watchedTime`. */
function soakEnds(cycle: Cycle): number | undefined {
  const { canary } = cycle.state;
  return canary?.is === 'soaking' ? canary.since + (currentStep(cycle)?.soakMs ?? 0) : undefined;
}
