import { useRig } from '../support/rig';
import { balancerCases } from './balancers.cases';
import { cycleCases } from './cycles.cases';
import { interruptionCases } from './interruptions.cases';
import { launchCases } from './launch.cases';
import { outageCases } from './outages.cases';
import { queueCases } from './queue.cases';
import { terminateCases } from './terminate.cases';

const rig = useRig({
  NODEROLL_HOOK_NAMES: 'named',
  NODEROLL_QUEUE_VISIBILITY: '3s',
  NODEROLL_SWEEP_INTERVAL: '4s',
  NODEROLL_REGISTRATION_WAIT: '8s',
  NODEROLL_UNREACHABLE: '1s',
  NODEROLL_LAUNCH_TIMEOUT: '10s',
});

describe('with one steady worker', () => {
  terminateCases(rig);
  launchCases(rig);
  cycleCases(rig);
  interruptionCases(rig);
  queueCases(rig);
  balancerCases(rig);
});

describe('through outages', () => outageCases(rig));
