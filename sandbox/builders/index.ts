import type { World } from '../world';
import { addClassicBalancer, addTargetGroup } from './balancers';
import { addGroup, nodesOf, publishImage, scaleIn } from './groups';
import { addHook, addQueue } from './hooks';
import { addBudget, addDaemonSet, addDeployment, addNamespace, addPod, addStatefulSet, podsOf } from './workloads';

export type { BalancerSpec, TargetGroupSpec } from './balancers';
export type { GroupSpec, SandboxNode } from './groups';
export type { HookSpec, QueueSpec } from './hooks';
export type { BudgetSpec, PodSpec, ReplicatedSpec, StatefulSetSpec } from './workloads';

export type Builders = ReturnType<typeof buildersFor>;

/** Builders make no call that `aws.calls` or `proxy.calls` would show, and meet no injected fault. */
export function buildersFor(world: World) {
  return {
    addGroup: addGroup.bind(undefined, world),
    nodesOf: nodesOf.bind(undefined, world),
    publishImage: publishImage.bind(undefined, world),
    scaleIn: scaleIn.bind(undefined, world),
    addNamespace: addNamespace.bind(undefined, world),
    addPod: addPod.bind(undefined, world),
    addDeployment: addDeployment.bind(undefined, world),
    addStatefulSet: addStatefulSet.bind(undefined, world),
    addDaemonSet: addDaemonSet.bind(undefined, world),
    addBudget: addBudget.bind(undefined, world),
    podsOf: podsOf.bind(undefined, world),
    addQueue: addQueue.bind(undefined, world),
    addHook: addHook.bind(undefined, world),
    addTargetGroup: addTargetGroup.bind(undefined, world),
    addClassicBalancer: addClassicBalancer.bind(undefined, world),
  };
}
