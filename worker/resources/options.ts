import { SECOND } from '../../model/duration';
import { duration, list, toggle } from '../option-kinds';

export const RESOURCE_OPTIONS = {
  serveCyclops: toggle(false, "Serve Cyclops' atlassian.com resources too. Stop its controller first"),
  requestNamespaces: list('Run CycleNodeRequests only from these namespaces. Otherwise from any'),
  resourceSyncIntervalMs: duration(2 * SECOND, 'How often CycleNodeRequests and their cycles are brought in step'),
};
