import { pinGroups, unpinGroup } from './pins';
import { takeOverCycle } from './take-over';

export const rollbackWork = { takeOverCycle, pinGroups, unpinGroup };
