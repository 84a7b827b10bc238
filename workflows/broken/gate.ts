import { pollDelay } from '../../model/runtime/long-wait';
import type { Cycle } from '../cycle/cycle';
import type { GroupState, Target } from '../cycle/state';
import { type Gate, PASS } from '../gates/gate';
import { observe } from '../runtime/activities';

/**
 * For a cycle of broken nodes: spares those that have recovered, and launches and starts nothing while a brake holds.
 * It waits, and does not fail, because healing would take healthy replacements away in the middle of an outage.
 */
export const brakes: Gate = {
  // It comes first among the gates and is not `async`, so that other cycles await no more often than their histories did.
  read: (cycle) => (cycle.request.unhealthy ? review(cycle) : undefined),

  ask({ state: { brokenNodes } }) {
    const { brake, badSpare } = brokenNodes ?? {};
    if (badSpare?.isBroken) {
      return { is: 'fail', message: `Replacement ${badSpare.name} is broken too: ${badSpare.symptom}` };
    }
    if (brake) return { is: 'wait', reason: { kind: 'brake', brake }, atMost: 0 };
    if (!badSpare) return PASS;
    return { is: 'wait', reason: { kind: 'suspect-replacement', node: badSpare.name }, atMost: 0 };
  },

  dueAt: ({ state }) => state.brokenNodes?.readAgainAt,
};

async function review(cycle: Cycle): Promise<void> {
  const { state, request, settings } = cycle;
  const waiting = cycle.waiting.map(({ instanceId }) => instanceId);
  if (!request.unhealthy || waiting.length === 0) return void (state.brokenNodes = undefined);
  const { recovered, ...found } = await observe('Look at the broken nodes and the brakes').reviewBroken({
    policy: request.unhealthy,
    groups: state.groupNames,
    waiting,
    spares: state.groups.flatMap(({ ledger }) => ledger.spares.map(({ instanceId }) => instanceId)),
  });
  state.brokenNodes = { ...found, readAgainAt: Date.now() + pollDelay(state.startedAt, settings) };
  for (const target of cycle.waiting.filter(({ instanceId }) => recovered.includes(instanceId))) {
    target.state = { is: 'skipped', why: `${target.name} no longer needs replacing, and is spared`, spared: true };
  }
}

/**
 * The dead nodes of a group that has been unable to launch for half of the time that a replacement may take. They go
 * without one: they have no capacity to lose, their StatefulSets' pods wait for them, and they may hold the very quota
 * that the launch lacks. A replacement that was launched and did not become ready is never a reason.
 */
export function goingWithoutReplacement(cycle: Cycle, group: GroupState, waiting: Target[]): Target[] {
  const { ledger, zonal, launchAwaitedSince } = group;
  const failingSince = zonal?.failure?.since ?? (ledger.launchProblem ? launchAwaitedSince : undefined);
  if (ledger.spares.length > 0 || cycle.now < (failingSince ?? Infinity) + cycle.request.timeouts.scaleUpMs / 2)
    return [];
  return waiting.filter(({ instanceId }) => cycle.state.brokenNodes?.dead.includes(instanceId)).slice(0, 1);
}
