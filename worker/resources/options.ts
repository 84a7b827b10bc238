import { SECOND } from '../../model/runtime/duration';
import { duration, list, toggle } from '../option-kinds';

export const RESOURCE_OPTIONS = {
  serveCyclops: toggle(false, "Serve Cyclops' atlassian.com resources too. Stop its controller first"),
  requestNamespaces: list('Run CycleNodeRequests only from these namespaces. Otherwise from any'),
  deleteRequestsAfterMs: {
    ...duration(0, 'Delete a successful CycleNodeRequest this long after its creation. Otherwise it is kept'),
    default: undefined as number | undefined,
    shownDefault: undefined,
  },
  resourceSyncIntervalMs: duration(2 * SECOND, 'How often CycleNodeRequests and their cycles are brought in step'),
};
