import { stopUnbegunCycle } from './early';
import { pinGroups, unpinGroup } from './pins';
import { takeOverCycle } from './take-over';

export const rollbackWork = { stopUnbegunCycle, takeOverCycle, pinGroups, unpinGroup };
