import { findClosed, joinRetirements, queueForSlot, takeLocks } from './coordinator/requests';
import { markTargets, shieldReplacements, unmarkTargets, unshieldReplacements } from './cycle/marks';
import { detachInstances, reattachInstance } from './cycle/detach';
import { drainNode } from './retirement/drain';
import { waitForVolumes } from './retirement/volumes';
import { etcdWork } from './etcd';
import { scheduleWork } from './schedule';
import { brokenNodeWork } from './broken';
import { intakeWork } from './intake';
import { findPausedByHand, switchFreeze } from './coordinator/freeze';
import { purgeWarmPool, retireStale } from './cycle/warm-pool';
import { readHealthGates, watchHealthGates } from './gates/health';
import { askForRoom, awaitCycle, readWindows } from './gates/start';
import { findSetAside, waitUntilGone } from './retirement/instance';
import { deleteNode, fenceNode, isolateNode, restoreNode } from './retirement/cordon';
import { awaitHealthCheck, sendTrigger } from './retirement/checks';
import { requestRetirement } from './retirement/request';
import { repairWork } from './repair';
import { rollbackWork } from './rollback';
import { lookAtCluster, watchCluster } from './rollout/watch';
import { lowerMinimum } from './migrate/minimum';
import { findHomelessPod } from './migrate/pods';
import { makePlan } from './plan/plan';
import { completeHooks, terminateInstance } from './retirement/terminate';
import { claimGroup, recordChanges, releaseGroup, removeReadTags } from './cycle/claim';
import { findExtras } from './cycle/extras';
import { launchInZones } from './cycle/launch';
import { setDesired } from './cycle/resize';
import { readRequest, survey } from './cycle/survey';
import { deregisterTargets, findTargets, registerTargets } from './balancers/deregister';
import { asActivity, type Task } from './runtime/task';
import { look, watch } from './cycle/watch';
import type { Clients } from './clients';
import { findStrandedPods } from './cycle/zones';

/** Histories hold these names: renaming one breaks the workflows that are running. */
const work = {
  // Retiring a node
  ...{ requestRetirement, isolateNode, fenceNode, restoreNode, deleteNode, sendTrigger, awaitHealthCheck },
  ...{ drainNode, waitForVolumes, findTargets, deregisterTargets, registerTargets },
  ...{ terminateInstance, completeHooks, waitUntilGone },
  // Cycling groups
  ...{ readRequest, makePlan, survey, look, watch, findStrandedPods, findSetAside, joinRetirements },
  ...{ claimGroup, recordChanges, setDesired, releaseGroup, detachInstances, reattachInstance },
  ...{ launchInZones, findExtras, removeReadTags },
  ...{ markTargets, unmarkTargets, shieldReplacements, unshieldReplacements },
  ...{ purgeWarmPool, retireStale },
  // Migrating
  ...{ lowerMinimum, findHomelessPod },
  // Gates
  ...{ awaitCycle, readWindows, askForRoom, readHealthGates, watchHealthGates },
  // For a rollout
  ...{ lookAtCluster, watchCluster },
  ...intakeWork,
  ...etcdWork,
  ...brokenNodeWork,
  ...repairWork,
  ...rollbackWork,
  ...scheduleWork,
  // Coordinating
  ...{ takeLocks, queueForSlot, findClosed, switchFreeze, findPausedByHand },
};

type Bound<Work> = {
  [Name in keyof Work]: Work[Name] extends (task: Task, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never;
};

export function createActivities(clients: Clients) {
  const entries = Object.entries(work) as [string, (task: Task, ...args: unknown[]) => Promise<unknown>][];
  const bound = Object.fromEntries(entries.map(([name, each]) => [name, asActivity(clients, each)]));
  return { ...(bound as Bound<typeof work>), readSettings: () => Promise.resolve(clients.settings) };
}

export type Activities = ReturnType<typeof createActivities>;
