import { ActivityFailure, workflowInfo } from '@temporalio/workflow';
import type { InventoryRequest } from '../activities/schedule/discovery';
import type { FreezeOutcome } from '../model/coordinator/freeze';
import type { Manifest, NodeGroupManifest } from '../model/input';
import { textOf } from '../model/status/interventions';
import type { Inventory } from '../model/schedule/inventory';
import type { Entry } from '../model/schedule/group-order';
import type { NodePlan, Plan } from '../model/plan/plan';
import type { Unpinning } from '../model/rollback/pin';
import { type Attribution, isoTime } from '../model/status/status';
import { act, observe } from './runtime/activities';

// The client talks to Temporal only. For anything that needs the cluster or AWS, it starts one of these.

/** What a cycle would do or, given a `NodeRequest`, a drain or a retirement. It changes nothing. */
export function planCycle(manifest: unknown): Promise<Plan | NodePlan> {
  return withOwnError(observe('Work out the plan').makePlan(manifest));
}

/** Takes a `NodeRequest`, and returns the id of the retirement that serves it. */
export function startRetirement(request: unknown): Promise<{ id: string; node: string }> {
  return withOwnError(
    act('Find the node and start its retirement').requestRetirement(request, workflowInfo().memo?.startedBy),
  );
}

/** The cluster's groups and their instances, and which of those need an update. */
export function listGroups(request: InventoryRequest = {}): Promise<Inventory> {
  return withOwnError(observe('Find the groups').takeInventory(request));
}

/** The NodeGroup resources of these names, as far as there are any. */
export function getNodeGroups(names: string[]): Promise<NodeGroupManifest[]> {
  return withOwnError(observe('Read the NodeGroups').findNodeGroups(names));
}

/** Puts manifests, or else all of the cluster's groups, in the order in which they are cycled. */
export function lineUpGroups(request: { manifests?: Manifest[] } = {}): Promise<Entry[]> {
  return withOwnError(observe('Put the groups in order').lineUp(request));
}

/** Lifts a group's pins or, with `dry`, says what that would do. */
export function unpinGroup(request: { group: string; dry?: boolean }): Promise<Unpinning> {
  return withOwnError(act(`Lift the pin of ${request.group}`).unpinGroup(request));
}

export function freezeCluster(who?: Attribution): Promise<FreezeOutcome> {
  const freeze = { since: isoTime(Date.now()), by: textOf(who, 'by'), reason: textOf(who, 'reason') };
  return withOwnError(act('Freeze the cluster').switchFreeze(freeze));
}

export function unfreezeCluster(): Promise<FreezeOutcome> {
  return withOwnError(act('Unfreeze the cluster').switchFreeze(null));
}

/** Fails with the activity's own error, which is what the caller wants to read. */
export async function withOwnError<T>(activity: Promise<T>): Promise<T> {
  try {
    return await activity;
  } catch (error) {
    throw error instanceof ActivityFailure && error.cause ? error.cause : error;
  }
}
