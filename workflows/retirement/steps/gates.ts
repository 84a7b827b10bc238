import { GATES } from '../../gates';
import type { RetirementStep } from './step';

const guards = GATES.flatMap(({ node }) => node ?? []);

export const passGates = guards.map((guard): RetirementStep => ({
  atDeadline: 'fails',
  run: (run, { orders }) => guard.enter(run, orders),
  undo: (run) => guard.leave(run),
}));

/** A drain can take hours, in which a gate may have closed. */
export const passGatesAgain = passGates.map((step): RetirementStep => ({ ...step, undo: undefined }));
