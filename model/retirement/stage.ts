import type { TerminationPermit } from '../messages';
import type { HookResult } from '../settings';
import type { SizeEffect } from './reports';

/** How the instance was sent on its way. */
export interface Departure {
  at: number;
  sizeEffect: SizeEffect;
  /** What its lifecycle hooks are completed with. */
  result: HookResult;
}

/** How far a retirement has taken its node. */
export type Stage =
  /** There is nothing to undo. */
  | { is: 'in-service' }
  /** The steps have begun, so there may be something to undo. */
  | { is: 'emptying' }
  /** The node is empty, and waits for its cycle's permit. */
  | { is: 'drained'; permit?: TerminationPermit }
  /** The call to terminate is under way, and cannot be called back. */
  | { is: 'terminating'; permit?: TerminationPermit }
  /** The instance is on its way out. From here on nothing pauses, aborts or times out. */
  | { is: 'leaving'; departure: Departure }
  /** The same, with nothing left to undo. */
  | { is: 'finished'; departure: Departure };

export type StageEvent =
  | { is: 'cordoning' }
  | { is: 'emptied' }
  | { is: 'permitted'; permit: TerminationPermit }
  | { is: 'termination-sent' }
  /** The termination was given up or refused, or the node was not empty after all. */
  | { is: 'kept' }
  | { is: 'departed'; departure: Departure }
  /** The instance has come back, from a warm pool or after a notice that did not come true. */
  | { is: 'returned' }
  /** The node is restored, or its Node is deleted. */
  | { is: 'cleaned-up' };

/** The only way from one stage to another. An event that does not apply to the stage changes nothing. */
export function nextStage(stage: Stage, event: StageEvent): Stage {
  switch (event.is) {
    case 'cordoning':
      return stage.is === 'in-service' ? { is: 'emptying' } : stage;
    case 'emptied':
      return stage.is === 'emptying' ? { is: 'drained' } : stage;
    case 'permitted':
      return stage.is === 'drained' || permitOf(stage) ? { ...stage, ...{ permit: event.permit } } : stage;
    case 'termination-sent':
      return departureOf(stage) ? stage : { is: 'terminating', permit: permitOf(stage) };
    case 'kept':
      return stage.is === 'drained' || stage.is === 'terminating' ? { is: 'emptying' } : stage;
    case 'departed':
      return { is: stage.is === 'in-service' ? 'finished' : 'leaving', departure: event.departure };
    case 'returned':
      return departureOf(stage) ? { is: stage.is === 'leaving' ? 'emptying' : 'in-service' } : stage;
    case 'cleaned-up':
      return 'departure' in stage ? { ...stage, is: 'finished' } : { is: 'in-service' };
  }
}

export const permitOf = (stage: Stage) => ('permit' in stage ? stage.permit : undefined);
export const departureOf = (stage: Stage) => ('departure' in stage ? stage.departure : undefined);
export const needsCleanUp = ({ is }: Stage) => is !== 'in-service' && is !== 'finished';
