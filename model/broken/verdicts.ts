import { describeFreeze } from '../coordinator/freeze';
import { admit } from '../gates/cluster-budget';
import { count, some } from '../runtime/text';
import { inCycleOrder } from '../schedule/group-order';
import {
  type ClusterFacts,
  failuresOf,
  type NodeGroupState,
  noRoom,
  type Ruling,
  type Verdict,
  whileRunning,
} from '../schedule/schedule';
import { type Brake, describeBrake, isClusterWide } from './brakes';

/** A NodeGroup that has opted in, as a check finds it. `stale` are its broken nodes, and `cycle` is their cycle. */
export interface BrokenState extends NodeGroupState {
  /** Those of the broken nodes that are dead, and that no earlier retirement has given up on. */
  dead: { instanceId: string; nodeName?: string; group: string }[];
  brakes: Brake[];
  /** Broken nodes that have opted out. */
  optedOut: string[];
  /** Why some other broken nodes cannot be replaced without a person. */
  leftOut?: { message: string; nodes: string[] };
}

/** Broken nodes wait neither for a maintenance window nor for the NodeGroups of an earlier rank. */
export function decideBroken(standings: readonly BrokenState[], facts: ClusterFacts): Verdict[] {
  const taken = new Map<string, string>();
  const rule = (nodeGroup: BrokenState): Ruling => {
    const { cycle, stale: broken, skipped, groups, brakes, dead, optedOut, leftOut } = nodeGroup;
    const names = broken.map(({ name }) => name);
    const ids = broken.map(({ instanceId }) => instanceId);
    const isRunning = nodeGroup.last?.outcome === 'running';
    const [brake] = brakes;
    if (brake) {
      const stall = brakes.some(isClusterWide) ? 'cluster-brake' : 'brake';
      return { state: 'stopped', message: describeBrake(brake), inTheWay: brake.nodes, stall };
    }
    if (isRunning) return whileRunning(nodeGroup, dead.length > 0 ? [] : ids, facts);
    if (skipped) return { state: 'skipped', message: skipped };
    if (broken.length === 0) {
      if (leftOut) return { state: 'skipped', message: leftOut.message, inTheWay: leftOut.nodes, stall: 'skipped' };
      if (optedOut.length > 0) return { state: 'skipped', message: `Broken, but opted out: ${some(optedOut)}` };
      return { state: 'current', message: 'No node is broken' };
    }

    const failures = failuresOf(nodeGroup);
    if (failures > nodeGroup.maxFailures) {
      const problem = `Halted after ${count(failures, 'failed cycle')}, with ${some(names)} broken`;
      const mend = `See why with noderoll status ${cycle}, then run noderoll cycle ${nodeGroup.name} --unhealthy`;
      return { state: 'halted', message: `${problem}. ${mend}`, cycle, inTheWay: names, stall: 'halted' };
    }
    if (facts.freeze) return { state: 'waiting', message: describeFreeze(facts.freeze), stall: 'frozen' };
    const holder = nodeGroup.heldBy ?? groups.map((group) => taken.get(group)).find(Boolean);
    if (holder) {
      // The holder may be waiting for the very budget that a dead node uses up.
      if (nodeGroup.heldBy && dead.length > 0) return retiringBeside(holder, dead, facts.dry);
      const message = `${holder} has one of its groups, so ${some(names)} cannot be replaced`;
      return { state: 'waiting', message, inTheWay: names, stall: 'held' };
    }
    if (dead.length === 0 && admit(facts.budget, ids).length === 0) return noRoom(facts.budget, facts);

    for (const group of groups) taken.set(group, cycle);
    if (facts.dry) return { state: 'would-start', message: `Would replace ${some(names)}` };
    return { state: 'started', message: `Started ${cycle} to replace ${some(names)}`, cycle };
  };
  return inCycleOrder(standings).map((each) => ({
    nodeGroup: each.name,
    ...rule(each),
    stale: each.stale.map(({ name }) => name),
  }));
}

/** A verdict that starts work and names no cycle means retirements. */
function retiringBeside(holder: string, dead: BrokenState['dead'], dry: boolean): Ruling {
  const names = some(dead.map(({ nodeName, instanceId }) => nodeName ?? instanceId));
  const what = `${names} without a replacement first, since ${holder} has the group`;
  return dry
    ? { state: 'would-start', message: `Would retire ${what}` }
    : { state: 'started', message: `Retiring ${what}` };
}

/** Broken nodes go before stale ones, and an outage is no time to begin an update. */
export function afterBroken<T extends NodeGroupState>(standings: T[], broken: BrokenState[], verdicts: Verdict[]): T[] {
  return standings.map((nodeGroup) => {
    const ahead = broken
      .filter(({ groups }) => groups.some((group) => nodeGroup.groups.includes(group)))
      .find(({ name, brakes }) => {
        const { state } = verdicts.find((verdict) => verdict.nodeGroup === name) ?? {};
        return state === 'stopped'
          ? brakes.some(({ on }) => on !== 'replacements')
          : state === 'started' || state === 'running';
      });
    return ahead ? { ...nodeGroup, brokenFirst: ahead.stale.map(({ name }) => name) } : nodeGroup;
  });
}
