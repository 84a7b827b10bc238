import { assessFleet } from './check';
import { takeInventory } from './discovery';
import { lineUp } from './group-order';
import { findNodeGroups } from './node-groups';

export const scheduleWork = { takeInventory, findNodeGroups, lineUp, assessFleet };
