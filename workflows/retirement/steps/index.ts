import { confirmBroken, confirmBrokenAgain } from '../../broken/steps';
import { runPreTerminationChecks } from './checks';
import { cordon } from './cordon';
import { drain } from './drain';
import { passGates, passGatesAgain } from './gates';
import { leaveLoadBalancersFirst } from './load-balancers';
import type { RetirementStep } from './step';
import { awaitVolumesDetached } from './volumes';

/** Everything that comes before the instance is terminated, in order. A restore undoes it in reverse. */
export const STEPS: readonly RetirementStep[] = [
  ...passGates,
  confirmBroken,
  cordon,
  runPreTerminationChecks,
  leaveLoadBalancersFirst,
  drain,
  awaitVolumesDetached,
  confirmBrokenAgain,
  ...passGatesAgain,
];
