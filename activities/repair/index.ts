import { findLeftovers } from './leftovers';
import { awaitRetired, lowerFor, openAccount, planReturn, reattachFor, recordFor, releaseFor } from './groups';
import { liftShields, liftTaints, repairNode, withdrawOrphans } from './nodes';

export const repairWork = {
  findLeftovers,
  withdrawOrphans,
  repairNode,
  liftTaints,
  liftShields,
  openAccount,
  reattachFor,
  recordFor,
  lowerFor,
  planReturn,
  awaitRetired,
  releaseFor,
};
