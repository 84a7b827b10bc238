import { ActivityFailure } from '@temporalio/workflow';
import type { InventoryRequest } from '../activities/fleet/discovery';
import type { FreezeOutcome } from '../model/freeze';
import type { Manifest, NodeGroupManifest } from '../model/input';
import { textOf } from '../model/interventions';
import type { Inventory } from '../model/inventory';
import type { Entry } from '../model/lineup';
import type { Plan } from '../model/plan';
import { type Attribution, isoTime } from '../model/status';
import { act, observe } from './activities';

// The client talks to Temporal only. For anything that needs the cluster or AWS, it starts one of these.

/** What a cycle would do. It changes nothing. */
export function planCycle(manifest: unknown): Promise<Plan> {
  return plainly(observe('Work out the plan').makePlan(manifest));
}

/** Takes a `NodeRequest`, and returns the id of the retirement that serves it. */
export function startRetirement(request: unknown): Promise<{ id: string; node: string }> {
  return plainly(act('Find the node and start its retirement').requestRetirement(request));
}

/** The cluster's groups and their instances, and which of those need an update. */
export function listGroups(request: InventoryRequest = {}): Promise<Inventory> {
  return plainly(observe('Find the groups').takeInventory(request));
}

/** The NodeGroup resources of these names, as far as there are any. */
export function getNodeGroups(names: string[]): Promise<NodeGroupManifest[]> {
  return plainly(observe('Read the NodeGroups').findNodeGroups(names));
}

/** Puts manifests, or else all of the cluster's groups, in the order in which they are cycled. */
export function lineUpGroups(request: { manifests?: Manifest[] } = {}): Promise<Entry[]> {
  return plainly(observe('Put the groups in order').lineUp(request));
}

export function freezeCluster(who?: Attribution): Promise<FreezeOutcome> {
  const freeze = { since: isoTime(Date.now()), by: textOf(who, 'by'), reason: textOf(who, 'reason') };
  return plainly(act('Freeze the cluster').switchFreeze(freeze));
}

export function unfreezeCluster(): Promise<FreezeOutcome> {
  return plainly(act('Unfreeze the cluster').switchFreeze(null));
}

/** Fails with the activity's own error, which is what the caller wants to read. */
export async function plainly<T>(activity: Promise<T>): Promise<T> {
  try {
    return await activity;
  } catch (error) {
    throw error instanceof ActivityFailure && error.cause ? error.cause : error;
  }
}
