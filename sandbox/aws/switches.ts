import { Random } from '../random';
import type { Profile } from './timings';

/** Each question that AWS's documentation leaves open, with its plausible answers. The first is the default. */
export const SWITCHES = {
  /** When does a successful LaunchInstances raise desired capacity? */
  launchRaisesDesired: ['at-once', 'when-in-service', 'never'],
  /** What does LaunchInstances do if it would pass the maximum? */
  launchAtMaximum: ['refused', 'launches-what-fits', 'raises-maximum'],
  /** What does LaunchInstances do while the Launch process is suspended? */
  launchWhileSuspended: ['refused', 'launches'],
  /** What does LaunchInstances do in a zone that a zonal shift avoids? */
  launchInShiftedZone: ['refused', 'launches'],
  /** Does the token of a LaunchInstances that launched nothing keep giving that reply? */
  failedLaunchToken: ['stored', 'forgotten'],
  /** Does LaunchInstances need iam:PassRole for the template's instance profile? */
  launchNeedsPassRole: ['no', 'yes'],
  /** Does a change of the maximum alone need the right to use the launch template? */
  resizeNeedsPassRole: ['no', 'yes'],
  /** Until when does terminating a launching instance give ScalingActivityInProgress? */
  terminateRefusedUntil: ['launched', 'in-service', 'hook'],
  /** What does an explicit terminate do while the Terminate process is suspended? */
  terminateWhileSuspended: ['terminates', 'refused', 'waits'],
  /** What does a terminate with decrement do, if the instance is terminating already? */
  repeatedTerminate: ['decrements-again', 'ignored', 'refused'],
  /** What becomes of the overrides when an update of a mixed instances policy leaves them out? */
  omittedOverrides: ['kept', 'dropped'],
  /** Does a group's instance list give the template version as a number, or as the group's `$Latest` or `$Default`? */
  instanceVersion: ['number', 'alias'],
  /** Do the reads of Auto Scaling lag as those of EC2 do? */
  autoScalingReads: ['lag', 'current'],
  /** With which code does Auto Scaling throttle? */
  throttlingCode: ['Throttling', 'RateExceeded'],
  /** With which code does EC2 refuse expired credentials? */
  expiredCodeOfEc2: ['RequestExpired', 'AuthFailure', 'ExpiredToken'],
  /** Does a deregistered target without connections stay `draining` for the whole delay? */
  idleTargetDrain: ['whole-delay', 'ends-early'],
} as const;

export type Switches = { -readonly [Name in keyof typeof SWITCHES]: (typeof SWITCHES)[Name][number] };

function answer(choose: (answers: readonly string[], name: string) => string | undefined): Switches {
  const entries = Object.entries(SWITCHES).map(([name, answers]) => [name, choose(answers, name)]);
  return Object.fromEntries(entries) as Switches;
}

export function switchesOf(profile: Profile): Switches {
  const defaults = answer((answers) => answers[0]);
  return profile === 'fast' ? defaults : { ...defaults, terminateRefusedUntil: 'in-service' };
}

/** One answer to each question. A new switch does not change what a seed draws for the others. */
export function drawSwitches(seed: number): Switches {
  return answer((answers, name) => new Random(seed, name).pick(answers));
}
