import { assessFleet } from './check';
import { takeInventory } from './discovery';
import { findPausedByHand, switchFreeze } from './freeze';
import { lineUp } from './lineup';
import { findNodeGroups } from './node-groups';
import { askForRoom, awaitCycle, readWindows } from './turn';
import { purgeWarmPool, retireStale } from './warm-pool';

export const fleetWork = {
  takeInventory,
  findNodeGroups,
  lineUp,
  assessFleet,
  switchFreeze,
  findPausedByHand,
  awaitCycle,
  readWindows,
  askForRoom,
  purgeWarmPool,
  retireStale,
};
