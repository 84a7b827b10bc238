import { findClosed, joinRetirements, queueForSlot, takeLocks } from './coordination';
import { markTargets, shieldReplacements, unmarkTargets, unshieldReplacements } from './cycle-marks';
import { detachInstances, reattachInstance } from './detach';
import { drainNode, waitForVolumes } from './drain';
import { etcdWork } from './etcd';
import { fleetWork } from './fleet';
import { hookWork } from './hooks';
import { findSetAside, waitUntilGone } from './instance';
import { deleteNode, fenceNode, isolateNode, restoreNode } from './isolate';
import { awaitHealthCheck, sendTrigger } from './node-checks';
import { requestRetirement } from './node-request';
import { repairWork } from './operations';
import { makePlan } from './plan';
import { completeHooks, terminateInstance } from './release';
import { claimGroup, recordChanges, releaseGroup, setDesired } from './resize';
import { readRequest, survey } from './survey';
import { deregisterTargets, findTargets, registerTargets } from './targets';
import { asActivity, type Task } from './task';
import { look, watch } from './watch';
import type { World } from './world';
import { findStrandedPods } from './zonal';

/** Histories hold these names: renaming one breaks the workflows that are running. */
const work = {
  // Retiring a node
  ...{ requestRetirement, isolateNode, fenceNode, restoreNode, deleteNode, sendTrigger, awaitHealthCheck },
  ...{ drainNode, waitForVolumes, findTargets, deregisterTargets, registerTargets },
  ...{ terminateInstance, completeHooks, waitUntilGone },
  // Cycling groups
  ...{ readRequest, makePlan, survey, look, watch, findStrandedPods, findSetAside, joinRetirements },
  ...{ claimGroup, recordChanges, setDesired, releaseGroup, detachInstances, reattachInstance },
  ...{ markTargets, unmarkTargets, shieldReplacements, unshieldReplacements },
  ...hookWork,
  ...etcdWork,
  ...repairWork,
  ...fleetWork,
  // Coordinating
  ...{ takeLocks, queueForSlot, findClosed },
};

type Bound<Work> = {
  [Name in keyof Work]: Work[Name] extends (task: Task, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never;
};

export function createActivities(world: World) {
  const entries = Object.entries(work) as [string, (task: Task, ...args: unknown[]) => Promise<unknown>][];
  const bound = Object.fromEntries(entries.map(([name, each]) => [name, asActivity(world, each)]));
  return { ...(bound as Bound<typeof work>), readSettings: () => Promise.resolve(world.settings) };
}

export type Activities = ReturnType<typeof createActivities>;
