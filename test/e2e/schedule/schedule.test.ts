import { useRig } from '../../support/rig';
import { clusterCases } from './cluster.cases';
import { driftCases } from './drift.cases';
import { scheduleCases } from './schedule.cases';

// The history limit is low, so that cycles and the coordinator carry their state across continue-as-new.
const rig = useRig({ NODEROLL_HISTORY_LIMIT: '150' });

// These take in the whole cluster, so they go first, and one at a time.
describe('the whole cluster', () => clusterCases(rig));

describe('group by group', () => {
  scheduleCases(rig);
  driftCases(rig);
});
