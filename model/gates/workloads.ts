import type { Pod } from '../clients/kubernetes';
import { sum } from '../runtime/lists';
import { isServing, unhealthyAmong } from '../retirement/pods';
import type { Workload } from '../retirement/reports';
import type { WaitReason } from '../status/wait-reasons';

/** One place in a cycle's window, taken from a node's cordon until its workloads are back. */
export interface Slot {
  instanceId: string;
  nodeName: string;
  /** `ready` is from before the cycle first evicted any pod of the workload. */
  workloads: Workload[];
  /** The node is out, and the slot waits only for its workloads. */
  settling: boolean;
  /** What it waited for when last looked at. */
  waitingFor?: string[];
}

export interface WorkloadFacts {
  podsOf(uid: string): Pod[];
  /** 0 for a workload that no longer exists. */
  replicasOf(uid: string): number;
}

/** The workloads of a slot that are not back yet. Pods that other slots have evicted are not its concern. */
export function awaitedWorkloads(slot: Slot, slots: Slot[], facts: WorkloadFacts): WaitReason[] {
  return slot.workloads.flatMap(({ uid, title, ready }) => {
    const pods = facts.podsOf(uid);
    const serving = pods.filter(isServing);
    const evictedBy = (other: Slot) => {
      const before = other.workloads.find((workload) => workload.uid === uid)?.readyHere ?? 0;
      return Math.max(0, before - serving.filter(({ nodeName }) => nodeName === other.nodeName).length);
    };
    const needed = Math.min(ready, facts.replicasOf(uid)) - sum(slots.filter((other) => other !== slot).map(evictedBy));
    // A pod that the informer still shows on the emptied node is not there.
    const back = serving.filter(({ nodeName }) => nodeName !== slot.nodeName).length;
    if (back >= needed) return [];
    const troubles = [...new Set(pods.flatMap(({ trouble }) => trouble ?? []))];
    const unhealthy = unhealthyAmong(pods.filter(({ troubleMessage }) => troubleMessage));
    return { kind: 'workload', workload: title, needed, ready: back, troubles, unhealthy };
  });
}
