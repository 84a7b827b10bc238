import { useRig } from '../../support/rig';
import { balancerCases } from './balancers.cases';
import { cycleCases } from './cycles.cases';
import { interruptionCases } from './interruptions.cases';
import { launchCases } from './launch.cases';
import { queueCases } from './queue.cases';
import { HOOK_SETTINGS } from './stage';
import { terminateCases } from './terminate.cases';
import { withoutTemporalCases } from './without-temporal.cases';

const rig = useRig(HOOK_SETTINGS);

describe('with one steady worker', () => {
  terminateCases(rig);
  launchCases(rig);
  cycleCases(rig);
  interruptionCases(rig);
  queueCases(rig);
  balancerCases(rig);
});

describe('through an outage', () => withoutTemporalCases(rig));
